"""Removes a finalizer that holds up a namespace's deletion, with the rights of the person who asks."""

import time
from collections.abc import Iterator
from contextlib import suppress

from enforcement.admission.namespaces.termination import blockers
from tenants.cluster.client import cluster
from tenants.cluster.errors import ConflictError, NotFoundError, UnauthorizedError
from tenants.cluster.resources import NAMESPACES, ROLE_BINDINGS, Resource
from tenants.config import config
from tenants.labels import GROUP, Object, is_managed, is_terminating, name_of
from tenants.models import Operation
from tenants.runtime.queue import BusyError, locked
from worker.desired.objects import binding
from worker.operations.namespaces import check_may_delete
from worker.operations.preconditions import conflict
from worker.operations.targets import check_still_in_tenant
from worker.operations.writes import has_taken_effect, writing
from worker.provision.namespace import provision_namespace

# How long the API server's authorizer may take to see a changed RoleBinding.
_RBAC_SECONDS = 3


def _borrow_bindings(operation: Operation) -> None:
    """Lends the worker the actor's rights by joining their RoleBindings. Provisioning undoes this.

    The worker may not read most kinds, and no binding can be created in a terminating namespace.
    """
    (worker,) = binding("", [("User", config().service_account("worker"))])["subjects"]
    theirs = binding("", operation.actor.principals)["subjects"]
    for each in filter(is_managed, cluster().items(ROLE_BINDINGS, operation.target)):
        subjects = each.get("subjects") or []
        is_theirs = operation.actor.is_admin or any(subject in theirs for subject in subjects)
        if is_theirs and worker not in subjects and each["roleRef"]["name"] in config().cluster_roles:
            cluster().replace(ROLE_BINDINGS, each | {"subjects": [*subjects, worker]})


def _objects_with_finalizer(namespace: Object, finalizer: str) -> Iterator[tuple[Resource, Object]]:
    for resource in filter(None, map(cluster().discover, blockers(namespace).resources)):
        for page in cluster().pages(resource, name_of(namespace), metadata_only=True):
            for each in page["items"]:
                if finalizer in each["metadata"].get("finalizers", ()):
                    yield resource, each
    if finalizer in namespace["metadata"].get("finalizers", ()):
        yield NAMESPACES, namespace


def _remove(operation: Operation, namespace: Object, finalizer: str) -> None:
    for resource, obj in _objects_with_finalizer(namespace, finalizer):
        metadata = obj["metadata"]
        kept = [each for each in metadata["finalizers"] if each != finalizer]
        patch = {"metadata": {"finalizers": kept, "resourceVersion": metadata["resourceVersion"]}}
        with suppress(NotFoundError), writing(operation):
            cluster().merge(resource, name_of(obj), patch, metadata.get("namespace", ""))


def _remove_as_the_actor(operation: Operation, namespace: Object, finalizer: str) -> None:
    _borrow_bindings(operation)
    deadline = time.monotonic() + _RBAC_SECONDS
    while True:
        try:
            return _remove(operation, namespace, finalizer)
        except UnauthorizedError:
            if time.monotonic() > deadline:
                cause = f"no role that is left in namespace {operation.target} allows this"
                raise conflict(f"{cause}, so it takes a cluster admin") from None
            time.sleep(0.1)


def remove_finalizer(operation: Operation) -> Object:
    name, finalizer = operation.target, operation.arguments["finalizer"]
    namespace = cluster().get(NAMESPACES, name)
    if namespace and namespace["metadata"]["uid"] == operation.target_uid and is_terminating(namespace):
        check_still_in_tenant(operation, namespace)
        check_may_delete(operation, namespace)
        try:
            with locked(f"namespace:{name}"):
                _remove_as_the_actor(operation, namespace, finalizer)
        except ConflictError:
            raise BusyError(name) from None
        finally:
            with suppress(BusyError):  # another task is already provisioning it
                provision_namespace(name)
        with suppress(NotFoundError):  # any change wakes the namespace controller from its backoff
            annotations = {f"{GROUP}/retry": str(operation.pk)}
            cluster().merge(NAMESPACES, name, {"metadata": {"annotations": annotations}})
    if not has_taken_effect(operation, looks_done=True):
        raise conflict(f"the finalizer {finalizer} does not hold up the deletion of namespace {name}")
    return {"finalizer": finalizer}
