import hashlib
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from tenants import permissions
from tenants.models.tenant import Tenant
from tenants.models.user import User


class ApiTokenQuerySet(models.QuerySet["ApiToken"]):
    def visible_to(self, user: User) -> Self:
        """Owners also see the tokens of their tenants' environments."""
        if user.sees_all:
            return self.select_related("user")
        having = Tenant.objects.visible_to(user).filter(pk__in=ApiToken.objects.values("tenant"))
        owned = [each for each in having if permissions.MANAGE_TOKENS.allows(user, each)]
        return self.filter(Q(user=user) | Q(tenant__in=owned)).select_related("user")

    def search(self, q: str) -> Self:
        holder = Q(user__name_in_cluster__icontains=q) | Q(user__display_name__icontains=q)
        return self.filter(Q(name__icontains=q) | holder)


class ApiToken(models.Model):
    """A bearer token for the REST API. Only its hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.TextField()
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    issued_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    made_with = models.ForeignKey("self", models.CASCADE, null=True, related_name="offspring")
    # Only for an environment's token. It goes with its tenant, or it would work in the next one of that name.
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="tokens")
    environment = models.CharField(max_length=63, db_default="", default="")
    last_used_at = models.DateTimeField(null=True, help_text="To the hour.")

    objects = ApiTokenQuerySet.as_manager()

    class Meta:
        ordering = ("-id",)

    def __str__(self) -> str:
        return self.name

    @property
    def has_expired(self) -> bool:
        return self.expires_at <= timezone.now()

    @property
    def maker(self) -> User | None:
        """The person who saw this token's secret, or the secret of the token that made it."""
        makers = (self.issued_by, self.made_with.issued_by if self.made_with else None)
        return next((each for each in makers if each and not each.service_role), None)

    @staticmethod
    def digest_of(secret: bytes) -> str:
        """A fast hash is enough, since the secret is random."""
        return hashlib.sha256(secret).hexdigest()
