"""Decides when a namespace's copies and objects need a pass, and keeps what the last pass reported.

There is one watch for each namespace that holds sources, and one for each kind of object in use. Nothing may
watch Secrets everywhere, so every namespace also gets a pass in turn.
"""

import queue
import time
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from enforcement.policy.tenant import Tenant
from tenants.cluster.cache import Cache, OptionalCache
from tenants.cluster.resources import SECRETS, SERVICE_ACCOUNTS, Resource
from tenants.labels import COPIED, Object, annotations_of, is_terminating, labels_of, name_of, tenant_of
from tenants.manifests.copies import may_copy_from
from tenants.runtime.queue import Lane, Task
from tenants.spec.copies import Copy
from tenants.spec.status import CopyProblem
from worker.desired.copies import COPIER_BINDING, COPYABLE, entries_in, goal_of
from worker.provision.copies import reports
from worker.provision.copies.reports import Problem, Report
from worker.watcher.cache import WatcherCache
from worker.watcher.work_queue import WorkQueue

_POLL_SECONDS = 0.1
# A namespace's turn comes at most this often, and one namespace at a time.
_RESYNC_SECONDS, _RESYNC_GAP_SECONDS = 10, 0.5
# Keeps a fight with another controller over an object slow.
_REPAIR_GAP_SECONDS = 1
_PROVISIONING_SECONDS = 2
_MOST_TRIES = 3
_MOST_PROMPT = 20
_MOST_PROBLEMS = 50


class _Watch(NamedTuple):
    """Of the sources in one namespace, or else of what we keep in all of them."""

    resource: Resource
    namespace: str = ""
    selector: tuple[str, str] = ("labelSelector", "")


class _Seen(NamedTuple):
    namespace: str
    name: str
    version: Hashable


_DEFAULT_ACCOUNTS = _Watch(SERVICE_ACCOUNTS, selector=("fieldSelector", "metadata.name=default"))


def _seen(obj: Object) -> _Seen:
    """Keeps none of the metadata, since an annotation can repeat a Secret's data. Ignores a new status."""
    metadata = obj["metadata"]
    version = metadata["resourceVersion"]
    if "generation" in metadata:
        version = hash((metadata["generation"], str(labels_of(obj)), str(annotations_of(obj))))
    return _Seen(metadata["namespace"], metadata["name"], (metadata["uid"], version))


@dataclass
class _State:
    tenant: str
    goal: str = ""
    copies: list[Copy] = field(default_factory=list)
    report: Report | None = None
    is_settled: bool = False
    """Whether a pass has had its say on this goal, although it may have met problems."""
    since: float = field(default_factory=time.monotonic)
    passed: float = 0.0
    tries: int = 0


@dataclass
class _Request:
    lane: Lane
    not_before: float = 0.0
    asked: float | None = None
    """By Redis' clock. Only a pass that started later has seen what this request is about."""


