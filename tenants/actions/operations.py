"""Operations that change the cluster. The web process has no credentials, so the worker runs them."""

from datetime import datetime, timedelta
from functools import partial
from http import HTTPStatus
from typing import Any, Literal

from django.db import transaction
from django.utils import timezone

from tenants import permissions
from tenants.actions.base import EditConflictError, after_commit, audit, check_source
from tenants.actions.completion import signal_completion
from tenants.actions.revisions import lock_specs
from tenants.labels import ENVIRONMENT, EXPIRES, GROUP
from tenants.manifests.reader import to_yaml
from tenants.models import Namespace, Offboarding, Operation, Tenant
from tenants.models.operation_kinds import Change, Kind
from tenants.permissions import Actor, NotAllowedError
from tenants.runtime.queue import Task
from tenants.spec.base import SpecModel
from tenants.spec.common import Metadata
from tenants.spec.environments import outside_their_environments, protected_refusal
from tenants.spec.errors import FieldError, InvalidError, invalid, validate
from tenants.spec.scalars import DnsLabel, LabelKey


class NewNamespace(Metadata):
    name: DnsLabel
    environment: DnsLabel | None = None
    """One of the tenant's environments. Without it, the namespace joins the default one, if any."""


class FinalizerChoice(SpecModel):
    finalizer: LabelKey
    """It is taken off every object in the namespace, so whatever it stood for is not cleaned up."""


class SourceChoice(SpecModel):
    source: Literal["portal", "manifest"]
    """Who writes the spec from now on. What is in force does not change."""


def _queue_position() -> datetime:
    """A time later than that of every waiting operation, even if two web pods' clocks differ."""
    lock_specs()
    last, now = Operation.objects.changes().waiting().last(), timezone.now()
    return max(now, last.created_at + timedelta(microseconds=1)) if last else now


def submit_operation(
    actor: Actor, kind: Kind, tenant: Tenant | None, target: str, **fields: Any
) -> Operation:
    """Stores, audits and queues a change. Every action queues through here, so none can skip the check."""
    operation, change = Operation(kind=kind, actor=actor.user, source=actor.source, **fields), kind.definition
    assert isinstance(change, Change)
    if not operation.offboarding_id:  # an offboarding was authorized at its start, and the worker rechecks it
        change.permission.require(actor, tenant, target)
    operation.tenant, operation.tenant_name = tenant, tenant.name if tenant else ""
    operation.target, operation.created_at = target, _queue_position()
    operation.save()
    audit(actor, f"asked to {change.verb}", target, tenant)
    after_commit(Task.OPERATION, str(operation.pk), change.queue)
    return operation


def submit_on_namespace(actor: Actor, kind: Kind, row: Namespace, **arguments: str) -> Operation:
    return submit_operation(actor, kind, row.tenant, row.name, target_uid=row.uid, arguments=arguments)


def _prefixed(tenant: Tenant, name: str) -> str:
    """Adds the tenant's prefix if it is required and missing."""
    is_forced = tenant.lineage.in_environment().force_tenant_prefix
    needs_prefix = is_forced and not f"{name}-".startswith(f"{tenant.name}-")
    return f"{tenant.name}-{name}" if needs_prefix else name


def _environment_for(actor: Actor, tenant: Tenant, asked: str | None) -> str | None:
    """A creator's is chosen and checked here. The webhook does that for an owner."""
    if not (theirs := permissions.confined_to(actor.user, tenant)):
        return asked
    if (chosen := asked or tenant.spec.environment_for(theirs)) is None:
        raise InvalidError([FieldError("environment", f"is required; choose from {', '.join(theirs)}")])
    if chosen not in theirs:
        raise NotAllowedError(outside_their_environments(tenant.name, actor.user.handle, theirs))
    return chosen


