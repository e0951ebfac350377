from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Self

from django.db import models
from django.utils import timezone

from tenants import permissions
from tenants.models.namespace import Namespace
from tenants.models.operation import Operation
from tenants.models.tenant import Tenant
from tenants.models.user import User


class OffboardingQuerySet(models.QuerySet["Offboarding"]):
    def due(self) -> Self:
        return self.filter(due_at__lte=timezone.now(), problem="")


class Offboarding(models.Model):
    """A decision to empty a tenant and then delete it. Cancelling deletes the row."""

    class Disposition(models.TextChoices):
        TRANSFER = "transfer"
        RELEASE = "release"
        DELETE = "delete"

    tenant = models.OneToOneField(Tenant, models.CASCADE, related_name="offboarding")
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    source = models.CharField(max_length=16)
    disposition = models.CharField(max_length=16, choices=Disposition)
    destination = models.CharField(max_length=63, blank=True)
    namespaces = models.JSONField(help_text="Name and UID of each namespace that it covers.")
    was_cordoned = models.BooleanField()
    due_at = models.DateTimeField()
    started = models.BooleanField(default=False)
    problem = models.TextField(blank=True, help_text="Why it has stopped.")

    objects = OffboardingQuerySet.as_manager()

    def __str__(self) -> str:
        return f"offboarding of {self.tenant}"

    @property
    def obstacle(self) -> str:
        """Why the next step would stop, as things are now. Empty if it would not."""
        return obstacles([self])[self.tenant_id]


def protected_among(tenant: Tenant, rows: Iterable[Namespace]) -> str:
    """Why an offboarding, which types no namespace's name, cannot delete these. Empty if it can."""
    names = ", ".join(row.name for row in rows if tenant.spec.environment(row.environment).protected)
    return names and f"an offboarding deletes no protected namespace, so first delete {names} in the portal"


def obstacles(offboardings: Collection[Offboarding]) -> dict[int, str]:
    """The obstacle of each offboarding, by tenant id."""
    leaving = Operation.objects.waiting().moves_and_releases().values("target_uid")
    rows = Namespace.objects.filter(tenant__in=[each.tenant_id for each in offboardings], terminating=False)
    staying = defaultdict(list)
    for row in rows.exclude(uid__in=leaving):
        staying[row.tenant_id].append(row)

    def obstacle(offboarding: Offboarding) -> str:
        if reason := permissions.recheck_offboarding(offboarding.actor, offboarding.tenant):
            return reason
        deletes = offboarding.disposition == Offboarding.Disposition.DELETE
        if deletes and (reason := protected_among(offboarding.tenant, staying[offboarding.tenant_id])):
            return reason
        covered = offboarding.namespaces
        others = [row.name for row in staying[offboarding.tenant_id] if covered.get(row.name) != row.uid]
        return f"the offboarding did not cover {', '.join(others)}" if others else ""

    return {each.tenant_id: obstacle(each) for each in offboardings}
