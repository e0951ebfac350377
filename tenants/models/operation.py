import uuid
from datetime import datetime
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from tenants.models import operation_kinds
from tenants.models.operation_kinds import ClusterQuery, Kind, NamespaceChange, TenantChange, kinds_of
from tenants.models.tenant import Tenant
from tenants.models.user import User


class OperationQuerySet(models.QuerySet["Operation"]):
    def visible_to(self, user: User) -> Self:
        return self if user.sees_all else self.filter(actor=user)

    def changes(self) -> Self:
        """The operations that change the cluster: all but the lookups."""
        return self.exclude(kind__in=kinds_of(ClusterQuery))

    def waiting(self) -> Self:
        return self.filter(state=Operation.State.WAITING)

    def due(self) -> Self:
        return self.waiting().exclude(retry_at__gt=timezone.now())

    def unsuccessful_since(self, moment: datetime) -> Self:
        """Refused and failed changes, the latest first. Leaves out those that were submitted again."""
        again = Operation.objects.filter(
            **{field: OuterRef(field) for field in ("tenant", "kind", "target")},
            created_at__gt=OuterRef("created_at"),
        )
        ended = self.changes().filter(~Exists(again), state__in=UNSUCCESSFUL, finished_at__gte=moment)
        return ended.select_related("actor").order_by("-finished_at")

    def moves_and_releases(self) -> Self:
        """Moves and releases that a person asked for, as opposed to those of an offboarding."""
        kinds = (Kind.MOVE_NAMESPACE, Kind.RELEASE_NAMESPACE)
        return self.filter(kind__in=kinds).exclude(arguments__has_key="offboarding")

    def arrivals_in(self, tenant: Tenant) -> Self:
        """The operations that would give the tenant another namespace."""
        kinds = (Kind.CREATE_NAMESPACE, Kind.ADOPT_NAMESPACE)
        moved = Q(kind=Kind.MOVE_NAMESPACE, arguments__destination=tenant.name)
        return self.filter(Q(kind__in=kinds, tenant=tenant) | moved)

    def in_line_with(self, operation: "Operation") -> Self:
        """The operations that must not run alongside this one, because they share a namespace or a tenant."""
        tenants = {operation.tenant_name, operation.arguments.get("destination")} - {"", None}
        if isinstance(operation.definition, TenantChange):
            touching = Q(tenant_name__in=tenants) | Q(arguments__destination=operation.tenant_name)
            return self.changes().filter(touching)
        if isinstance(operation.definition, NamespaceChange):
            same_namespace = Q(kind__in=kinds_of(NamespaceChange), target=operation.target)
            return self.filter(same_namespace | Q(kind__in=kinds_of(TenantChange), tenant_name__in=tenants))
        return self.none()


class Operation(models.Model):
    """A job for the worker: a change to the cluster, or a Lookup. The row survives a lost Celery task."""

    Kind = Kind

    class State(models.TextChoices):
        WAITING = "waiting"
        DONE = "done"
        REFUSED = "refused"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kind = models.CharField(max_length=32, choices=Kind)
    actor = models.ForeignKey(User, models.PROTECT, related_name="operations")
    source = models.CharField(max_length=16)
    tenant = models.ForeignKey(Tenant, models.SET_NULL, null=True, related_name="operations")
    tenant_name = models.CharField(max_length=63)
    target = models.TextField()
    target_uid = models.CharField(max_length=64, blank=True)
    arguments = models.JSONField(default=dict)
    state = models.CharField(max_length=16, choices=State, default=State.WAITING, db_index=True)
    message = models.TextField(blank=True, help_text="Why it was refused, or what it is waiting for.")
    status_code = models.PositiveSmallIntegerField(null=True, help_text="The HTTP status of a refusal.")
    result = models.JSONField(default=dict, help_text="The answer to a lookup.")
    writes = models.PositiveIntegerField(db_default=0, help_text="Sent to carry it out, and not refused.")
    took_effect = models.BooleanField(db_default=False, help_text="One of them is known to have succeeded.")
    attempts = models.PositiveSmallIntegerField(db_default=0, help_text="That failed, outages aside.")
    retry_at = models.DateTimeField(null=True, help_text="The sweep leaves it alone until then.")
    created_at = models.DateTimeField(
        default=timezone.now, help_text="Also decides which operation runs first."
    )
    finished_at = models.DateTimeField(null=True)

    objects = OperationQuerySet.as_manager()

    class Meta:
        ordering = ("created_at",)

    def __str__(self) -> str:
        return f"{self.kind} {self.target}"

    @property
    def definition(self) -> operation_kinds.Definition:
        return operation_kinds.definition_of(self.kind)

    @property
    def is_unsuccessful(self) -> bool:
        return self.state in UNSUCCESSFUL

    @property
    def offboarding_id(self) -> int:
        """Zero unless an offboarding submitted this operation."""
        return int(self.arguments.get("offboarding", 0))


UNSUCCESSFUL = (Operation.State.REFUSED, Operation.State.FAILED)


class LookupManager(models.Manager["Lookup"]):
    def get_queryset(self) -> models.QuerySet["Lookup"]:
        return super().get_queryset().filter(kind__in=kinds_of(ClusterQuery))


class Lookup(Operation):
    """A read-only question for the cluster. Its row is deleted after a few minutes."""

    objects = LookupManager()  # type: ignore[misc]

    class Meta:
        proxy = True
