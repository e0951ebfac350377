import uuid
from datetime import datetime
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from tenants.models.tenant import Tenant
from tenants.models.user import User
from tenants.runtime.queue import Lane


class OperationQuerySet(models.QuerySet["Operation"]):
    def lookups(self) -> Self:
        return self.filter(kind__in=LOOKUPS)

    def orders(self) -> Self:
        return self.exclude(kind__in=LOOKUPS)

    def waiting(self) -> Self:
        return self.filter(state=Operation.State.WAITING)

    def due(self) -> Self:
        return self.waiting().exclude(retry_at__gt=timezone.now())

    def unsuccessful_since(self, moment: datetime) -> Self:
        """The latest first, and without those that were given again."""
        again = Operation.objects.filter(
            **{field: OuterRef(field) for field in ("tenant", "kind", "target")},
            created_at__gt=OuterRef("created_at"),
        )
        ended = self.orders().filter(~Exists(again), state__in=UNSUCCESSFUL, finished_at__gte=moment)
        return ended.select_related("actor").order_by("-finished_at")

    def rescues(self) -> Self:
        """People's own orders to take a namespace out of its tenant."""
        kinds = (Operation.Kind.MOVE_NAMESPACE, Operation.Kind.RELEASE_NAMESPACE)
        return self.filter(kind__in=kinds).exclude(arguments__has_key="offboarding")

    def arrivals_in(self, tenant: Tenant) -> Self:
        """The orders that would give it another namespace."""
        kinds = (Operation.Kind.CREATE_NAMESPACE, Operation.Kind.ADOPT_NAMESPACE)
        moved = Q(kind=Operation.Kind.MOVE_NAMESPACE, arguments__destination=tenant.name)
        return self.filter(Q(kind__in=kinds, tenant=tenant) | moved)

    def in_line_with(self, operation: "Operation") -> Self:
        """The orders that take turns with this one: on its namespace, or on a tenant that it touches."""
        tenants = {operation.tenant_name, operation.arguments.get("destination")} - {"", None}
        if operation.kind in _ON_TENANTS:
            touching = Q(tenant_name__in=tenants) | Q(arguments__destination=operation.tenant_name)
            return self.orders().filter(touching)
        if operation.kind in ON_NAMESPACES:
            same_namespace = Q(kind__in=ON_NAMESPACES, target=operation.target)
            return self.filter(same_namespace | Q(kind__in=_ON_TENANTS, tenant_name__in=tenants))
        return self.none()


class Operation(models.Model):
    """Something that a person asked of the cluster. The row outlives a lost task."""

    class Kind(models.TextChoices):
        CREATE_NAMESPACE = "create-namespace"
        DELETE_NAMESPACE = "delete-namespace"
        ADOPT_NAMESPACE = "adopt-namespace"
        MOVE_NAMESPACE = "move-namespace"
        RELEASE_NAMESPACE = "release-namespace"
        REMOVE_FINALIZER = "remove-finalizer"
        DELETE_TENANT = "delete-tenant"
        SWITCH_SOURCE = "switch-source"
        UNBIND_PERSON = "unbind-person"
        UNBIND_MEMBERS = "unbind-members"
        INSPECT_NAMESPACE = "inspect-namespace"
        LIST_ADOPTABLE = "list-adoptable"
        PREVIEW_ADOPTION = "preview-adoption"
        FIND_BINDINGS = "find-bindings"
        SCAN = "scan"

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
    created_at = models.DateTimeField(default=timezone.now, help_text="Also an order's place in line.")
    finished_at = models.DateTimeField(null=True)

    objects = OperationQuerySet.as_manager()

    class Meta:
        ordering = ("created_at",)

    def __str__(self) -> str:
        return f"{self.kind} {self.target}"

    @property
    def lane(self) -> Lane:
        return Lane.BULK if self.kind == self.Kind.SCAN else Lane.URGENT

    @property
    def is_unsuccessful(self) -> bool:
        return self.state in UNSUCCESSFUL

    @property
    def offboarding_id(self) -> int:
        """Zero unless an offboarding gave this order."""
        return int(self.arguments.get("offboarding", 0))


UNSUCCESSFUL = (Operation.State.REFUSED, Operation.State.FAILED)
ON_NAMESPACES = (
    Operation.Kind.CREATE_NAMESPACE,
    Operation.Kind.DELETE_NAMESPACE,
    Operation.Kind.ADOPT_NAMESPACE,
    Operation.Kind.MOVE_NAMESPACE,
    Operation.Kind.RELEASE_NAMESPACE,
    Operation.Kind.REMOVE_FINALIZER,
)
_ON_TENANTS = (Operation.Kind.DELETE_TENANT, Operation.Kind.SWITCH_SOURCE)

# The kinds that only read.
LOOKUPS = (
    Operation.Kind.INSPECT_NAMESPACE,
    Operation.Kind.LIST_ADOPTABLE,
    Operation.Kind.PREVIEW_ADOPTION,
    Operation.Kind.FIND_BINDINGS,
    Operation.Kind.SCAN,
)
