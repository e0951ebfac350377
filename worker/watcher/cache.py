"""The watcher's copy of the tenants, their namespaces, all that we stamp, and what that depends on."""

from collections.abc import Callable, Iterable
from functools import partial

from enforcement.cache.tenants import TenantCache
from tenants.cluster.cache import Cache, OptionalCache, slim
from tenants.cluster.client import Cluster
from tenants.cluster.reflector import Reflector
from tenants.cluster.resources import (
    CLAIMS,
    MANAGED_KINDS,
    NAMESPACES,
    NETWORK_POLICIES,
    SERVICES,
    TENANT_ACCESS,
    TENANT_POLICIES,
    VOLUMES,
    Resource,
)
from tenants.labels import MANAGED_BY, MANAGER, TENANT, Object, name_of, tenant_of
from worker.desired.metadata import claimed_in
from worker.desired.objects import Inventory
from worker.desired.traffic import ROUTING, Traffic, traffic_of
from worker.desired.volumes import is_kept, is_waiting

# Index keys that no namespace can have: tenants' free volumes, and claims that have none yet.
KEPT, WAITING = "Kept", "Waiting"


def namespace_of(obj: Object) -> str:
    return str(obj["metadata"]["namespace"])


def tenant_name_of(obj: Object) -> str:
    return tenant_of(obj) or ""


def _slim_volume(volume: Object) -> Object:
    fields = ("claimRef", "storageClassName", "capacity", "accessModes", "volumeMode")
    return {
        "metadata": slim(volume)["metadata"],
        "spec": {field: volume["spec"].get(field) for field in fields},
    }


def _volume_keys(volume: Object) -> list[str]:
    return [KEPT if is_kept(volume) else claimed_in(volume)]


def _if_waiting(claim: Object) -> Object:
    return slim(claim) if is_waiting(claim) else {}


def _inventory(caches: dict[Resource, Cache[Object]], index_key: str) -> Inventory:
    return {
        (resource, name_of(obj)): obj for resource, cache in caches.items() for obj in cache.under(index_key)
    }


class WatcherCache:
    def __init__(self, cluster: Cluster) -> None:
        def follow(
            resources: Iterable[Resource], index: Callable[[Object], str]
        ) -> dict[Resource, Cache[Object]]:
            selector = f"{TENANT},{MANAGED_BY}={MANAGER}"
            return {
                each: Cache(cluster, each, slim, lambda obj: [index(obj)], labelSelector=selector)
                for each in resources
            }

        self.tenants = TenantCache(cluster)
        self.namespaces = Cache(
            cluster,
            NAMESPACES,
            slim,
            lambda obj: [tenant_name_of(obj)],
            metadata_only=True,
            labelSelector=TENANT,
        )
        self.managed = follow(MANAGED_KINDS, namespace_of)
        self.access = follow((*TENANT_ACCESS, *TENANT_POLICIES), tenant_name_of)
        self.volumes = Cache(cluster, VOLUMES, _slim_volume, _volume_keys)
        self.claims = Cache(cluster, CLAIMS, _if_waiting, lambda claim: [WAITING] if claim else [])
        self.traffic = [
            OptionalCache(
                cluster, each, partial(traffic_of, each), lambda found: [found.namespace], **selector
            )
            for each, selector in (
                (NETWORK_POLICIES, {"labelSelector": f"{MANAGED_BY}!={MANAGER}"}),
                *((each, {}) for each in (SERVICES, *ROUTING)),
            )
        ]
        self._caches: tuple[Reflector, ...] = (
            self.tenants,
            self.namespaces,
            self.volumes,
            self.claims,
            *self.traffic,
            *self.managed.values(),
            *self.access.values(),
        )

    def start(self) -> None:
        for cache in self._caches:
            cache.start()

    def is_synced(self) -> bool:
        return all(cache.synced.is_set() for cache in self._caches)

    def tenant_name_for(self, namespace: str) -> str:
        found = self.namespaces.get(namespace)
        return tenant_name_of(found) if found else ""

    def managed_in(self, namespace: str) -> Inventory:
        return _inventory(self.managed, namespace)

    def traffic_in(self, namespace: str) -> list[Traffic]:
        return [each for cache in self.traffic for each in cache.under(namespace)]

    def access_of(self, tenant: str) -> Inventory:
        return _inventory(self.access, tenant)
