"""Orders that change which tenant a namespace is in. None of them restarts a pod."""

from collections.abc import Iterator, Mapping

from django.db import transaction
from pydantic import Field

from tenants.actions.base import Actor, EditConflictError, require_admin
from tenants.actions.operations import order
from tenants.actions.revisions import lock_specs
from tenants.models import Namespace, Offboarding, Operation, Tenant
from tenants.spec.base import InvalidField, SpecModel
from tenants.spec.errors import InvalidError, invalid, validate
from tenants.spec.scalars import DnsLabel

MOST_AT_ONCE = 50


class Adoption(SpecModel):
    names: list[DnsLabel] = Field(max_length=MOST_AT_ONCE)

    def invalid_fields(self) -> Iterator[InvalidField]:
        if not self.names:
            yield InvalidField(("names",), self.names, "choose at least one namespace")


def _check_staying(tenant: Tenant) -> None:
    if Offboarding.objects.filter(tenant=tenant).exists():
        raise EditConflictError(f"tenant {tenant.name} is being offboarded, so it takes no more namespaces")


def check_destination(origin: Tenant, name: str) -> None:
    destination = Tenant.objects.filter(name=name).first()
    if destination is None or destination == origin:
        raise InvalidError([invalid("destination", name, "must be the name of another tenant")])
    _check_staying(destination)


@transaction.atomic
def adopt_namespaces(actor: Actor, tenant: Tenant, namespaces: Mapping[str, str]) -> list[Operation]:
    """Takes each name with the UID that the actor saw, or an empty one for whichever has the name."""
    require_admin(actor, "adopt a namespace")
    validate(Adoption, {"names": list(namespaces)})
    _check_staying(tenant)
    return [
        order(actor, Operation.Kind.ADOPT_NAMESPACE, tenant, name, target_uid=uid)
        for name, uid in namespaces.items()
    ]


def _rescue(actor: Actor, kind: Operation.Kind, namespace: Namespace, **arguments: str) -> Operation:
    """An offboarding gives the namespace up at once, so it is safe however late this runs, or if it fails."""
    lock_specs()
    offboarding = Offboarding.objects.filter(tenant=namespace.tenant).first()
    if offboarding and offboarding.namespaces.pop(namespace.name, None):
        offboarding.save(update_fields=["namespaces"])
    return order(actor, kind, namespace.tenant, namespace.name, target_uid=namespace.uid, arguments=arguments)


@transaction.atomic
def move_namespace(actor: Actor, namespace: Namespace, destination: str) -> Operation:
    require_admin(actor, "move a namespace")
    check_destination(namespace.tenant, destination)
    return _rescue(actor, Operation.Kind.MOVE_NAMESPACE, namespace, destination=destination)


@transaction.atomic
def release_namespace(actor: Actor, namespace: Namespace) -> Operation:
    require_admin(actor, "release a namespace")
    return _rescue(actor, Operation.Kind.RELEASE_NAMESPACE, namespace)
