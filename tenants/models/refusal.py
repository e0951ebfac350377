from typing import Self

from django.db import models
from django.db.models import Q

from tenants import permissions
from tenants.models.tenant import Tenant
from tenants.models.user import User


class RefusalQuerySet(models.QuerySet["Refusal"]):
    def seen_by(self, user: User, tenant: Tenant) -> Self:
        only, own = permissions.readable_namespaces(user, tenant), self.filter(tenant=tenant)
        return own if only is None else own.filter(namespace__in=only)

    def search(self, q: str = "", namespace: str = "", rule: str = "", mode: str = "") -> Self:
        exact = {"namespace": namespace, "rule": rule, "mode": mode}
        found = self.filter(**{field: value for field, value in exact.items() if value})
        for word in q.split()[:10]:
            fields = ("namespace", "who", "resource", "name", "rule", "message")
            found = found.filter(Q(_connector=Q.OR, **{f"{field}__icontains": word for field in fields}))
        return found


class Refusal(models.Model):
    """A violation seen by the webhook, with a count of repeats. Warn and Audit let the request through."""

    class Mode(models.TextChoices):
        ENFORCE = "Enforce", "Refused"
        WARN = "Warn", "Warned"
        AUDIT = "Audit", "Audited"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="refusals")
    digest = models.CharField(max_length=64, help_text="Of what repeats have in common.")
    namespace = models.TextField()
    who = models.TextField()
    resource = models.TextField()
    name = models.TextField()
    rule = models.TextField()
    mode = models.CharField(max_length=16, choices=Mode)
    message = models.TextField(help_text="The latest.")
    times = models.PositiveBigIntegerField(default=0)
    first_at = models.DateTimeField()
    last_at = models.DateTimeField(db_index=True)

    objects = RefusalQuerySet.as_manager()

    class Meta:
        ordering = ("-last_at", "-id")
        constraints = (models.UniqueConstraint(fields=("tenant", "digest"), name="one_row_for_repeats"),)

    def __str__(self) -> str:
        return self.message
