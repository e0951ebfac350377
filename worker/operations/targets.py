"""Checks that a namespace is still the one that an operation was submitted for."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus

from tenants.cluster.client import cluster
from tenants.cluster.errors import ConflictError, NotFoundError, RefusedError
from tenants.cluster.resources import NAMESPACES
from tenants.labels import Object, is_terminating, name_of, tenant_of
from tenants.models import Operation
from tenants.runtime.queue import BusyError
from worker.operations.preconditions import conflict
from worker.sync.mirror import mirror


def require_target(operation: Operation, namespace: Object | None) -> Object:
    """Refuses unless the namespace exists, has the UID that the actor saw, and is not being deleted."""
    if namespace is None:
        raise NotFoundError(f"there is no namespace {operation.target}", HTTPStatus.NOT_FOUND)
    if operation.target_uid not in ("", namespace["metadata"]["uid"]):
        raise conflict(f"namespace {operation.target} was deleted and recreated")
    if is_terminating(namespace):
        raise conflict(f"namespace {operation.target} is being deleted")
    return namespace


def check_still_in_tenant(operation: Operation, namespace: Object) -> None:
    if tenant_of(namespace) != operation.tenant_name:
        raise conflict(f"namespace {operation.target} has left tenant {operation.tenant_name}")


@contextmanager
def mirroring_on_refusal(operation: Operation) -> Iterator[None]:
    """Mirrors after a refusal, because an offboarding must then know whether the namespace is still there."""
    try:
        yield
    except RefusedError:
        mirror(operation.tenant_name)
        raise


@contextmanager
def retrying_on_conflict(namespace: Object) -> Iterator[None]:
    try:
        yield
    except (ConflictError, NotFoundError):
        raise BusyError(name_of(namespace)) from None


def patch_metadata(namespace: Object, changes: Mapping[str, object]) -> Object:
    """Raises BusyError if the namespace has changed since it was read."""
    version = {"resourceVersion": namespace["metadata"]["resourceVersion"]}
    with retrying_on_conflict(namespace):
        return cluster().merge(NAMESPACES, name_of(namespace), {"metadata": {**changes, **version}})
