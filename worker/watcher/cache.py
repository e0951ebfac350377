"""The watcher's cache: Tenants, their namespaces, the managed objects, and the objects those depend on."""

from collections.abc import Callable
from functools import partial
from typing import Any

from enforcement.cache.tenants import TenantCache
from enforcement.policy.tenant import Tenant
from tenants.cluster.cache import Cache, OptionalCache, slim
from tenants.cluster.client import Cluster
from tenants.cluster.reflector import Reflector
from tenants.cluster.resources import (
    CLAIMS,
    MANAGED_KINDS,
    NAMESPACES,
    NETWORK_POLICIES,
    RESOURCE_QUOTAS,
    SERVICES,
    VOLUMES,
    Resource,
)
from tenants.labels import MANAGED_BY, MANAGER, TENANT, Object, name_of, tenant_of
from worker.desired.access import ACCESS_KINDS
from worker.desired.metadata import claimed_in
from worker.desired.objects import SELECTOR, Inventory
from worker.desired.traffic import ROUTING, Traffic, traffic_of
from worker.desired.volumes import is_pending, is_unclaimed
from worker.watcher.scheduler import SchedulerCache

# Index keys for tenants' unclaimed volumes and for pending claims. No namespace name has a capital letter.
UNCLAIMED, PENDING = "Unclaimed", "Pending"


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
    return [UNCLAIMED if is_unclaimed(volume) else claimed_in(volume)]


def _if_pending(claim: Object) -> Object:
    """Only pending claims matter, so the others are stored as an empty dict to save memory."""
    return slim(claim) if is_pending(claim) else {}


def _inventory(caches: dict[Resource, Cache[Object]], index_key: str) -> Inventory:
    return {
        (resource, name_of(obj)): obj for resource, cache in caches.items() for obj in cache.under(index_key)
    }


class WatcherCache:
    def __init__(self, cluster: Cluster) -> None:
        def indexed(kind: Resource, key: Callable[[Object], str], **options: Any) -> Cache[Object]:
            return Cache(cluster, kind, slim, lambda obj: [key(obj)], **options)

        def traffic(kind: Resource, **options: Any) -> Cache[Traffic]:
            convert = partial(traffic_of, kind)
            return OptionalCache(cluster, kind, convert, lambda each: [each.namespace], **options)

        self.tenants = TenantCache(cluster)
        self.namespaces = indexed(NAMESPACES, tenant_name_of, metadata_only=True, labelSelector=TENANT)
        self.managed = {each: indexed(each, namespace_of, labelSelector=SELECTOR) for each in MANAGED_KINDS}
        # Not slimmed, because a quota's managedFields are drift.
        self.managed[RESOURCE_QUOTAS] = Cache(
            cluster, RESOURCE_QUOTAS, dict, lambda obj: [namespace_of(obj)], labelSelector=SELECTOR
        )
        self.managed[RESOURCE_QUOTAS].burst_seconds = 0.05  # each pod changes its quota's status
        self.access = {each: indexed(each, tenant_name_of, labelSelector=SELECTOR) for each in ACCESS_KINDS}
        self.volumes = Cache(cluster, VOLUMES, _slim_volume, _volume_keys)
        self.claims = Cache(cluster, CLAIMS, _if_pending, lambda claim: [PENDING] if claim else [])
        self.traffic = [
            traffic(NETWORK_POLICIES, labelSelector=f"{MANAGED_BY}!={MANAGER}"),
            *map(traffic, (SERVICES, *ROUTING)),
        ]
        self.scheduler = SchedulerCache(cluster)
        self._caches: tuple[Reflector, ...] = (
            self.tenants,
            self.namespaces,
            self.volumes,
            self.claims,
            *self.traffic,
            *self.managed.values(),
            *self.access.values(),
            *self.scheduler.caches,
        )

    def start(self) -> None:
        for cache in self._caches:
            cache.start()

    def is_synced(self) -> bool:
        return all(cache.synced.is_set() for cache in self._caches)

    def tenant_name_for(self, namespace: str) -> str:
        found = self.namespaces.get(namespace)
        return tenant_name_of(found) if found else ""

    def tenant_in(self, namespace: Object) -> Tenant | None:
        """The namespace's tenant, as it applies there."""
        tenant = self.tenants.get(tenant_name_of(namespace))
        return tenant.in_namespace(namespace) if tenant else None

    def managed_in(self, namespace: str) -> Inventory:
        return _inventory(self.managed, namespace)

    def traffic_in(self, namespace: str) -> list[Traffic]:
        return [each for cache in self.traffic for each in cache.under(namespace)]

    def access_of(self, tenant: str) -> Inventory:
        return _inventory(self.access, tenant)
