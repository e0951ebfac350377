"""The work that is still to do. Each item is sent to Celery, and resent with backoff until it is forgotten.

Workers report nothing back: the controller forgets an item once the cache shows that the work is done.
"""

import time
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from tenants.runtime.queue import Lane, Task, backlog, enqueue

_MIN_BACKOFF, _MAX_BACKOFF = 1.0, 15.0
# Items beyond these limits wait in memory, where they cannot be queued twice and a later change can overtake.
_MAX_QUEUED = {Lane.URGENT: 100, Lane.ROUTINE: 20, Lane.BULK: 40}
REFILL_SECONDS = 0.1
_LANES = list(Lane)


@dataclass
class _Item:
    goal: Hashable
    lane: Lane
    since: float
    backoff: float = _MIN_BACKOFF
    due: float = 0.0


class WorkQueue:
    def __init__(self) -> None:
        self._items: dict[tuple[Task, str], _Item] = {}
        self._lanes: dict[Lane, dict[tuple[Task, str], _Item]] = {lane: {} for lane in Lane}
        self._full_until: dict[Lane, float] = {}

    def add(self, task: Task, subject: str, goal: Hashable, lane: Lane = Lane.URGENT) -> None:
        """`goal` identifies the desired state. A new goal, or a more urgent queue, resets the backoff."""
        item = self._items.get((task, subject))
        if item is None or item.goal != goal or _LANES.index(lane) < _LANES.index(item.lane):
            self.forget(task, subject)
            fresh = _Item(goal, lane, item.since if item else time.monotonic())
            self._items[task, subject] = self._lanes[lane][task, subject] = fresh

    def forget(self, task: Task, subject: str) -> None:
        if item := self._items.pop((task, subject), None):
            del self._lanes[item.lane][task, subject]

    def is_pending(self, task: Task, subject: str) -> bool:
        return (task, subject) in self._items

    def lag(self) -> float:
        """The age in seconds of the oldest item. Safe to call from any thread."""
        now = time.monotonic()
        return max((now - item.since for item in list(self._items.values())), default=0)

    @property
    def is_throttled(self) -> bool:
        return bool(self._full_until)

    def send(self, lanes: Iterable[Lane] = Lane) -> None:
        """Sends the due items, alternating between the oldest and the newest. Raises RedisError."""
        now = time.monotonic()
        for lane in lanes:
            if self._full_until.get(lane, 0) <= now and not self._fill(lane, now):
                return  # Redis is unreachable, and each further try would wait for a timeout

    def _fill(self, lane: Lane, now: float) -> bool:
        self._full_until.pop(lane, None)
        due = [each for each in reversed(self._lanes[lane].items()) if each[1].due <= now]
        room = max(0, _MAX_QUEUED[lane] - backlog(lane)) if due else 0
        if len(due) > room:
            self._full_until[lane] = now + REFILL_SECONDS
        longest = sorted(due, key=lambda each: each[1].due or each[1].since)
        latest = (each for each in due if not each[1].due)
        alternating = dict(filter(None, chain.from_iterable(zip_longest(longest, latest))))
        for (task, subject), item in islice(alternating.items(), room):
            if not enqueue(task, subject, lane):
                return False
            item.due, item.backoff = now + item.backoff, min(2 * item.backoff, _MAX_BACKOFF)
        return True
