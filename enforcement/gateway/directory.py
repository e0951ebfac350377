"""Who belongs to which tenant, and which namespaces it has, from caches."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from enforcement.admission.request import Caller
from enforcement.cache.tenants import TenantCache
from enforcement.policy.people import people_of, role_holders
from enforcement.policy.tenant import Tenant
from tenants.cluster.cache import Cache
from tenants.cluster.client import Cluster
from tenants.cluster.errors import UnavailableError
from tenants.cluster.resources import NAMESPACES
from tenants.labels import TENANT, Object, environment_of, name_of, tenant_of

Roles = dict[str, set[str]]
"""For each namespace, the ClusterRoles that someone holds there."""


class _Namespace(NamedTuple):
    name: str
    tenant: str
    environment: str


def _namespace(obj: Object) -> _Namespace:
    return _Namespace(name_of(obj), tenant_of(obj) or "", environment_of(obj))


def _index_keys(tenant: Tenant) -> set[str]:
    everyone = {":".join(each.principal) for each in role_holders(tenant.spec)}
    return everyone | {f"Reader:{kind}:{name}" for kind, name in people_of(tenant.spec)}


class Directory:
    """Create it on the event loop. Each cache is updated by a thread of its own."""

    def __init__(self, cluster: Cluster) -> None:
        self._tenants = TenantCache(cluster, _index_keys)
        self._namespaces = Cache(
            cluster,
            NAMESPACES,
            _namespace,
            lambda each: [each.tenant],
            metadata_only=True,
            labelSelector=TENANT,
        )
        self._tenants.listeners.append(lambda old, new: self._on_change(old and old.spec, new and new.spec))
        self._namespaces.listeners.append(self._on_change)
        self._loop = asyncio.get_running_loop()
        self._changed = asyncio.Event()

    def start(self) -> None:
        self._tenants.start()
        self._namespaces.start()

    def stop(self) -> None:
        self._tenants.stop()
        self._namespaces.stop()

    def is_synced(self) -> bool:
        return self._tenants.synced.is_set() and self._namespaces.synced.is_set()

    def tenants_of(self, caller: Caller) -> list[Tenant]:
        if not self.is_synced():
            raise UnavailableError("it is still reading the tenants")
        return self._tenants.under_any(caller.principals)

    def visible_to(self, caller: Caller) -> frozenset[str]:
        """The tenants that the caller sees whole, unlike those in which they are only a creator."""
        read = {each.name for kind, name in caller.principals for each in self._readable(kind, name)}
        return frozenset(tenant.name for tenant in self.tenants_of(caller) if tenant.name in read)

    def _readable(self, kind: str, name: str) -> list[Tenant]:
        return self._tenants.under(f"Reader:{kind}:{name}")

    def environments_of(self, caller: Caller) -> frozenset[tuple[str, str]]:
        """The tenants and environments that the caller sees only as their creator."""
        whole = self.visible_to(caller)
        return frozenset(
            (tenant.name, name)
            for tenant in self.tenants_of(caller)
            if tenant.name not in whole
            for name in tenant.spec.environments_of(caller.principals)
        )

    def may_create(self, caller: Caller) -> bool:
        theirs = caller.principals
        return any(
            each.is_owned_by(theirs) or each.spec.environments_of(theirs) for each in self.tenants_of(caller)
        )

    def roles_of(self, caller: Caller) -> Roles:
        principals = caller.principals
        roles: Roles = {}
        for tenant in self.tenants_of(caller):
            present = self._namespaces.under(tenant.name)
            for held in role_holders(tenant.spec):
                for namespace in present if held.principal in principals else ():
                    if held.covers(namespace.name, namespace.environment):
                        roles.setdefault(namespace.name, set()).add(held.role)
        return roles

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        """Checks the condition again whenever a tenant's spec or its set of namespaces changes."""
        while not condition():
            await self._changed.wait()

    def _on_change(self, old: object, new: object) -> None:
        if old is not new and old != new:
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        self._changed.set()
        self._changed.clear()
