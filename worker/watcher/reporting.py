"""Schedules the recomputing of each tenant's status, and queues a write when the stored status differs."""

import heapq
import json
import time
from collections.abc import Iterable

from enforcement.cache.tenants import TenantCache
from enforcement.policy.tenant import Tenant
from tenants.labels import Object
from tenants.runtime.queue import Lane, Task
from worker.provision import reports
from worker.provision.status import with_transition_times
from worker.watcher.status import StatusBuilder
from worker.watcher.work_queue import WorkQueue

# Usage and the webhook replicas' progress raise no event, so poll a tenant often just after it changes.
_FAST_POLL_SECONDS = 0.05
_FAST_POLL_FOR_SECONDS = 5
_ROUND_SECONDS = 2
# With more tenants a round takes longer, so that the total cost of polling idle ones stays the same.
_ROUND_SECONDS_PER_TENANT = 0.025
# Limits on one step, so that the main loop soon returns to its events.
_STEP_SECONDS = 0.01
_MAX_PER_STEP = 20
# How long a new generation's "Applying" is left unwritten, in the hope that one write of "InForce" will do.
# When many tenants change at once, each takes longer, and those writes would slow all of them down.
_PATIENCE_SECONDS, _PATIENCE_PER_TENANT, _MOST_PATIENCE = 1, 0.25, 30


def _summary(status: Object) -> object:
    """The parts of a status that a person may be waiting for, unlike usage and progress."""
    conditions = [each["reason"] for each in status.get("conditions", ())]
    return status.get("observedRevision"), status.get("namespaces"), conditions


def _tells_nothing_new(status: Object, stored: Object) -> bool:
    """A stored status of an earlier generation already shows that the new one is not in force."""
    return bool(
        status["conditions"][0]["reason"] == "Applying"
        and status.get("observedGeneration") != stored.get("observedGeneration")
        and status.get("namespaces") == stored.get("namespaces")
    )


class StatusReporter:
    def __init__(self, tenants: TenantCache, builder: StatusBuilder, work_queue: WorkQueue) -> None:
        self._tenants = tenants
        self._builder = builder
        self._work_queue = work_queue
        self._due: dict[str, float] = {}
        self._fast_until: dict[str, float] = {}
        self._unwritten: dict[str, Object] = {}
        self._patient_until: dict[str, float] = {}

    def touch(self, names: Iterable[str]) -> None:
        now = time.monotonic()
        for name in names:
            self._due[name] = min(self._due.get(name, now), now + _FAST_POLL_SECONDS)
            self._fast_until[name] = now + _FAST_POLL_FOR_SECONDS

    def on_status_change(self, tenant: Tenant) -> None:
        wanted = self._unwritten.get(tenant.name)
        if wanted and with_transition_times(wanted, tenant.status) == tenant.status:
            del self._unwritten[tenant.name]
            self._work_queue.forget(Task.WRITE_STATUS, tenant.name)

    def seconds_to_next(self) -> float:
        return max(0, min(self._due.values(), default=float("inf")) - time.monotonic())

    def step(self) -> None:
        started = time.monotonic()
        for name in heapq.nsmallest(_MAX_PER_STEP, self._due, key=self._due.__getitem__):
            now = time.monotonic()
            if self._due[name] > now or now > started + _STEP_SECONDS:
                return
            # Reschedule first, so that a tenant whose report raises does not block the others.
            self._due[name] = now + max(_ROUND_SECONDS, _ROUND_SECONDS_PER_TENANT * len(self._due))
            if self._report(name) and now < self._fast_until[name]:
                self._due[name] = now + _FAST_POLL_SECONDS

    def _report(self, name: str) -> bool:
        """Returns whether the tenant is waiting for something that only polling will reveal."""
        tenant = self._tenants.get(name)
        if tenant is None:
            del self._due[name], self._fast_until[name]
            self._builder.forget(name)
            self._unwritten.pop(name, None)
            self._patient_until.pop(name, None)
            self._work_queue.forget(Task.WRITE_STATUS, name)
            return False
        status = self._builder.status_of(tenant)
        if not self._can_wait(tenant, status):
            self._queue_write(tenant, status)
        return status["conditions"][0]["reason"] == "Applying" and not status["unready"]

    def _can_wait(self, tenant: Tenant, status: Object) -> bool:
        if not _tells_nothing_new(status, tenant.status):
            self._patient_until.pop(tenant.name, None)
            return False
        now, seconds = time.monotonic(), _PATIENCE_SECONDS + _PATIENCE_PER_TENANT * len(self._patient_until)
        return now < self._patient_until.setdefault(tenant.name, now + min(seconds, _MOST_PATIENCE))

    def _queue_write(self, tenant: Tenant, status: Object) -> None:
        name = tenant.name
        # Store it even if it matches the Tenant's again, or a queued task would write the status in between.
        if name in self._unwritten or with_transition_times(status, tenant.status) != tenant.status:
            reports.store_status(name, tenant.uid, status)
        self._unwritten[name] = status
        self.on_status_change(tenant)
        if name in self._unwritten:
            lane = Lane.BULK if _summary(status) == _summary(tenant.status) else Lane.ROUTINE
            self._work_queue.add(Task.WRITE_STATUS, name, json.dumps(status), lane)
