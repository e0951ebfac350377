"""Creating and deleting a namespace for a person. Each can be run twice."""

from contextlib import suppress

from enforcement.admission.namespaces.rules import check_caller
from enforcement.admission.request import Caller
from enforcement.admission.verdict import RefusalError
from tenants.cluster.client import cluster
from tenants.cluster.errors import RefusedError, UnavailableError
from tenants.cluster.resources import NAMESPACES
from tenants.labels import (
    GROUP,
    REQUESTED_BY,
    TENANT,
    Object,
    annotations_of,
    is_terminating,
    name_of,
    tenant_of,
)
from tenants.models import Namespace, Operation
from tenants.runtime.queue import BusyError
from worker.operations.preconditions import check_preconditions
from worker.operations.targets import (
    check_still_in_tenant,
    mirroring_refusals,
    patch_metadata,
    starting_again_on_a_change,
    the_very_namespace,
)
from worker.operations.writes import has_taken_effect, writing
from worker.provision.namespace import provision_namespace
from worker.provision.writer import read_tenant
from worker.sync.mirror import mirror
from worker.sync.publish import publish

_WITHDRAWN = f"{GROUP}/withdrawn-deletion"


def _caller(operation: Operation) -> Caller:
    """The person's rights as they are now. Only groups that own the tenant end up on the namespace."""
    user = operation.actor
    assert operation.tenant is not None
    owners = {owner.principal for owner in operation.tenant.spec.owners}
    groups = tuple(group for group in user.current_groups if ("Group", group) in owners)
    return Caller(
        user.name_in_cluster if user.is_active and user.name_in_cluster else user.identity,
        groups,
        user.is_admin,
    )


def _create(operation: Operation) -> None:
    check_preconditions(operation)
    if Namespace.objects.filter(name=operation.target, tenant=operation.tenant).exists():
        mirror(operation.tenant_name)  # if its namesake has just gone, so must that one's members
    publish(operation.tenant_name)  # the tenant may be moments old
    annotations = {REQUESTED_BY: _caller(operation).to_annotation(str(operation.pk))}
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
    with suppress(BusyError):  # then the watcher's task is already at it
        provision_namespace(operation.target)
    mirror(operation.tenant_name)


def check_may_delete(operation: Operation) -> None:
    """A DELETE cannot carry the person's name to the webhook, so its check runs here."""
    if operation.offboarding_id:
        mirror(operation.tenant_name)  # a namespace that has only just come must stop it too
    check_preconditions(operation)
    publish(operation.tenant_name)
    tenant = read_tenant(operation.tenant_name)
    if tenant is None:
        raise UnavailableError(f"the Tenant object {operation.tenant_name} is missing")
    if not operation.offboarding_id:
        check_caller(tenant, _caller(operation))


def _void_unanswered_deletions(namespace: Object) -> None:
    """One may still be on its way. It names the present version, so any change makes it fail."""
    version = namespace["metadata"]["resourceVersion"]
    patch_metadata(namespace, {"annotations": {_WITHDRAWN: version}})
    cluster().merge(NAMESPACES, name_of(namespace), {"metadata": {"annotations": {_WITHDRAWN: None}}})


def _delete(operation: Operation, namespace: Object) -> None:
    uid, version = namespace["metadata"]["uid"], namespace["metadata"]["resourceVersion"]
    try:
        check_may_delete(operation)
        # The version holds the tenant's label too, so the API server refuses if the namespace has left.
        with writing(operation), starting_again_on_a_change(namespace):
            if not cluster().delete(NAMESPACES, operation.target, uid=uid, version=version):
                raise BusyError(operation.target)
    except (RefusedError, RefusalError):
        if operation.writes:
            _void_unanswered_deletions(namespace)
        raise


def delete_namespace(operation: Operation) -> None:
    found = cluster().get(NAMESPACES, operation.target)
    is_gone = found is None or found["metadata"]["uid"] != operation.target_uid
    is_going = found is not None and is_terminating(found) and tenant_of(found) == operation.tenant_name
    if not has_taken_effect(operation, looks_done=is_gone or is_going):
        with mirroring_refusals(operation):
            namespace = the_very_namespace(operation, found)
            check_still_in_tenant(operation, namespace)
            _delete(operation, namespace)
    mirror(operation.tenant_name)
