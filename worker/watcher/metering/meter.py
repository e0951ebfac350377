"""Keeps a running total for each namespace, and notes for how long each total stood."""

import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from enforcement.quota.pods import stops_counting_at
from tenants.costs import spans
from tenants.costs.reports import Holding, Place, Report
from tenants.costs.spans import SECOND, Span
from tenants.labels import Object
from tenants.spec.quota_keys import PODS
from worker.watcher.lease import DURATION_SECONDS
from worker.watcher.metering.held import METERED, held_by

# A process that was paused for longer, or whose clock jumped, cannot vouch for the time in between.
_LONGEST_TICK = DURATION_SECONDS * SECOND


class _Share(NamedTuple):
    """All that is kept of an object."""

    namespace: str
    amounts: tuple[tuple[str, int], ...]


# The replicas of a workload share one tuple.
_shared = lru_cache(maxsize=1024)(_Share)


@dataclass(slots=True)
class _Total:
    place: Place | None
    """None outside tenants. Such a namespace is followed too, because it can be adopted."""
    since: int
    amounts: dict[str, int] = field(default_factory=dict)


class Meter:
    """Serves one ledger session. Any thread may call it."""

    def __init__(self, place_of: Callable[[str], Place | None], clock: Callable[[], int] = spans.now) -> None:
        self._place_of = place_of
        self._clock = clock
        self._lock = threading.Lock()
        self._shares: dict[str, dict[str, _Share]] = {kind: {} for kind in METERED}
        self._unlisted = set(METERED)
        self._grace_ends: dict[str, float] = {}
        self._totals: dict[str, _Total] = {}
        self._observed: Span | None = None
        self._holdings: list[Holding] = []

    @property
    def size(self) -> int:
        return len(self._totals)

    def listing(self, kind: str, objects: Iterator[Object]) -> Iterator[Object]:
        """Passes the objects on. Nothing counts as observed until the list has ended."""
        self._unlisted.add(kind)
        gone = set(self._shares[kind].copy())
        for obj in objects:
            gone.discard(obj["metadata"]["uid"])
            self.see(kind, obj)
            yield obj
        with self._lock:
            for uid in gone:
                self._replace(kind, uid, None)
        self._unlisted.discard(kind)

    def see(self, kind: str, obj: Object, *, deleted: bool = False) -> None:
        uid, namespace = obj["metadata"]["uid"], sys.intern(obj["metadata"]["namespace"])
        amounts = {} if deleted else held_by(kind, obj, self._clock() / SECOND)
        with self._lock:
            self._replace(kind, uid, _shared(namespace, tuple(amounts.items())) if amounts else None)
            if kind == PODS and amounts and (end := stops_counting_at(obj)):
                self._grace_ends[uid] = end

    def move(self, namespace: str) -> None:
        """Call this when the namespace's tenant, ancestors or environment may have changed."""
        with self._lock:
            if (total := self._totals.get(namespace)) and total.place != (place := self._place_of(namespace)):
                self._note(total, self._clock())
                total.place = place

    def tick(self, *, is_watching: bool, every: int) -> Report | None:
        """Vouches for the time since the last tick. Reports after `every` ms, and when observation ends."""
        with self._lock:
            now, observed = self._clock(), self._observed
            # A pod on a lost node stops counting with no event to mark it.
            for uid in [uid for uid, end in self._grace_ends.items() if end * SECOND < now]:
                self._replace(PODS, uid, None)
            is_watching &= not self._unlisted
            if observed and is_watching and 0 <= now - observed.end <= _LONGEST_TICK:
                observed = self._observed = Span(observed.start, now)
                if observed.length < every:
                    return None
            elif not (observed or is_watching):
                return None
            for total in self._totals.values():
                self._note(total, now)
            holdings, self._holdings = self._holdings, []
            self._observed = Span(now, now) if is_watching else None
            return Report(observed, holdings) if observed and observed.length else None

    def _note(self, total: _Total, now: int) -> None:
        if self._observed and total.place and total.amounts and now > total.since:
            self._holdings.append(Holding(total.place, Span(total.since, now), total.amounts.copy()))
        total.since = now

    def _replace(self, kind: str, uid: str, new: _Share | None) -> None:
        self._grace_ends.pop(uid, None)
        old = self._shares[kind].pop(uid, None)
        if new:
            self._shares[kind][uid] = new
        if old == new or not (either := old or new):
            return
        now, namespace = self._clock(), either.namespace
        if not (total := self._totals.get(namespace)):
            total = self._totals[namespace] = _Total(self._place_of(namespace), now)
        self._note(total, now)
        for share, sign in ((old, -1), (new, 1)):
            for key, amount in share.amounts if share else ():
                if left := total.amounts.pop(key, 0) + sign * amount:
                    total.amounts[key] = left
        if not total.amounts:
            del self._totals[namespace]
