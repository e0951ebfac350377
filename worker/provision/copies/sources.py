"""Reads the source of a copy, if the tenant may have it at this moment."""

from tenants.cluster.client import cluster
from tenants.cluster.errors import UnauthorizedError
from tenants.cluster.resources import NAMESPACES
from tenants.config import config
from tenants.labels import Object, tenant_of
from tenants.manifests.copies import may_copy_from, not_a_source
from tenants.spec.copies import Copy
from worker.desired.copies import COPYABLE, TOKEN_TYPES, is_ours
from worker.provision.copies.copier import EntryError, copier


def _check_owner(tenant: str, source: str) -> None:
    namespace = cluster().get(NAMESPACES, source)
    if not may_copy_from(tenant, source, tenant_of(namespace) if namespace else None):
        raise EntryError(not_a_source(source))
    if namespace is None:
        raise EntryError(f"the namespace {source} does not exist")


def read_source(tenant: str, copy: Copy) -> Object:
    """Raises EntryError. It checks the owner after the read, since the namespace can move at any time."""
    is_offered = copy.source in config().source_namespaces
    if not is_offered:
        _check_owner(tenant, copy.source)
    try:
        source = copier().get(COPYABLE[copy.kind], copy.name, copy.source)
    except UnauthorizedError:
        _check_owner(tenant, copy.source)
        if not is_offered:
            raise  # its RoleBinding is on the way
        remedy = "an operator should upgrade the chart again, which restores its RoleBindings"
        raise EntryError(f"Allotment may not read in {copy.source}; {remedy}") from None
    _check_owner(tenant, copy.source)
    if source is None:
        raise EntryError(f"its source is missing from {copy.source}")
    if is_ours(source):
        raise EntryError(f"its source in {copy.source} is itself kept by Allotment; name the original")
    if source.get("type") in TOKEN_TYPES:
        raise EntryError(f"a Secret of the type {source['type']} is never copied")
    return source
