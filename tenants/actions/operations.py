"""Orders for the cluster. The web process has no credentials, so the worker carries them out."""

from datetime import datetime, timedelta
from http import HTTPStatus
from typing import Any

from django.db import transaction
from django.utils import timezone

from tenants.actions.base import Actor, after_commit, audit, check_source, require_admin
from tenants.actions.revisions import lock_specs
from tenants.labels import GROUP
from tenants.manifests.reader import to_yaml
from tenants.models import Namespace, Operation, Tenant
from tenants.runtime.queue import Task
from tenants.spec.base import SpecModel
from tenants.spec.common import Metadata
from tenants.spec.errors import InvalidError, invalid, validate
from tenants.spec.scalars import DnsLabel, LabelKey

# For each kind: what was asked, and what was done.
_WORDS = {
    Operation.Kind.CREATE_NAMESPACE: ("create namespace", "created namespace"),
    Operation.Kind.DELETE_NAMESPACE: ("delete namespace", "deleted namespace"),
    Operation.Kind.ADOPT_NAMESPACE: ("adopt namespace", "adopted namespace"),
    Operation.Kind.MOVE_NAMESPACE: ("move namespace", "moved namespace"),
    Operation.Kind.RELEASE_NAMESPACE: ("release namespace", "released namespace"),
    Operation.Kind.REMOVE_FINALIZER: ("remove a finalizer in", "removed a finalizer in"),
    Operation.Kind.UNBIND_PERSON: ("clear the role bindings of", "cleared the role bindings of"),
    Operation.Kind.UNBIND_MEMBERS: ("clear the role bindings of", "cleared the role bindings of"),
    Operation.Kind.DELETE_TENANT: ("delete tenant", "deleted tenant"),
    Operation.Kind.SWITCH_SOURCE: ("switch the source of", "switched the source of"),
}


class NewNamespace(Metadata):
    name: DnsLabel


class FinalizerChoice(SpecModel):
    finalizer: LabelKey
    """It is taken off every object in the namespace, so whatever it stood for is not cleaned up."""


def _place_in_line() -> datetime:
    """After every order that still waits, even where two web pods' clocks differ."""
    lock_specs()
    last, now = Operation.objects.orders().waiting().last(), timezone.now()
    return max(now, last.created_at + timedelta(microseconds=1)) if last else now


def order(
    actor: Actor, kind: Operation.Kind, tenant: Tenant | None, target: str, **more: object
) -> Operation:
    """For other actions, which have checked the actor's rights."""
    assert actor.user is not None
    operation = Operation.objects.create(
        kind=kind,
        actor=actor.user,
        source=actor.source,
        tenant=tenant,
        tenant_name=tenant.name if tenant else "",
        target=target,
        created_at=_place_in_line(),
        **more,
    )
    audit(actor, f"asked to {_WORDS[kind][0]}", target, tenant)
    after_commit(Task.OPERATION, str(operation.pk))
    return operation


def _prefixed(tenant: Tenant, name: str) -> str:
    """With the tenant's prefix, where that is required and missing."""
    needs_prefix = tenant.spec.force_tenant_prefix and not f"{name}-".startswith(f"{tenant.name}-")
    return f"{tenant.name}-{name}" if needs_prefix else name


@transaction.atomic
def create_namespace(actor: Actor, tenant: Tenant, namespace: NewNamespace) -> Operation:
    """Whether the actor may is the webhook's to say, in the words that kubectl would get."""
    for part in ("labels", "annotations"):
        if reserved := [key for key in getattr(namespace, part) if key.startswith(f"{GROUP}/")]:
            raise InvalidError(invalid(f"{part}[{key}]", key, "is reserved") for key in reserved)
    arguments = {"labels": namespace.labels, "annotations": namespace.annotations}
    name = validate(NewNamespace, {"name": _prefixed(tenant, namespace.name)}).name
    return order(actor, Operation.Kind.CREATE_NAMESPACE, tenant, name, arguments=arguments)


@transaction.atomic
def delete_namespace(actor: Actor, namespace: Namespace) -> Operation:
    return order(
        actor, Operation.Kind.DELETE_NAMESPACE, namespace.tenant, namespace.name, target_uid=namespace.uid
    )


@transaction.atomic
def remove_finalizer(actor: Actor, namespace: Namespace, choice: FinalizerChoice) -> Operation:
    """From a namespace that is being deleted. The worker checks the actor as it does for the deletion."""
    kind, arguments = Operation.Kind.REMOVE_FINALIZER, choice.as_written()
    return order(actor, kind, namespace.tenant, namespace.name, target_uid=namespace.uid, arguments=arguments)


@transaction.atomic
def delete_tenant(actor: Actor, tenant: Tenant) -> Operation:
    require_admin(actor, "delete a tenant")
    check_source(tenant)
    return order(actor, Operation.Kind.DELETE_TENANT, tenant, tenant.name)


@transaction.atomic
def unbind_person(actor: Actor, name: str) -> Operation:
    """Takes them out of the RoleBindings that others made in tenants' namespaces."""
    require_admin(actor, "take a person out of role bindings")
    return order(actor, Operation.Kind.UNBIND_PERSON, None, name)


@transaction.atomic
def finish_operation(
    operation: Operation,
    refusal: str = "",
    status_code: int | None = None,
    result: dict[str, Any] | None = None,
) -> None:
    state = Operation.State.REFUSED if refusal else Operation.State.DONE
    if status_code == HTTPStatus.INTERNAL_SERVER_ERROR:
        state = Operation.State.FAILED
    outcome = {"state": state, "message": refusal, "status_code": status_code, "result": result or {}}
    finished = (
        Operation.objects.waiting().filter(pk=operation.pk).update(**outcome, finished_at=timezone.now())
    )
    if not finished or operation.kind not in _WORDS:
        return
    for later in Operation.objects.waiting().in_line_with(operation):
        after_commit(Task.OPERATION, str(later.pk))
    asked, done = _WORDS[Operation.Kind(operation.kind)]
    actor, tenant = (
        Actor(operation.actor, operation.source),
        Tenant.objects.filter(operations=operation).first(),
    )
    if refusal:
        audit(actor, f"could not {asked}", operation.target, tenant, refusal)
        return
    audit(actor, done, operation.target, tenant, to_yaml(result) if result else "")
    if destination := Tenant.objects.filter(name=(result or {}).get("destination", "")).first():
        audit(actor, "moved in namespace", operation.target, destination)
