"""Decides when to work out each tenant's status again, and has it written where it differs."""

import heapq
import json
import time
from collections.abc import Iterable

from enforcement.cache.tenants import TenantCache
from enforcement.policy.tenant import Tenant
from tenants.labels import Object
from tenants.runtime.queue import Lane, Task
from worker.provision import reports
from worker.provision.status import timed
from worker.watcher.status import StatusMaker
from worker.watcher.work_queue import WorkQueue

# No event tells of the webhooks' progress or of usage, so a tenant that just changed is polled closely.
_CLOSE_SECONDS = 0.05
_CLOSE_FOR_SECONDS = 5
_ROUND_SECONDS = 2
# With more tenants a round takes longer, so that the cost of watching idle ones stays the same.
_ROUND_SECONDS_PER_TENANT = 0.025
# Then events get their turn again.
_STEP_SECONDS = 0.01
_MOST_PER_STEP = 20


def _gist(status: Object) -> object:
    """What someone may be waiting for, as against usage and progress."""
    conditions = [each["reason"] for each in status.get("conditions", ())]
    return status.get("observedRevision"), status.get("namespaces"), conditions


class Reporting:
    def __init__(self, tenants: TenantCache, maker: StatusMaker, work_queue: WorkQueue) -> None:
        self._tenants = tenants
        self._maker = maker
        self._work_queue = work_queue
        self._due: dict[str, float] = {}
        self._close_until: dict[str, float] = {}
        self._unwritten: dict[str, Object] = {}

    def touch(self, names: Iterable[str]) -> None:
        now = time.monotonic()
        for name in names:
            self._due[name] = min(self._due.get(name, now), now + _CLOSE_SECONDS)
            self._close_until[name] = now + _CLOSE_FOR_SECONDS

    def note_status(self, tenant: Tenant) -> None:
        wanted = self._unwritten.get(tenant.name)
        if wanted and timed(wanted, tenant.status) == tenant.status:
            del self._unwritten[tenant.name]
            self._work_queue.forget(Task.WRITE_STATUS, tenant.name)

    def seconds_to_next(self) -> float:
        return max(0, min(self._due.values(), default=float("inf")) - time.monotonic())

    def step(self) -> None:
        started = time.monotonic()
        for name in heapq.nsmallest(_MOST_PER_STEP, self._due, key=self._due.__getitem__):
            now = time.monotonic()
            if self._due[name] > now or now > started + _STEP_SECONDS:
                return
            # First, so that a failure waits for the next round too.
            self._due[name] = now + max(_ROUND_SECONDS, _ROUND_SECONDS_PER_TENANT * len(self._due))
            if self._report(name) and now < self._close_until[name]:
                self._due[name] = now + _CLOSE_SECONDS

    def _report(self, name: str) -> bool:
        """True while the tenant waits for something that no event will tell of."""
        tenant = self._tenants.get(name)
        if tenant is None:
            del self._due[name], self._close_until[name]
            self._maker.forget(name)
            self._unwritten.pop(name, None)
            self._work_queue.forget(Task.WRITE_STATUS, name)
            return False
        status = self._maker.status_of(tenant)
        # Also when it is back to what is stored: a task may be on its way with the one in between.
        if name in self._unwritten or timed(status, tenant.status) != tenant.status:
            reports.leave_status(name, tenant.uid, status)
        self._unwritten[name] = status
        self.note_status(tenant)
        if name in self._unwritten:
            lane = Lane.BULK if _gist(status) == _gist(tenant.status) else Lane.ROUTINE
            self._work_queue.add(Task.WRITE_STATUS, name, json.dumps(status), lane)
        return status["conditions"][0]["reason"] == "Applying" and not status["unready"]
