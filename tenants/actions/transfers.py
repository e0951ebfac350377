"""Operations that change which tenant or environment a namespace is in. None of them restarts a pod."""

from collections.abc import Iterator, Mapping

from django.db import transaction
from django.db.models import QuerySet
from pydantic import Field

from tenants import permissions
from tenants.actions.base import EditConflictError, audit
from tenants.actions.operations import submit_on_namespace, submit_operation
from tenants.actions.revisions import lock_specs
from tenants.models import Namespace, Offboarding, Operation, Tenant
from tenants.models.operation_kinds import Kind
from tenants.permissions import Actor
from tenants.queries.lookups import Binding
from tenants.spec.base import InvalidField, SpecModel
from tenants.spec.errors import InvalidError, invalid, validate
from tenants.spec.scalars import DnsLabel

MAX_AT_ONCE = 50


class Adoption(SpecModel):
    names: list[DnsLabel] = Field(max_length=MAX_AT_ONCE)

    def invalid_fields(self) -> Iterator[InvalidField]:
        if not self.names:
            yield InvalidField(("names",), self.names, "choose at least one namespace")


def _check_not_offboarding(tenant: Tenant) -> None:
    if Offboarding.objects.filter(tenant=tenant).exists():
        raise EditConflictError(f"tenant {tenant.name} is being offboarded, so it takes no more namespaces")


def check_destination(origin: Tenant, name: str, among: QuerySet[Tenant]) -> None:
    destination = among.filter(name=name).first()
    if destination is None or destination == origin:
        raise InvalidError(
            [invalid("destination", name, "must be the name of another tenant that you manage")]
        )
    _check_not_offboarding(destination)


@transaction.atomic
def adopt_namespaces(actor: Actor, tenant: Tenant, namespaces: Mapping[str, str]) -> list[Operation]:
    """`namespaces` maps each name to the UID that the actor saw. An empty UID matches any."""
    permissions.ADOPT_NAMESPACE.require(actor)
    validate(Adoption, {"names": list(namespaces)})
    _check_not_offboarding(tenant)
    return [
        submit_operation(actor, Kind.ADOPT_NAMESPACE, tenant, name, target_uid=uid)
        for name, uid in namespaces.items()
    ]


def _move_out(actor: Actor, kind: Kind, namespace: Namespace, **arguments: str) -> Operation:
    """Takes the namespace off any offboarding's list at once, so it survives even if this operation fails."""
    lock_specs()
    offboarding = Offboarding.objects.filter(tenant=namespace.tenant).first()
    if offboarding and offboarding.namespaces.pop(namespace.name, None):
        offboarding.save(update_fields=["namespaces"])
    return submit_on_namespace(actor, kind, namespace, **arguments)


@transaction.atomic
def move_namespace(actor: Actor, namespace: Namespace, destination: str) -> Operation:
    permissions.MOVE_NAMESPACE.require(actor)
    check_destination(namespace.tenant, destination, Tenant.objects.all())
    return _move_out(actor, Kind.MOVE_NAMESPACE, namespace, destination=destination)


def check_environment(tenant: Tenant, name: str) -> None:
    """The empty name stands for no environment."""
    if name and name not in tenant.spec.environments:
        raise InvalidError([invalid("environment", name, f"tenant {tenant} has no environment of this name")])


@transaction.atomic
def change_environment(actor: Actor, namespace: Namespace, environment: str) -> Operation:
    permissions.CHANGE_ENVIRONMENT.require(actor)
    check_environment(namespace.tenant, environment)
    return submit_on_namespace(actor, Kind.CHANGE_ENVIRONMENT, namespace, environment=environment)


@transaction.atomic
def record_unbinding(operation: Operation, cleared: list[Binding]) -> None:
    """For the worker, which clears these before it changes the environment."""
    lines = (f"{', '.join(each.subjects)} from {each.name} ({each.role})" for each in cleared)
    actor = Actor(operation.actor, operation.source)
    audit(actor, "cleared role bindings in", operation.target, operation.tenant, "\n".join(lines))


@transaction.atomic
def release_namespace(actor: Actor, namespace: Namespace) -> Operation:
    permissions.RELEASE_NAMESPACE.require(actor)
    return _move_out(actor, Kind.RELEASE_NAMESPACE, namespace)
