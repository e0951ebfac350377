from datetime import datetime, timedelta

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone

from tenants.config import config


class User(AbstractBaseUser):
    """A person from the identity provider, or an account for automation. Nobody has a password."""

    class ServiceRole(models.TextChoices):
        ADMIN = "admin"
        AUDITOR = "auditor"
        CREATOR = "creator"

    identity = models.TextField(
        unique=True, help_text="<issuer>#<sub>, or service:<name>. Never an e-mail address."
    )
    name_in_cluster = models.TextField(
        blank=True, help_text="The API server's name for them. Empty if not verified."
    )
    display_name = models.TextField()
    email = models.TextField(blank=True, help_text="Where their notices go.")
    groups = models.JSONField(
        default=list, help_text="As the provider last gave them, named as the API server names them."
    )
    groups_checked_at = models.DateTimeField(
        null=True, help_text="When the provider last named their groups without a login."
    )
    login_notice = models.TextField(
        blank=True, help_text="Why the last login gave fewer rights than it might."
    )
    userinfo_claims = models.TextField(
        blank=True,
        db_default="",
        help_text="Those that the last login's ID token lacked, and so kubectl does.",
    )
    service_role = models.CharField(max_length=16, blank=True, choices=ServiceRole)
    is_active = models.BooleanField(default=True)

    USERNAME_FIELD = "identity"
    objects = BaseUserManager["User"]()

    def __str__(self) -> str:
        # People can choose their display name, so in the audit log it must not pass for someone's address.
        return self.name_in_cluster or self.display_name + ("" if self.service_role else " (unverified)")

    @property
    def handle(self) -> str:
        """The name that identifies the user in URLs."""
        return self.name_in_cluster or self.identity

    @staticmethod
    def creator_identity(tenant: str, environment: str, name: str) -> str:
        return f"service:{tenant}.{environment}.{name}"

    @property
    def scope(self) -> tuple[str, str] | None:
        """The tenant and the environment of a service that holds an environment's tokens."""
        if not (self.is_active and self.service_role == self.ServiceRole.CREATOR):
            return None
        tenant, environment, _ = self.identity.removeprefix("service:").split(".")
        return tenant, environment

    @property
    def groups_heard_at(self) -> datetime | None:
        return max(filter(None, (self.last_login, self.groups_checked_at)), default=None)

    @property
    def groups_lapse_at(self) -> datetime | None:
        heard = self.groups_heard_at
        return heard + timedelta(days=config().group_rights_days) if heard else None

    @property
    def current_groups(self) -> list[str]:
        """Groups expire unless the provider confirms them, or an API token would keep them forever."""
        if not self.is_active or self.groups_lapse_at is None or self.groups_lapse_at < timezone.now():
            return []
        return list(self.groups)

    @property
    def principals(self) -> frozenset[tuple[str, str]]:
        named = [("User", self.name_in_cluster)] if self.is_active and self.name_in_cluster else []
        return frozenset([*named, *(("Group", group) for group in self.current_groups)])

    @property
    def last_known_principals(self) -> frozenset[tuple[str, str]]:
        """As `principals`, even if the groups have expired."""
        return self.principals.union(("Group", group) for group in self.groups if self.is_active)

    @property
    def is_admin(self) -> bool:
        by_role = self.is_active and self.service_role == self.ServiceRole.ADMIN
        return by_role or config().admin_group in self.current_groups or self._is_among(config().admin_users)

    @property
    def was_admin(self) -> bool:
        """Whether the user is an admin by their last known groups, even if those have expired."""
        return self.is_admin or (self.is_active and config().admin_group in self.groups)

    @property
    def sees_all(self) -> bool:
        """True for admins, and for auditors, who can read everything and change nothing."""
        by_role = self.is_active and self.service_role == self.ServiceRole.AUDITOR
        is_auditor = config().auditor_group in self.current_groups or self._is_among(config().auditor_users)
        return self.is_admin or by_role or is_auditor

    def _is_among(self, names: tuple[str, ...]) -> bool:
        return self.is_active and self.name_in_cluster in names