class CopiesController:
    def __init__(self, cache: WatcherCache, work_queue: WorkQueue) -> None:
        self._cache, self._work_queue = cache, work_queue
        self._states: dict[str, _State] = {}
        """In the order of their last passes."""
        self._requests: dict[str, _Request] = {}
        self._watches: dict[_Watch, Cache[_Seen]] = {}
        self._followers: dict[tuple[str, str, str], list[str]] = {}
        """The namespaces that have a copy of each source, by the source's kind, namespace and name."""
        self._owners: dict[str, str | None] = {}
        self._events: queue.SimpleQueue[tuple[_Watch, _Seen]] = queue.SimpleQueue()
        self._are_watches_stale = False
        self._next_poll = self._next_resync = 0.0

    @property
    def is_busy(self) -> bool:
        return bool(self._requests)

    def is_settled(self, namespace: str) -> bool:
        return namespace not in self._states or self._states[namespace].is_settled

    def problems(self, namespaces: Iterable[str]) -> list[CopyProblem]:
        places: dict[Problem, list[str]] = {}
        for name in namespaces:
            state = self._states.get(name)
            for problem in state.report.problems if state and state.report and state.is_settled else ():
                places.setdefault(problem, []).append(name)
        return [
            CopyProblem(kind=each.kind, name=each.name, problem=each.message, namespaces=places[each])
            for each in sorted(places)[:_MOST_PROBLEMS]
        ]

    def _owner_of(self, name: str) -> str | None:
        namespace = self._cache.namespaces.get(name)
        return tenant_of(namespace) if namespace else None

    def check_namespace(self, name: str) -> None:
        if name in self._owners and self._owners[name] != self._owner_of(name):
            self._are_watches_stale = True
            for follower, state in self._states.items():
                if any(each.source == name for each in state.copies):
                    self._request(follower)
        namespace = self._cache.namespaces.get(name)
        tenant = self._cache.tenant_in(namespace) if namespace and not is_terminating(namespace) else None
        if not (namespace and tenant and not tenant.error and self._track(tenant, namespace)):
            self._are_watches_stale |= self._states.pop(name, None) is not None
            self._finish(name)

    def _track(self, tenant: Tenant, namespace: Object) -> bool:
        """False for a namespace that has no entries, and nothing left to prune."""
        name, entries = name_of(namespace), entries_in(tenant, namespace)
        if not entries and not any(key.startswith(COPIER_BINDING) for _, key in self._cache.managed_in(name)):
            return False
        state = self._states.setdefault(name, _State(tenant.name))
        if state.goal != (goal := goal_of(tenant, namespace, entries)):
            state.tenant, state.goal, state.is_settled = tenant.name, goal, False
            state.copies = [each for each in entries if isinstance(each, Copy)]
            self._are_watches_stale = True
            self._request(name)
        return True

    def _request(self, name: str, lane: Lane = Lane.ROUTINE, not_before: float = 0) -> None:
        # Many at once are bulk work, which must not hold up publishing and statuses.
        self._requests[name] = _Request(Lane.BULK if len(self._requests) > _MOST_PROMPT else lane, not_before)
        self._states[name].tries = 0

    def _finish(self, name: str) -> None:
        self._requests.pop(name, None)
        self._work_queue.forget(Task.SYNC_COPIES, name)

    def _update_watches(self) -> None:
        wanted: set[_Watch] = set()
        self._followers, self._owners = {}, {}
        for name, state in self._states.items():
            for copy in state.copies:
                if copy.source not in self._owners:
                    self._owners[copy.source] = self._owner_of(copy.source)
                if may_copy_from(state.tenant, copy.source, self._owners[copy.source]):
                    self._followers.setdefault((copy.kind, copy.source, copy.name), []).append(name)
                if copy.image_pull_secret:
                    wanted.add(_DEFAULT_ACCOUNTS)
        kinds = {each for state in self._states.values() if state.report for each in state.report.resources}
        wanted |= {_Watch(each, selector=("labelSelector", COPIED)) for each in kinds - {SECRETS}}
        wanted |= {_Watch(COPYABLE[kind], source) for kind, source, _ in self._followers}
        for watch in self._watches.keys() - wanted:
            self._watches.pop(watch).stop()
        for watch in wanted - self._watches.keys():
            self._watches[watch] = self._start(watch)

    def _start(self, watch: _Watch) -> Cache[_Seen]:
        def listener(old: _Seen | None, new: _Seen | None) -> None:
            if old != new and (either := new or old):
                self._events.put((watch, either))

        options: dict[str, Any] = {
            "namespace": watch.namespace,
            "metadata_only": True,
            **dict([watch.selector]),
        }
        cache = OptionalCache(self._cache.namespaces.cluster, watch.resource, _seen, **options)
        cache.listeners.append(listener)
        cache.start()
        return cache

    def _handle_events(self) -> None:
        for watch, seen in {self._events.get_nowait() for _ in range(self._events.qsize())}:
            if watch.namespace:
                for name in self._followers.get((watch.resource.kind, seen.namespace, seen.name), ()):
                    self._request(name)
            elif state := self._states.get(seen.namespace):
                waiting = self._requests.get(seen.namespace)
                not_before = waiting.not_before if waiting else state.passed + _REPAIR_GAP_SECONDS
                self._request(seen.namespace, not_before=not_before)

    def _resync(self, now: float) -> None:
        if now >= self._next_resync and len(self._requests) <= _MOST_PROMPT:
            self._next_resync = now + _RESYNC_GAP_SECONDS
            name = next((each for each in self._states if each not in self._requests), None)
            if name and now >= self._states[name].passed + _RESYNC_SECONDS:
                self._request(name, Lane.BULK)
                self._states[name].tries = _MOST_TRIES - 1

    def _send(self, now: float) -> None:
        clock = None
        for name, request in self._requests.items():
            # Provisioning makes the first pass in a new namespace itself, once its limits are in place.
            is_new = now < self._states[name].since + _PROVISIONING_SECONDS
            is_held = is_new and self._work_queue.is_pending(Task.PROVISION_NAMESPACE, name)
            if request.asked is None and now >= request.not_before and not is_held:
                request.asked = clock = clock or reports.now()
                self._work_queue.add(Task.SYNC_COPIES, name, clock, request.lane)

    def _collect(self, now: float) -> set[str]:
        touched = set()
        for name, report in reports.read(list(self._requests)).items():
            state, asked, last = self._states[name], self._requests[name].asked, self._states[name].report
            is_answer = asked is not None and report.started >= asked
            if report.goal != state.goal or (report == last and state.is_settled):
                continue
            state.tries += report != last
            is_final = not report.may_pass or state.tries >= _MOST_TRIES
            if is_final and not (state.is_settled and last and last.problems == report.problems):
                touched.add(state.tenant)
            self._are_watches_stale |= last is None or last.resources != report.resources
            state.report, state.is_settled = report, state.is_settled or is_final
            if is_answer and is_final:
                self._finish(name)
                state.passed = now
                self._states[name] = self._states.pop(name)
        return touched

    def step(self) -> set[str]:
        """Returns the tenants whose status may have changed. Raises RedisError."""
        now = time.monotonic()
        if self._are_watches_stale:
            self._are_watches_stale = False
            self._update_watches()
        self._handle_events()
        self._resync(now)
        self._send(now)
        if not self._requests or now < self._next_poll:
            return set()
        # A poll costs in proportion to the requests, and nobody waits for one of thousands.
        self._next_poll = now + _POLL_SECONDS * (len(self._requests) // 200)
        return self._collect(now)
