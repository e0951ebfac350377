"""Whether a namespace is still what an order took it for."""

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


def the_very_namespace(operation: Operation, namespace: Object | None) -> Object:
    """The one that the actor saw, while something can still be done with it."""
    if namespace is None:
        raise NotFoundError(f"there is no namespace {operation.target}", HTTPStatus.NOT_FOUND)
    if operation.target_uid not in ("", namespace["metadata"]["uid"]):
        raise conflict(f"namespace {operation.target} has been made anew")
    if is_terminating(namespace):
        raise conflict(f"namespace {operation.target} is being deleted")
    return namespace


def check_still_in_tenant(operation: Operation, namespace: Object) -> None:
    if tenant_of(namespace) != operation.tenant_name:
        raise conflict(f"namespace {operation.target} has left tenant {operation.tenant_name}")


@contextmanager
def mirroring_refusals(operation: Operation) -> Iterator[None]:
    """An offboarding that hears of a refusal must also see whether the namespace is still there."""
    try:
        yield
    except RefusedError:
        mirror(operation.tenant_name)
        raise


@contextmanager
def starting_again_on_a_change(namespace: Object) -> Iterator[None]:
    try:
        yield
    except (ConflictError, NotFoundError):
        raise BusyError(name_of(namespace)) from None


def patch_metadata(namespace: Object, changes: Mapping[str, object]) -> None:
    """On condition that the namespace is as it was read."""
    version = {"resourceVersion": namespace["metadata"]["resourceVersion"]}
    with starting_again_on_a_change(namespace):
        cluster().merge(NAMESPACES, name_of(namespace), {"metadata": {**changes, **version}})