@transaction.atomic
def create_namespace(actor: Actor, tenant: Tenant, namespace: NewNamespace) -> Operation:
    """The webhook checks the name, the quota and a cordon later, in the words that kubectl would get."""
    permissions.CREATE_NAMESPACE.require(actor, tenant)
    for part in ("labels", "annotations"):
        keys = (key for key in getattr(namespace, part) if (part, key) != ("annotations", EXPIRES))
        if reserved := [key for key in keys if key.startswith(f"{GROUP}/")]:
            raise InvalidError(invalid(f"{part}[{key}]", key, "is reserved") for key in reserved)
    environment = _environment_for(actor, tenant, namespace.environment)
    chosen = {ENVIRONMENT: environment} if environment else {}
    arguments = {"labels": namespace.labels | chosen, "annotations": namespace.annotations}
    name = validate(NewNamespace, {"name": _prefixed(tenant, namespace.name)}).name
    return submit_operation(actor, Kind.CREATE_NAMESPACE, tenant, name, arguments=arguments)


@transaction.atomic
def delete_namespace(actor: Actor, namespace: Namespace, typed_name: str = "") -> Operation:
    """A protected namespace needs `typed_name`. The worker checks that again, on what the cluster has."""
    tenant, name = namespace.tenant, namespace.name
    permissions.MANAGE_NAMESPACE.require(actor, tenant, name)
    if namespace.is_protected and typed_name != name:
        raise NotAllowedError(protected_refusal(tenant.name, name, namespace.environment))
    typed = {"typedName": typed_name} if typed_name else {}
    return submit_on_namespace(actor, Kind.DELETE_NAMESPACE, namespace, **typed)


@transaction.atomic
def remove_finalizer(actor: Actor, namespace: Namespace, choice: FinalizerChoice) -> Operation:
    """Unblocks a namespace that is being deleted. Needs the same permission as the deletion."""
    return submit_on_namespace(actor, Kind.REMOVE_FINALIZER, namespace, finalizer=choice.finalizer)


@transaction.atomic
def delete_tenant(actor: Actor, tenant: Tenant) -> Operation:
    permissions.DELETE_TENANT.require(actor, tenant)
    permissions.PASS_CORDON.require(actor, tenant)
    check_source(tenant)
    return submit_operation(actor, Kind.DELETE_TENANT, tenant, tenant.name)


def check_switchable(tenant: Tenant) -> None:
    if Offboarding.objects.filter(tenant=tenant).exists():
        raise EditConflictError(f"tenant {tenant.name} is being offboarded. Cancel that first")


@transaction.atomic
def switch_source(actor: Actor, tenant: Tenant, choice: SourceChoice) -> Operation:
    permissions.SWITCH_SOURCE.require(actor)
    check_switchable(tenant)
    return submit_operation(actor, Kind.SWITCH_SOURCE, tenant, tenant.name, arguments=choice.as_written())


@transaction.atomic
def unbind_person(actor: Actor, name: str) -> Operation:
    """Takes the person out of the RoleBindings that users made in tenants' namespaces."""
    return submit_operation(actor, Kind.UNBIND_PERSON, None, name)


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
    if not Operation.objects.waiting().filter(pk=operation.pk).update(**outcome, finished_at=timezone.now()):
        return
    transaction.on_commit(partial(signal_completion, operation.pk))
    if not isinstance(change := operation.definition, Change):
        return
    for later in Operation.objects.waiting().in_line_with(operation):
        after_commit(Task.OPERATION, str(later.pk), later.definition.queue)
    actor = Actor(operation.actor, operation.source)
    tenant = Tenant.objects.filter(operations=operation).first()
    if refusal:
        audit(actor, f"could not {change.verb}", operation.target, tenant, refusal)
        return
    audit(actor, change.past_tense, operation.target, tenant, to_yaml(result) if result else "")
    if destination := Tenant.objects.filter(name=(result or {}).get("destination", "")).first():
        audit(actor, "moved in namespace", operation.target, destination)
