from typing import Self

from django.db import models
from django.db.models import Q

from tenants.models.tenant import Revision, Tenant
from tenants.models.user import User


class AuditQuerySet(models.QuerySet["AuditEntry"]):
    def visible_to(self, user: User) -> Self:
        return self if user.sees_all else self.filter(tenant__in=Tenant.objects.visible_to(user))

    def named_like(self, actor: str, tenant: str) -> Self:
        """Matches a name exactly if some entry has exactly that name, and as a substring otherwise."""
        found = self.all()
        for field, name in (("actor_name", actor), ("tenant_name", tenant)):
            if name:
                is_whole = self.filter(**{field: name}).exists()
                found = found.filter(**{field if is_whole else f"{field}__icontains": name})
        return found

    def search(self, q: str = "", actor: str = "", tenant: str = "", source: str = "") -> Self:
        """Every word of `q` must appear somewhere in the entry."""
        exact = {"actor_name": actor, "tenant_name": tenant, "source": source}
        found = self.filter(**{field: value for field, value in exact.items() if value})
        for word in q.split()[:10]:
            places = ("actor_name", "action", "tenant_name", "target", "detail")
            found = found.filter(Q(*((f"{place}__icontains", word) for place in places), _connector=Q.OR))
        return found.select_related("tenant", "revision")


class AuditEntry(models.Model):
    """One write. Names are copied in, so that the entry stays readable after a user or tenant is deleted."""

    class Source(models.TextChoices):
        PORTAL = "portal"
        API = "api", "API"
        COMMAND = "command"
        CLUSTER = "cluster"

    at = models.DateTimeField(auto_now_add=True)
    actor = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    actor_name = models.TextField()
    source = models.CharField(max_length=16, choices=Source)
    action = models.CharField(max_length=48)
    tenant = models.ForeignKey(Tenant, models.SET_NULL, null=True, related_name="audit_entries")
    tenant_name = models.CharField(max_length=63, blank=True)
    target = models.TextField()
    detail = models.TextField(blank=True, help_text="A diff, or the reason for a refusal.")
    revision = models.ForeignKey(Revision, models.SET_NULL, null=True, related_name="+")

    objects = AuditQuerySet.as_manager()

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return f"{self.actor_name} {self.action} {self.target}"
