from datetime import datetime

from django.db import models
from django.urls import reverse

from tenants.models.tenant import Tenant
from tenants.spec.tenant import TenantSpec


class Namespace(models.Model):
    """A mirror of a namespace in the cluster. Deleting the row deletes nothing there."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="namespaces")
    name = models.CharField(max_length=63, unique=True)
    uid = models.CharField(max_length=64)
    environment = models.CharField(max_length=63, db_default="", default="", help_text="From its label.")
    terminating = models.BooleanField(default=False)
    asleep = models.BooleanField(db_default=False, default=False)
    stay = models.CharField(max_length=64, db_default="", default="", help_text="From its annotation.")
    created_at = models.DateTimeField()
    tenant_uid = models.CharField(
        max_length=64, db_default="", help_text="Of the Tenant object that it was last seen with."
    )
    held = models.BooleanField(db_default=False, help_text="It came from a backup, and the spec is newer.")

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("namespace", args=[self.tenant.name, self.name])

    @property
    def expires(self) -> datetime | None:
        return self.expiry.end if hasattr(self, "expiry") else None

    @property
    def expires_after(self) -> str:
        return self.tenant.spec.environment(self.environment).lifetime

    @property
    def spec(self) -> TenantSpec:
        """The spec of the tenant and its ancestors, as it applies here."""
        return self.tenant.lineage.in_environment(self.environment)

    @property
    def is_protected(self) -> bool:
        return self.tenant.spec.environment(self.environment).protected and not self.terminating
