"""Compares the picture with what is wanted, and asks the worker only for what differs."""

from collections.abc import Hashable
from typing import NamedTuple

from enforcement.policy.namespaces.metadata import metadata_changes
from enforcement.policy.tenant import Tenant
from tenants.cluster.resources import NETWORK_POLICIES, RESOURCE_QUOTAS
from tenants.labels import CORDONED, METADATA_HASH, Object, annotations_of, is_terminating, name_of
from tenants.runtime.queue import Lane, Task
from worker.desired.access import access_objects
from worker.desired.changes import changes, revocations
from worker.desired.isolation import ISOLATION, isolation
from worker.desired.metadata import claimed_in, fingerprint, object_metadata, volume_changes
from worker.desired.objects import Inventory, managed_objects
from worker.desired.volumes import has_placeholder, is_kept, needs_placeholder
from worker.watcher.cache import WAITING, WatcherCache, tenant_name_of
from worker.watcher.work_queue import WorkQueue


def _is_enforced(quota: Object) -> bool:
    """The API server enforces a ResourceQuota's status, which its controller copies from the spec."""
    return bool((quota.get("status") or {}).get("hard") == quota["spec"].get("hard"))


class _Step(NamedTuple):
    task: Task
    goal: Hashable
    lane: Lane = Lane.BULK


def _next_step(
    tenant: Tenant, namespace: Object, present: Inventory, policies: dict[str, Object]
) -> _Step | None:
    name, goal = name_of(namespace), (_goal(tenant, namespace), hash(str(policies)))
    wanted, metadata = managed_objects(tenant, name, policies), metadata_changes(tenant, namespace)
    kinds = {each.resource for each in changes(wanted, present)}
    is_new = not present and (metadata or kinds)
    if is_new or revocations(wanted, present) or CORDONED in metadata.get("labels", ()):
        return _Step(Task.PROVISION_NAMESPACE, goal, Lane.URGENT)
    # An owner is waiting for a port to open, or for a policy of their own to close one.
    if kinds == {NETWORK_POLICIES} and (NETWORK_POLICIES, ISOLATION) in present:
        return _Step(Task.PROVISION_NAMESPACE, goal, Lane.ROUTINE)
    if metadata or kinds - {RESOURCE_QUOTAS}:
        return _Step(Task.PROVISION_NAMESPACE, goal)
    if kinds:
        return _Step(Task.PROVISION_QUOTAS, goal)
    # Only now, since the namespace's labels are what sends new objects to the webhook.
    digest = fingerprint(object_metadata(tenant.spec, name))
    return (
        None if annotations_of(namespace).get(METADATA_HASH) == digest else _Step(Task.SYNC_METADATA, digest)
    )


class Drift:
    def __init__(self, cache: WatcherCache, work_queue: WorkQueue) -> None:
        self._cache = cache
        self._work_queue = work_queue
        self._settled: dict[str, tuple[str, str, int]] = {}
        self.over_isolated: set[str] = set()
        """Namespaces with more network policies or published Services than the default can follow."""

    def is_settled(self, tenant: Tenant, namespace: Object) -> bool:
        return is_terminating(namespace) or self._settled.get(name_of(namespace)) == _goal(tenant, namespace)

    def check_namespace(self, name: str) -> bool:
        """True when the tenant's status has something new to say of it."""
        before = self._settled.pop(name, None), name in self.over_isolated
        self.over_isolated.discard(name)
        self._check_namespace(name)
        for volume in self._cache.volumes.under(name):
            self.check_volume(name_of(volume))
        return (self._settled.get(name), name in self.over_isolated) != before

    def _check_namespace(self, name: str) -> None:
        namespace = self._cache.namespaces.get(name)
        tenant = self._cache.tenants.get(tenant_name_of(namespace)) if namespace else None
        step = None
        if namespace and tenant and not (is_terminating(namespace) or tenant.error):
            present = self._cache.managed_in(name)
            policies, is_complete = isolation(tenant, self._cache.traffic_in(name))
            if not is_complete:
                self.over_isolated.add(name)
            step = _next_step(tenant, namespace, present, policies)
            quotas = (obj for (resource, _), obj in present.items() if resource is RESOURCE_QUOTAS)
            if step is None and all(map(_is_enforced, quotas)):
                self._settled[name] = _goal(tenant, namespace)
        elif namespace and tenant and not tenant.error:  # its bindings outlast its other objects
            is_due = revocations(managed_objects(tenant, name, {}), self._cache.managed_in(name))
            step = _Step(Task.PROVISION_NAMESPACE, _goal(tenant, namespace), Lane.URGENT) if is_due else None
        for task in (Task.PROVISION_NAMESPACE, Task.PROVISION_QUOTAS, Task.SYNC_METADATA):
            if step and step.task is task:
                self._work_queue.add(task, name, step.goal, step.lane)
            else:
                self._work_queue.forget(task, name)

    def check_volume(self, name: str) -> None:
        volume = self._cache.volumes.get(name)
        namespace = self._cache.namespaces.get(claimed_in(volume)) if volume else None
        user = self._cache.tenants.get(tenant_name_of(namespace)) if namespace else None
        is_known = volume and (namespace is None or (user and not user.error))
        patch = volume_changes(volume, user) if volume and is_known else {}
        waiting = self._cache.claims.under(WAITING) if volume and is_kept(volume) else ()
        is_hidden = volume is not None and needs_placeholder(volume, waiting, self._cache.tenant_name_for)
        if volume and (patch or is_hidden != has_placeholder(volume)):
            self._work_queue.add(Task.LABEL_VOLUME, name, (str(patch), is_hidden))
        else:
            self._work_queue.forget(Task.LABEL_VOLUME, name)

    def check_access(self, name: str) -> None:
        tenant, present = self._cache.tenants.get(name), self._cache.access_of(name)
        if tenant is None:
            differs, goal = bool(present), None
        else:
            namespaces = frozenset(map(name_of, self._cache.namespaces.under(name)))
            wanted = access_objects(tenant, namespaces)
            differs = not tenant.error and bool(revocations(wanted, present) or changes(wanted, present))
            goal = (tenant.uid, tenant.generation, namespaces)
        if differs:
            self._work_queue.add(Task.PROVISION_ACCESS, name, goal)
        else:
            self._work_queue.forget(Task.PROVISION_ACCESS, name)


def _goal(tenant: Tenant, namespace: Object) -> tuple[str, str, int]:
    return namespace["metadata"]["uid"], tenant.uid, tenant.generation
