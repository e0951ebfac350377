"""The watcher's main controller: it turns changes in the cache into tasks for the workers.

An event marks a namespace, tenant or volume as dirty. Each step checks the dirty ones for drift, updates the
tenants' statuses, and sends the tasks that are due.
"""

import queue
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice

from enforcement.ledger.client import Ledger
from enforcement.policy.tenant import Tenant
from tenants.cluster.cache import Cache
from tenants.cluster.ownership import may_clear_managed_fields
from tenants.labels import METADATA_HASH, Object, annotations_of, labels_of, name_of, tenant_of
from tenants.runtime.queue import Lane, Task, backlog, enqueue
from worker.desired.traffic import Traffic
from worker.watcher.cache import UNCLAIMED, WatcherCache, namespace_of, tenant_name_of
from worker.watcher.copies import CopiesController
from worker.watcher.drift import DriftDetector
from worker.watcher.ledger.controller import LedgerController
from worker.watcher.reporting import StatusReporter
from worker.watcher.status import StatusBuilder
from worker.watcher.work_queue import WorkQueue

_BUSY_SECONDS, _IDLE_SECONDS = 0.05, 0.25
_EXPIRY_SECONDS = 1
_TASKS_PER_STEP = 10
# An owner is waiting for a new namespace, so its status, mirror and copies wait this long for its access.
_OPENING_SECONDS = 0.15
# The resync fixes metadata that admission missed: on endpoints while it was down, or in a race with a change.
_RESYNC_SECONDS = 300


def _only_usage_changed(old: Object | None, new: Object | None) -> bool:
    """Whether a ResourceQuota changed only in `status.used`, as it does for every pod. That is not drift."""
    if not (old and new and "used" in old.get("status", ()) and "used" in new.get("status", ())):
        return False
    before, after = (
        (each["spec"], labels_of(each), each["status"].get("hard"), may_clear_managed_fields(each))
        for each in (old, new)
    )
    return before == after


