"""Checks the room of the workloads that lack pods, and hands those that are due to the worker."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator

from redis import RedisError

from enforcement.ledger.client import Ledger
from tenants.cluster.client import Cluster
from tenants.cluster.resources import POD_OWNERS
from tenants.labels import is_terminating
from tenants.runtime.queue import Task, enqueue
from worker.provision import retry
from worker.provision.retry import WorkloadName
from worker.watcher.cache import WatcherCache
from worker.watcher.installation import InstallationController
from worker.watcher.lease import Lease
from worker.watcher.retry.room import Candidate, Survey
from worker.watcher.retry.schedule import Schedule
from worker.watcher.retry.workloads import ShortWorkloads

log = logging.getLogger(__name__)

_STEP_SECONDS = 0.25
MOST_PER_STEP = 10
_PROBE_SECONDS = 1
_REST_FACTOR = 10


def in_turns(due: list[tuple[str, WorkloadName]]) -> list[WorkloadName]:
    """Takes each workload with its tenant. No tenant's second comes before another's first."""
    turns: Counter[str] = Counter()

    def turn(each: tuple[str, WorkloadName]) -> int:
        turns[each[0]] += 1
        return turns[each[0]]

    return [name for _, name in sorted(due, key=turn)]


class RetryController:
    """`run` has a thread of its own. While no tenant's workload lacks pods, it sends no request."""

    def __init__(
        self,
        cluster: Cluster,
        cache: WatcherCache,
        ledger: Ledger,
        lease: Lease,
        installation: InstallationController,
    ) -> None:
        self._cache = cache
        self._ledger = ledger
        self._lease = lease
        self._installation = installation
        self._kinds = [ShortWorkloads(cluster, each) for each in POD_OWNERS]
        self._schedules: dict[WorkloadName, Schedule] = {}
        self._has_missed_events = True
        self._next_probe = 0.0

    def run(self, stopped: threading.Event) -> None:
        for each in self._kinds:
            each.start()
        pause, problem = _STEP_SECONDS, ""
        while not stopped.wait(pause):
            started = time.thread_time()
            if not (self._lease.is_held() and self._cache.is_synced()):
                self._has_missed_events = True
                continue
            try:
                self._step(time.monotonic())
                problem = ""
            except RedisError:  # the main loop logs the outage
                self._has_missed_events = True
            except Exception as error:
                if problem != (problem := repr(error)):
                    log.exception("could not check the workloads that lack pods")
            pause = max(_STEP_SECONDS, _REST_FACTOR * (time.thread_time() - started))

    def _candidates(self) -> Iterator[Candidate]:
        for workload in (each for kind in self._kinds for each in kind.all()):
            namespace = self._cache.namespaces.get(workload.name.namespace)
            if namespace and not is_terminating(namespace) and (tenant := self._cache.tenant_in(namespace)):
                yield Candidate(workload, namespace, tenant)

    def _step(self, now: float) -> None:
        has_listed = all(each.synced.is_set() or each.error for each in self._kinds)
        candidates = list(self._candidates())
        names = (each.workload.name for each in candidates)
        self._schedules = {name: self._schedules.get(name) or Schedule(now) for name in names}
        if candidates and has_listed:
            progress = retry.progress()
            self._observe(now, candidates, is_admission_down=progress.is_admission_down)
            self._send(now, candidates, progress)
        self._has_missed_events = not has_listed

    def _observe(self, now: float, candidates: list[Candidate], *, is_admission_down: bool) -> None:
        is_enforcing = not self._installation.is_switched_off
        survey = Survey(self._cache, self._ledger, candidates, is_enforcing=is_enforcing)
        for candidate in candidates:
            workload, outlook = candidate.workload, survey.outlook(candidate)
            schedule = self._schedules[workload.name]
            if self._has_missed_events:
                schedule.missed_events()
            schedule.observe(
                now,
                outlook._replace(fits=False) if is_admission_down else outlook,
                (workload.version, workload.shortfall),
                looks_refused=workload.shortfall.looks_refused,
            )

    def _send(self, now: float, candidates: list[Candidate], progress: retry.Progress) -> None:
        if progress.is_admission_down:
            if now >= self._next_probe:
                self._next_probe = now + _PROBE_SECONDS
                enqueue(Task.RETRY_WORKLOADS)
            return
        schedules = self._schedules
        due = [
            (each.tenant.name, name)
            for each in candidates
            if (name := each.workload.name) not in progress.pending and schedules[name].is_due(now)
        ]
        due.sort(key=lambda each: schedules[each[1]].rank)
        chosen = in_turns(due)[: max(0, MOST_PER_STEP - len(progress.pending))]
        retry.request_retries(chosen)
        for name in chosen:
            schedules[name].retried(now)
        probes = [each.take_probe(now) for each in schedules.values()]
        if chosen or progress.pending or any(probes):
            enqueue(Task.RETRY_WORKLOADS)
