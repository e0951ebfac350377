"""Compares the cached objects with the desired ones, and queues a task only where they differ."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from enforcement.policy.namespaces.metadata import metadata_changes
from enforcement.policy.tenant import Tenant
from tenants.cluster.resources import NETWORK_POLICIES, RESOURCE_QUOTAS
from tenants.labels import (
    CORDONED,
    METADATA_HASH,
    PROTECTED,
    Object,
    annotations_of,
    environment_of,
    is_terminating,
    name_of,
)
from tenants.runtime.queue import Lane, Task
from worker.desired.access import access_objects
from worker.desired.changes import changes, quota_updates, revocations
from worker.desired.isolation import ISOLATION, isolation
from worker.desired.lockdown import lockdown
from worker.desired.metadata import claimed_in, metadata_hash, object_metadata, volume_changes
from worker.desired.objects import Inventory, managed_objects
from worker.desired.volumes import has_placeholder, is_unclaimed, needs_placeholder
from worker.watcher.cache import PENDING, WatcherCache
from worker.watcher.work_queue import WorkQueue


def _is_enforced(quota: Object) -> bool:
    """The API server enforces a ResourceQuota's status, which its controller copies from the spec."""
    return bool((quota.get("status") or {}).get("hard") == quota["spec"].get("hard"))


class _Repair(NamedTuple):
    task: Task
    goal: Hashable
    lane: Lane = Lane.BULK


def _next_repair(
    tenant: Tenant, namespace: Object, present: Inventory, policies: dict[str, Object]
) -> _Repair | None:
    """The task that the namespace needs next, and how urgently. None when it is up to date."""
    name, goal = name_of(namespace), (_goal(tenant, namespace), hash(str(policies)))
    wanted, metadata = managed_objects(tenant, name, policies), metadata_changes(tenant, namespace)
    kinds = {each.resource for each in changes(wanted, present)}
    is_new = not present and (metadata or kinds)
    if is_new or revocations(wanted, present) or {CORDONED, PROTECTED} & set(metadata.get("labels", ())):
        return _Repair(Task.PROVISION_NAMESPACE, goal, Lane.URGENT)
    # An owner is waiting for a port to open, or for a policy of their own to close one.
    if kinds == {NETWORK_POLICIES} and (NETWORK_POLICIES, ISOLATION) in present:
        return _Repair(Task.PROVISION_NAMESPACE, goal, Lane.ROUTINE)
    if metadata or kinds - {RESOURCE_QUOTAS}:
        return _Repair(Task.PROVISION_NAMESPACE, goal)
    if kinds:
        is_update = bool(quota_updates(tenant, name, present))
        return _Repair(Task.UPDATE_QUOTAS if is_update else Task.PROVISION_QUOTAS, goal)
    # Existing objects come last: the namespace's labels must first send new objects to the webhook.
    wanted_hash = metadata_hash(object_metadata(tenant.spec, name))
    is_synced = annotations_of(namespace).get(METADATA_HASH) == wanted_hash
    return None if is_synced else _Repair(Task.SYNC_METADATA, wanted_hash)


