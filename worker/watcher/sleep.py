"""Queues a pass for each namespace whose sleep differs from what the clock says.

Nothing here is a tick that could be missed: a new leader checks every namespace, and finds the same work.
"""

import time
from datetime import UTC, datetime
from typing import NamedTuple

from enforcement.policy.tenant import Tenant
from tenants.cluster.cache import Cache
from tenants.cluster.client import Cluster
from tenants.cluster.reflector import version_of
from tenants.cluster.resources import JOBS, PODS
from tenants.labels import ASLEEP, Object, is_terminating, name_of
from tenants.runtime.queue import Lane, Task, enqueue
from worker.desired.sleep import desired_sleep
from worker.install.waking import is_skipped
from worker.watcher.cache import WatcherCache, namespace_of
from worker.watcher.work_queue import WorkQueue


class _Marked(NamedTuple):
    """A gated pod, or a skipped Job."""

    namespace: str
    uid: str


def _marked(obj: Object) -> _Marked:
    return _Marked(namespace_of(obj), obj["metadata"]["uid"])


def _if_skipped(job: Object) -> _Marked:
    return _marked(job) if is_skipped(job) else _Marked("", "")


class SleepController:
    """Listeners run on the reflectors' threads, and only add to sets. The main thread calls `step`."""

    def __init__(self, cluster: Cluster, cache: WatcherCache, work_queue: WorkQueue) -> None:
        def by_namespace(each: _Marked) -> list[str]:
            return [each.namespace]

        self._cache = cache
        self._pods = Cache(cluster, PODS, _marked, by_namespace, metadata_only=True, labelSelector=ASLEEP)
        self._jobs = Cache(cluster, JOBS, _if_skipped, by_namespace, labelSelector=ASLEEP)
        self._work_queue = work_queue
        self._follow_ups = WorkQueue()
        """Passes that wait for pods. They are apart, because their age is not a lag of the worker's."""
        self._dirty: set[str] = set()
        self._pods_changed: set[str] = set()
        self._due: dict[str, float] = {}
        self._checked_at = 0
        self._was_enforcing = True
        cache.tenants.listeners.append(self._on_tenant)
        cache.namespaces.listeners.append(
            lambda old, new: self._dirty.update(map(name_of, filter(None, (old, new))))
        )
        self._jobs.listeners.append(lambda *change: self._dirty.update(_namespaces(*change)))
        self._pods.listeners.append(lambda *change: self._pods_changed.update(_namespaces(*change)))

    def start(self) -> None:
        self._pods.start()
        self._jobs.start()

    def _on_tenant(self, old: Tenant | None, new: Tenant | None) -> None:
        if new and not (old and old.spec is new.spec):
            self._dirty.update([name_of(each) for each in self._cache.namespaces.under(new.name)])

    def step(self, *, is_enforcing: bool) -> None:
        """Only the leader calls this. Raises RedisError."""
        now = int(time.time())
        if now < self._checked_at or is_enforcing != self._was_enforcing:  # the clock was put back
            self._dirty.update(self._due)
        elif now > self._checked_at:
            self._dirty.update([name for name, due in self._due.items() if due <= now])
        self._checked_at, self._was_enforcing = now, is_enforcing
        for _ in range(len(self._pods_changed)):
            self._check(self._pods_changed.pop(), pods_changed=True)
        for _ in range(len(self._dirty)):
            self._check(self._dirty.pop())
        self._follow_ups.send()

    def _check(self, name: str, *, pods_changed: bool = False) -> None:
        namespace = self._cache.namespaces.get(name)
        tenant = self._cache.tenant_in(namespace) if namespace else None
        marked = self._jobs.under(name)
        patch, lane, awaited = {}, Lane.ROUTINE, None
        self._due.pop(name, None)
        if namespace is None:  # it has been released
            marked += self._pods.under(name)
        elif tenant and not tenant.error and not is_terminating(namespace):
            desired = desired_sleep(tenant, namespace, datetime.now(UTC), is_enforcing=self._was_enforcing)
            patch, record = desired.changes(namespace), desired.record
            if desired.until or desired.override:
                self._due[name] = desired.until.timestamp() if desired.until else float("inf")
            if not desired.asleep:
                marked += self._pods.under(name)
            # Nobody waits for the evening's sleep, or for the end of a hold.
            if not desired.override if desired.asleep else not (patch or marked):
                lane = Lane.BULK
            if not record.settled if desired.asleep else record.removed:
                awaited = (record.text, frozenset(self._pods.under(name)))
            elif record.removed and pods_changed:  # a workload may be gone, and its room free
                enqueue(Task.SYNC_SLEEP, name, Lane.BULK)
        if patch or marked:
            version = version_of(namespace) if namespace else 0
            self._work_queue.add(Task.SYNC_SLEEP, name, (version, frozenset(marked)), lane)
        else:
            self._work_queue.forget(Task.SYNC_SLEEP, name)
        if awaited and not (patch or marked):
            self._follow_ups.add(Task.SYNC_SLEEP, name, awaited, lane)
        else:
            self._follow_ups.forget(Task.SYNC_SLEEP, name)


def _namespaces(old: _Marked | None, new: _Marked | None) -> list[str]:
    return [each.namespace for each in (old, new) if old != new and each and each.namespace]
