from collections import defaultdict
from collections.abc import Collection
from typing import Self

from django.db import models
from django.utils import timezone

from tenants.models.namespace import Namespace
from tenants.models.operation import Operation
from tenants.models.tenant import Tenant
from tenants.models.user import User


class OffboardingQuerySet(models.QuerySet["Offboarding"]):
    def due(self) -> Self:
        return self.filter(due_at__lte=timezone.now(), problem="")


class Offboarding(models.Model):
    """An admin's order to empty a tenant and then delete it. Cancelling deletes the row."""

    class Disposition(models.TextChoices):
        TRANSFER = "transfer"
        RELEASE = "release"
        DELETE = "delete"

    tenant = models.OneToOneField(Tenant, models.CASCADE, related_name="offboarding")
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    source = models.CharField(max_length=16)
    disposition = models.CharField(max_length=16, choices=Disposition)
    destination = models.CharField(max_length=63, blank=True)
    namespaces = models.JSONField(help_text="The UID of each. The order covers no others.")
    was_cordoned = models.BooleanField()
    due_at = models.DateTimeField()
    started = models.BooleanField(default=False)
    problem = models.TextField(blank=True, help_text="Why it has stopped.")

    objects = OffboardingQuerySet.as_manager()

    def __str__(self) -> str:
        return f"offboarding of {self.tenant}"

    @property
    def obstacle(self) -> str:
        """What stops it at its next step, unless it has gone by then."""
        return obstacles([self])[self.tenant_id]


def obstacles(offboardings: Collection[Offboarding]) -> dict[int, str]:
    """The obstacle of each, by its tenant's key."""
    leaving = Operation.objects.waiting().rescues().values("target_uid")
    rows = Namespace.objects.filter(tenant__in=[each.tenant_id for each in offboardings], terminating=False)
    staying = defaultdict(list)
    for row in rows.exclude(uid__in=leaving):
        staying[row.tenant_id].append(row)

    def obstacle(offboarding: Offboarding) -> str:
        # The grace outlasts anyone's groups, so only word that they are no admin counts.
        if not offboarding.actor.was_admin:
            return f"{offboarding.actor} is no longer an admin"
        covered = offboarding.namespaces
        others = [row.name for row in staying[offboarding.tenant_id] if covered.get(row.name) != row.uid]
        return f"the order did not cover {', '.join(others)}" if others else ""

    return {each.tenant_id: obstacle(each) for each in offboardings}
