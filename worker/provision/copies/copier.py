"""The copier's client, its RoleBindings in a namespace, and the kinds that it may write."""

import time
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import TypeVar

from enforcement.policy.tenant import Tenant
from tenants.cluster.client import Cluster, cluster
from tenants.cluster.errors import ClusterError, RefusedError, UnauthorizedError
from tenants.cluster.resources import CONFIG_MAPS, ROLE_BINDINGS, Resource
from tenants.config import config
from tenants.labels import is_managed
from tenants.manifests.copies import kind_not_listed
from tenants.spec.copies import TenantObject
from worker.desired.changes import Change, changes, revocations
from worker.desired.copies import COPIER_BINDING
from worker.desired.objects import Inventory, binding, inventory, managed_objects
from worker.provision.writer import Writer, read_inventory

Result = TypeVar("Result")

_DISCOVERY_SECONDS = 60
_PAUSE_SECONDS = 0.01


class EntryError(RefusedError):
    """Why one entry cannot be kept. Unlike the API server's messages, its own never holds a Secret's data."""


@cache
def copier() -> Cluster:
    return cluster().impersonating(config().service_account("copier"))


def patiently(until: float, call: Callable[[], Result]) -> Result:
    """Retries while the API server has yet to notice a new RoleBinding, or to count a new quota."""
    while True:
        try:
            return call()
        except ClusterError as error:
            is_early = isinstance(error, UnauthorizedError) or "status unknown for quota" in str(error)
            if not is_early or time.monotonic() > until:
                raise
        time.sleep(_PAUSE_SECONDS)


def own_bindings(namespace: str) -> Inventory:
    return own_among(read_inventory([ROLE_BINDINGS], namespace))


def own_among(found: Inventory) -> Inventory:
    return {
        (resource, name): obj
        for (resource, name), obj in found.items()
        if name.startswith(COPIER_BINDING) and is_managed(obj)
    }


def bind(tenant: str, namespace: str, roles: Mapping[str, str], present: Inventory) -> bool:
    """Grants the roles, and updates `present`. Returns whether that took a write."""
    subjects = [("User", config().service_account("copier"))]
    bodies: Inventory = {(ROLE_BINDINGS, name): binding(role, subjects) for name, role in roles.items()}
    return _write(changes(inventory(tenant, namespace, bodies), present), present)


def unbind(kept: Callable[[str], bool], present: Inventory) -> None:
    _write([Change("delete", kind, obj) for (kind, name), obj in present.items() if not kept(name)], present)


def revoke_first(tenant: Tenant, namespace: str, present: Inventory) -> None:
    """Provisioning does this too, but perhaps later. Whoever loses their role must not see a new copy."""
    _write(revocations(managed_objects(tenant, namespace, {}), present), present)


def _write(needed: list[Change], present: Inventory) -> bool:
    writer = Writer()
    writer.present = present
    writer.write(needed)
    writer.raise_problems()
    return bool(needed)


def _period() -> int:
    return int(time.monotonic() // _DISCOVERY_SECONDS)


@lru_cache(maxsize=256)
def _served(api_version: str, kind: str, period: int) -> Resource:
    """Raises for a kind that is not served, so that its absence is not cached."""
    if resource := cluster().discover_kind(api_version, kind):
        return resource
    raise EntryError(f"the cluster has no namespaced kind {kind} in {api_version}")


def resource_for(obj: TenantObject) -> Resource:
    resource = _served(obj.api_version, obj.kind, _period())
    if resource.qualified not in config().object_kinds:
        raise EntryError(kind_not_listed(obj))
    return resource


def listed_resources() -> list[Resource]:
    """The kinds that the copier's role for objects covers, and that the cluster serves."""
    others = (each for each in config().object_kinds if each != CONFIG_MAPS.qualified)
    return [CONFIG_MAPS, *filter(None, map(cluster().discover, others))]