class Controller:
    """Listeners run on the reflectors' threads and only queue events. The main thread does all the work."""

    def __init__(self, cache: WatcherCache, ledger_controller: LedgerController, ledger: Ledger) -> None:
        self._cache = cache
        self._ledger_controller = ledger_controller
        self.work_queue = WorkQueue()
        self._drift = DriftDetector(cache, self.work_queue)
        self._copies = CopiesController(cache, self.work_queue)
        builder = StatusBuilder(cache, self._drift, self._copies, self.work_queue, ledger_controller, ledger)
        self._reporter = StatusReporter(cache.tenants, builder, self.work_queue)
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._dirty_namespaces: set[str] = set()
        self._dirty_access: set[str] = set()
        self._dirty_volumes: set[str] = set()
        self._to_mirror: dict[tuple[Task, str], None] = {}
        """An ordered set of the tasks that copy a tenant's cluster state to the database."""
        self._to_resync: list[str] = []
        self._next_expiry = 0.0
        self._opening_until = 0.0
        self._next_resync = time.monotonic() + _RESYNC_SECONDS
        self._expired_up_to = time.time()

        cache.tenants.listeners.append(lambda old, new: self._events.put(partial(self._on_tenant, old, new)))
        self._listen([cache.namespaces], self._on_namespace)
        cache.namespaces.listeners.insert(0, self._on_creation)
        self._listen([cache.volumes], lambda obj: self._dirty_volumes.add(name_of(obj)))
        self._listen([cache.claims], self._on_claim)
        self._listen(cache.managed.values(), lambda obj: self._dirty_namespaces.add(namespace_of(obj)))
        self._listen(cache.access.values(), lambda obj: self._dirty_access.add(tenant_name_of(obj)))
        for each in cache.traffic:
            each.listeners.append(self._on_traffic)

    def _listen(self, caches: Iterable[Cache[Object]], handle: Callable[[Object], None]) -> None:
        def listener(old: Object | None, new: Object | None) -> None:
            for obj in () if _only_usage_changed(old, new) else filter(None, (old, new)):
                self._events.put(partial(handle, obj))

        for each in caches:
            each.listeners.append(listener)

    def _on_creation(self, old: Object | None, _: Object | None) -> None:
        """Leaves a gap after each pause, so that a stream of new namespaces starves nothing."""
        if old is None and (now := time.monotonic()) > self._opening_until + _OPENING_SECONDS:
            self._opening_until = now + _OPENING_SECONDS

    def _on_claim(self, _: Object) -> None:
        self._dirty_volumes.update(map(name_of, self._cache.volumes.under(UNCLAIMED)))

    def _on_traffic(self, old: Traffic | None, new: Traffic | None) -> None:
        if old != new and (either := new or old):
            self._events.put(partial(self._dirty_namespaces.add, either.namespace))

    def _on_tenant(self, old: Tenant | None, new: Tenant | None) -> None:
        either = new or old
        assert either is not None
        before, after = (each and (each.versions, each.revision, each.error) for each in (old, new))
        if before == after:
            self._to_mirror[Task.MIRROR_STATUS, either.name] = None
            self._reporter.on_status_change(either)
        else:
            self._to_mirror[Task.MIRROR, either.name] = None
            self._mark_tenant_dirty(either.name)

    def _mark_tenant_dirty(self, tenant: str) -> None:
        self._dirty_access.add(tenant)
        self._dirty_namespaces.update(map(name_of, self._cache.namespaces.under(tenant)))

    def _check_expired_exceptions(self) -> None:
        """The end of a rule exception changes the desired objects, but raises no event."""
        since, self._expired_up_to = self._expired_up_to, time.time()
        for tenant in self._cache.tenants.all():
            exceptions = (each for spec in tenant.spec.lineage for each in spec.exceptions)
            if any(since <= each.end <= self._expired_up_to for each in exceptions):
                self._mark_tenant_dirty(tenant.name)

    def _resync_metadata(self) -> None:
        """Queues a few namespaces at a time, and only while the bulk queue is empty."""
        if not self._to_resync and time.monotonic() >= self._next_resync:
            self._next_resync = time.monotonic() + _RESYNC_SECONDS
            everywhere = self._cache.namespaces.all()
            self._to_resync = [name_of(each) for each in everywhere if METADATA_HASH in annotations_of(each)]
        if self._to_resync and not backlog(Lane.BULK):
            for name in self._to_resync[-_TASKS_PER_STEP:]:
                enqueue(Task.SYNC_METADATA, name, Lane.BULK)
            del self._to_resync[-_TASKS_PER_STEP:]

    def _on_namespace(self, namespace: Object) -> None:
        self._dirty_namespaces.add(name_of(namespace))
        self._dirty_access.add(tenant_name_of(namespace))
        if tenant := tenant_of(namespace):  # the label's value may be empty
            self._to_mirror[Task.MIRROR, tenant] = None

    def process_events(self, *, leading: bool) -> None:
        """Waits briefly for events, and handles them. A standby does so too, to be ready to lead."""
        timeout = _IDLE_SECONDS
        if leading:
            is_busy = self._to_mirror or self.work_queue.is_throttled or self._copies.is_busy
            can_report = self._ledger_controller.can_report
            to_report = self._reporter.seconds_to_next() if can_report else _BUSY_SECONDS
            timeout = min(_BUSY_SECONDS if is_busy else timeout, to_report)
            timeout = max(timeout, self._opening_until - time.monotonic())
        with suppress(queue.Empty):
            self._events.get(timeout=timeout)()
            for _ in range(self._events.qsize()):
                self._events.get_nowait()()

    def _check_dirty(self) -> set[str]:
        """Returns the tenants whose status may have changed."""
        touched = set(self._dirty_access)
        for name in self._dirty_namespaces:
            namespace = self._cache.namespaces.get(name)
            if self._drift.check_namespace(name) and namespace:
                touched.add(tenant_name_of(namespace))
            self._copies.check_namespace(name)
        for name in self._dirty_access:
            self._drift.check_access(name)
        while self._dirty_volumes:
            self._drift.check_volume(self._dirty_volumes.pop())
        self._dirty_namespaces.clear()
        self._dirty_access.clear()
        return touched

    def step(self) -> None:
        """Only the leader calls this. Raises RedisError."""
        now = time.monotonic()
        if now >= self._next_expiry:
            self._next_expiry = now + _EXPIRY_SECONDS
            self._check_expired_exceptions()
        self._reporter.touch(self._check_dirty())
        self._reporter.touch(self._copies.step())
        if now < self._opening_until:
            self.work_queue.send([Lane.URGENT])
            return
        if self._ledger_controller.can_report:
            self._reporter.step()
        self.work_queue.send()
        self._resync_metadata()
        for task, name in list(islice(reversed(self._to_mirror), _TASKS_PER_STEP)):
            if not enqueue(task, name, Lane.ROUTINE):
                break
            del self._to_mirror[task, name]
