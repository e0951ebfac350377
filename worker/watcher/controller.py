"""The loop that looks again at whatever an event touched, and at everything now and then."""

import queue
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice

from enforcement.ledger.client import Ledger
from enforcement.policy.tenant import Tenant
from tenants.labels import METADATA_HASH, Object, annotations_of, labels_of, name_of
from tenants.runtime.queue import Lane, Task, backlog, enqueue
from worker.desired.traffic import Traffic
from worker.watcher.cache import KEPT, WatcherCache, namespace_of, tenant_name_of
from worker.watcher.drift import Drift
from worker.watcher.ledger.controller import LedgerController
from worker.watcher.reporting import Reporting
from worker.watcher.status import StatusMaker
from worker.watcher.work_queue import WorkQueue

_BUSY_SECONDS, _IDLE_SECONDS = 0.05, 0.25
_EXPIRY_SECONDS = 1
_TASKS_PER_STEP = 10
# For the objects that admission missed: endpoints while it was down, and writes that raced a change.
_RESYNC_SECONDS = 300


def _only_usage_changed(old: Object | None, new: Object | None) -> bool:
    """Each pod changes its namespace's native quotas, and that can be no drift."""
    if not (old and new and "used" in old.get("status", ()) and "used" in new.get("status", ())):
        return False
    before, after = ((each["spec"], labels_of(each), each["status"].get("hard")) for each in (old, new))
    return before == after


class Controller:
    """Listeners only queue notes. All else happens in `step`, on one thread."""

    def __init__(self, cache: WatcherCache, ledger_controller: LedgerController, ledger: Ledger) -> None:
        self._cache = cache
        self._ledger_controller = ledger_controller
        self._work_queue = WorkQueue()
        self._drift = Drift(cache, self._work_queue)
        maker = StatusMaker(cache, self._drift, self._work_queue, ledger_controller, ledger)
        self._reporting = Reporting(cache.tenants, maker, self._work_queue)
        self._events: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._namespaces: set[str] = set()
        self._access: set[str] = set()
        self._volumes: set[str] = set()
        self._mirrors: dict[tuple[Task, str], None] = {}
        self._to_resync: list[str] = []
        self._next_expiry = 0.0
        self._next_resync = time.monotonic() + _RESYNC_SECONDS
        self._expired_up_to = time.time()

        cache.tenants.listeners.append(lambda old, new: self._events.put(partial(self._on_tenant, old, new)))
        self._listen(cache.namespaces.listeners, self._on_namespace)
        self._listen(cache.volumes.listeners, lambda obj: self._volumes.add(name_of(obj)))
        self._listen(
            cache.claims.listeners,
            lambda _: self._volumes.update(map(name_of, cache.volumes.under(KEPT))),
        )
        for informer in cache.managed.values():
            self._listen(informer.listeners, lambda obj: self._namespaces.add(namespace_of(obj)))
        for followed in cache.traffic:
            followed.listeners.append(self._on_traffic)
        for informer in cache.access.values():
            self._listen(informer.listeners, lambda obj: self._access.add(tenant_name_of(obj)))

    def lag(self) -> float:
        return self._work_queue.lag()

    def _listen(
        self, listeners: list[Callable[[Object | None, Object | None], None]], note: Callable[[Object], None]
    ) -> None:
        def listener(old: Object | None, new: Object | None) -> None:
            for obj in () if _only_usage_changed(old, new) else filter(None, (old, new)):
                self._events.put(partial(note, obj))

        listeners.append(listener)

    def _on_traffic(self, old: Traffic | None, new: Traffic | None) -> None:
        if old != new and (either := new or old):
            self._events.put(partial(self._namespaces.add, either.namespace))

    def _on_tenant(self, old: Tenant | None, new: Tenant | None) -> None:
        either = new or old
        assert either is not None
        before, after = (each and (each.uid, each.generation, each.revision) for each in (old, new))
        if before == after:
            self._mirrors[Task.MIRROR_STATUS, either.name] = None
            self._reporting.note_status(either)
        else:
            self._mirrors[Task.MIRROR, either.name] = None
            self._look_again_at(either.name)

    def _look_again_at(self, tenant: str) -> None:
        self._access.add(tenant)
        self._namespaces.update(map(name_of, self._cache.namespaces.under(tenant)))

    def _note_expired_exceptions(self) -> None:
        since, self._expired_up_to = self._expired_up_to, time.time()
        for tenant in self._cache.tenants.all():
            if any(since <= each.end <= self._expired_up_to for each in tenant.spec.exceptions):
                self._look_again_at(tenant.name)

    def _resync_metadata(self) -> None:
        """A few at a time, and only while the workers have nothing else in that lane."""
        if not self._to_resync and time.monotonic() >= self._next_resync:
            self._next_resync = time.monotonic() + _RESYNC_SECONDS
            everywhere = self._cache.namespaces.all()
            self._to_resync = [name_of(each) for each in everywhere if METADATA_HASH in annotations_of(each)]
        if self._to_resync and not backlog(Lane.BULK):
            for name in self._to_resync[-_TASKS_PER_STEP:]:
                enqueue(Task.SYNC_METADATA, name, Lane.BULK)
            del self._to_resync[-_TASKS_PER_STEP:]

    def _on_namespace(self, namespace: Object) -> None:
        self._namespaces.add(name_of(namespace))
        self._access.add(tenant_name_of(namespace))
        self._mirrors[Task.MIRROR, tenant_name_of(namespace)] = None

    def process_events(self, *, leading: bool) -> None:
        """Waits briefly for an event. A standby takes notes too, and so is ready to lead."""
        patience = _IDLE_SECONDS
        if leading:
            is_busy = self._mirrors or self._work_queue.is_holding_back
            to_report = (
                self._reporting.seconds_to_next() if self._ledger_controller.is_informed else _BUSY_SECONDS
            )
            patience = min(_BUSY_SECONDS if is_busy else patience, to_report)
        with suppress(queue.Empty):
            self._events.get(timeout=patience)()
            for _ in range(self._events.qsize()):
                self._events.get_nowait()()

    def _check_noted(self) -> set[str]:
        """Returns the tenants whose status may have changed."""
        touched = set(self._access)
        for name in self._namespaces:
            namespace = self._cache.namespaces.get(name)
            if self._drift.check_namespace(name) and namespace:
                touched.add(tenant_name_of(namespace))
        for name in self._access:
            self._drift.check_access(name)
        while self._volumes:
            self._drift.check_volume(self._volumes.pop())
        self._namespaces.clear()
        self._access.clear()
        return touched

    def step(self) -> None:
        now = time.monotonic()
        if now >= self._next_expiry:
            self._next_expiry = now + _EXPIRY_SECONDS
            self._note_expired_exceptions()
        self._reporting.touch(self._check_noted())
        if self._ledger_controller.is_informed:
            self._reporting.step()
        self._work_queue.send()
        self._resync_metadata()
        for task, name in list(islice(reversed(self._mirrors), _TASKS_PER_STEP)):
            if not enqueue(task, name, Lane.ROUTINE):
                break
            del self._mirrors[task, name]
