"""Creates or deletes a namespace on behalf of a person. Both are idempotent."""

from contextlib import suppress

from enforcement.admission.namespaces.rules import check_caller, check_unprotected
from enforcement.admission.request import Caller
from enforcement.admission.verdict import RefusalError
from tenants import permissions
from tenants.cluster.client import cluster
from tenants.cluster.errors import RefusedError, UnavailableError
from tenants.cluster.resources import NAMESPACES
from tenants.labels import GROUP, REQUESTED_BY, TENANT, Object, annotations_of, is_terminating, tenant_of
from tenants.models import Namespace, Operation
from tenants.runtime.queue import BusyError
from worker.operations import targets
from worker.operations.preconditions import check_preconditions
from worker.operations.writes import has_taken_effect, writing
from worker.provision.namespace import provision_namespace
from worker.provision.writer import read_tenant
from worker.sync.mirror import mirror
from worker.sync.publish import publish

_WITHDRAWN = f"{GROUP}/withdrawn-deletion"


def caller_of(operation: Operation) -> Caller:
    """The author's current identity. It ends up on the namespace, so only the groups that matter count."""
    user = operation.actor
    assert operation.tenant is not None
    spec = operation.tenant.spec
    named = {each.principal for each in (*spec.owners, *(one for _, one in spec.creators()))}
    groups = tuple(group for group in user.current_groups if ("Group", group) in named)
    environment = user.scope[1] if user.scope and user.scope[0] == operation.tenant_name else ""
    return Caller(user.handle if user.is_active else user.identity, groups, user.is_admin, environment)


def _create(operation: Operation) -> None:
    check_preconditions(operation)
    if Namespace.objects.filter(name=operation.target, tenant=operation.tenant).exists():
        mirror(operation.tenant_name)  # drops the members of a deleted namespace of this name
    publish(operation.tenant_name)  # the tenant may have just been created
    as_creator = not permissions.MANAGE_NAMESPACES.allows(operation.actor, operation.tenant)
    annotations = {REQUESTED_BY: caller_of(operation).to_annotation(str(operation.pk), as_creator=as_creator)}
    metadata = {
        "name": operation.target,
        "labels": {TENANT: operation.tenant_name} | operation.arguments.get("labels", {}),
        "annotations": operation.arguments.get("annotations", {}) | annotations,
    }
    with writing(operation):
        cluster().create(NAMESPACES, {"metadata": metadata})


def _was_created(operation: Operation) -> bool:
    existing = cluster().get(NAMESPACES, operation.target)
    is_its_own = existing is not None and str(operation.pk) in annotations_of(existing).get(REQUESTED_BY, "")
    return has_taken_effect(operation, looks_done=False) or is_its_own


def create_namespace(operation: Operation) -> None:
    try:
        if not operation.took_effect:
            _create(operation)
    except RefusedError:
        if not _was_created(operation):
            raise
    with suppress(BusyError):  # another task is already provisioning it
        provision_namespace(operation.target)
    mirror(operation.tenant_name)


def check_may_delete(operation: Operation, namespace: Object) -> None:
    """A DELETE cannot carry the person's name to the webhook, so the webhook's check runs here."""
    if operation.offboarding_id:
        mirror(operation.tenant_name)  # a namespace that has just joined must stop the offboarding too
    check_preconditions(operation)
    publish(operation.tenant_name)
    tenant = read_tenant(operation.tenant_name)
    if tenant is None:
        raise UnavailableError(f"the Tenant object {operation.tenant_name} is missing")
    tenant = tenant.in_namespace(namespace)
    if not operation.offboarding_id:
        check_caller(tenant, caller_of(operation))
    if operation.arguments.get("typedName") != operation.target:
        check_unprotected(tenant, namespace)


def _cancel_deletions_in_flight(namespace: Object) -> None:
    """An earlier DELETE may still be in flight. It requires the current resourceVersion, so change that."""
    name, version = namespace["metadata"]["name"], namespace["metadata"]["resourceVersion"]
    targets.patch_metadata(namespace, {"annotations": {_WITHDRAWN: version}})
    cluster().merge(NAMESPACES, name, {"metadata": {"annotations": {_WITHDRAWN: None}}})


def _delete(operation: Operation, namespace: Object) -> None:
    uid, version = namespace["metadata"]["uid"], namespace["metadata"]["resourceVersion"]
    try:
        check_may_delete(operation, namespace)
        # A change of the tenant label changes the version, so a namespace that has left is not deleted.
        with writing(operation), targets.retrying_on_conflict(namespace):
            if not cluster().delete(NAMESPACES, operation.target, uid=uid, version=version):
                raise BusyError(operation.target)
    except (RefusedError, RefusalError):
        if operation.writes:
            _cancel_deletions_in_flight(namespace)
        raise


def delete_namespace(operation: Operation) -> None:
    found = cluster().get(NAMESPACES, operation.target)
    is_gone = found is None or found["metadata"]["uid"] != operation.target_uid
    is_going = found is not None and is_terminating(found) and tenant_of(found) == operation.tenant_name
    if not has_taken_effect(operation, looks_done=is_gone or is_going):
        with targets.mirroring_on_refusal(operation):
            namespace = targets.require_target(operation, found)
            targets.check_still_in_tenant(operation, namespace)
            _delete(operation, namespace)
    mirror(operation.tenant_name)