class DriftDetector:
    def __init__(self, cache: WatcherCache, work_queue: WorkQueue) -> None:
        self._cache = cache
        self._work_queue = work_queue
        self._settled: dict[str, Hashable] = {}
        self._updates: dict[str, tuple[str, Hashable]] = {}
        """The tenant and the goal of each namespace that waits for its tenant's UPDATE_QUOTAS."""
        self._update_counts: Counter[str] = Counter()
        self.past_isolation_limits: set[str] = set()
        """Namespaces with more network policies or published Services than default isolation supports."""

    def is_settled(self, tenant: Tenant, namespace: Object) -> bool:
        """Whether the namespace matched this generation of the Tenant when it was last checked."""
        return is_terminating(namespace) or self._settled.get(name_of(namespace)) == _goal(tenant, namespace)

    def check_namespace(self, name: str) -> bool:
        """Returns whether the result changes the tenant's status."""
        before = self._settled.pop(name, None), name in self.past_isolation_limits
        self.past_isolation_limits.discard(name)
        self._check_namespace(name)
        for volume in self._cache.volumes.under(name):
            self.check_volume(name_of(volume))
        return (self._settled.get(name), name in self.past_isolation_limits) != before

    def _check_namespace(self, name: str) -> None:
        namespace = self._cache.namespaces.get(name)
        tenant = self._cache.tenant_in(namespace) if namespace else None
        repair = self._repair_for(tenant, namespace) if namespace and tenant and not tenant.error else None
        if namespace and tenant and tenant.is_incomplete:
            is_due = any(lockdown(tenant, namespace, self._cache.managed_in(name)))
            repair = (
                _Repair(Task.PROVISION_NAMESPACE, _goal(tenant, namespace), Lane.URGENT) if is_due else None
            )
        for task in (Task.PROVISION_NAMESPACE, Task.PROVISION_QUOTAS, Task.SYNC_METADATA):
            if repair and repair.task is task:
                self._work_queue.add(task, name, repair.goal, repair.lane)
            else:
                self._work_queue.forget(task, name)
        is_update = repair and repair.task is Task.UPDATE_QUOTAS
        self._note_update(name, (tenant.name, repair.goal) if tenant and repair and is_update else None)

    def _note_update(self, name: str, wanted: tuple[str, Hashable] | None) -> None:
        """One task serves all of a tenant's namespaces, and stays queued until none of them needs it."""
        if wanted == self._updates.get(name):
            return
        if before := self._updates.pop(name, None):
            self._update_counts[before[0]] -= 1
            if not self._update_counts[before[0]]:
                del self._update_counts[before[0]]
                self._work_queue.forget(Task.UPDATE_QUOTAS, before[0])
        if wanted:
            self._updates[name] = wanted
            self._update_counts[wanted[0]] += 1
            # The goal is new to the queue, so this ends a back-off that another namespace has caused.
            self._work_queue.add(Task.UPDATE_QUOTAS, wanted[0], object(), Lane.BULK)

    def _repair_for(self, tenant: Tenant, namespace: Object) -> _Repair | None:
        """Also records whether the namespace is settled, and whether it is over-isolated."""
        name, goal = name_of(namespace), _goal(tenant, namespace)
        present = self._cache.managed_in(name)
        if is_terminating(namespace):  # only revoke: its RoleBindings keep working until it is gone
            must_revoke = revocations(managed_objects(tenant, name, {}), present)
            return _Repair(Task.PROVISION_NAMESPACE, goal, Lane.URGENT) if must_revoke else None
        policies, is_complete = isolation(tenant, self._cache.traffic_in(name))
        if not is_complete:
            self.past_isolation_limits.add(name)
        repair = _next_repair(tenant, namespace, present, policies)
        quotas = (obj for (resource, _), obj in present.items() if resource is RESOURCE_QUOTAS)
        if repair is None and all(map(_is_enforced, quotas)):
            self._settled[name] = goal
        return repair

    def check_volume(self, name: str) -> None:
        volume = self._cache.volumes.get(name)
        namespace = self._cache.namespaces.get(claimed_in(volume)) if volume else None
        tenant = self._cache.tenant_in(namespace) if namespace else None
        is_known = volume and (namespace is None or (tenant and not tenant.error))
        patch = volume_changes(volume, tenant) if volume and is_known else {}
        pending = self._cache.claims.under(PENDING) if volume and is_unclaimed(volume) else ()
        is_hidden = volume is not None and needs_placeholder(volume, pending, self._cache.tenant_name_for)
        if volume and (patch or is_hidden != has_placeholder(volume)):
            self._work_queue.add(Task.LABEL_VOLUME, name, (str(patch), is_hidden))
        else:
            self._work_queue.forget(Task.LABEL_VOLUME, name)

    def check_access(self, name: str) -> None:
        tenant, present = self._cache.tenants.get(name), self._cache.access_of(name)
        if tenant is None:
            differs, goal = bool(present), None
        else:
            namespaces = {name_of(each): environment_of(each) for each in self._cache.namespaces.under(name)}
            wanted = access_objects(tenant, namespaces)
            differs = not tenant.error and bool(revocations(wanted, present) or changes(wanted, present))
            goal = (tenant.versions, frozenset(namespaces.items()))
        if differs:
            self._work_queue.add(Task.PROVISION_ACCESS, name, goal)
        else:
            self._work_queue.forget(Task.PROVISION_ACCESS, name)


def _goal(tenant: Tenant, namespace: Object) -> Hashable:
    return namespace["metadata"]["uid"], environment_of(namespace), tenant.versions
