"""Asks for a task again and again, ever more slowly, for as long as its work is undone."""

import time
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from tenants.runtime.queue import Lane, Task, backlog, enqueue

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 15.0
# The rest wait here. There they cost nothing, cannot be queued twice, and a later change can go first.
_MOST_QUEUED = {Lane.URGENT: 100, Lane.ROUTINE: 20, Lane.BULK: 40}
REFILL_SECONDS = 0.1
_LANES = list(Lane)


@dataclass
class _Item:
    goal: Hashable
    lane: Lane
    since: float
    pause: float = _FIRST_PAUSE
    due: float = 0.0


class WorkQueue:
    def __init__(self) -> None:
        self._items: dict[tuple[Task, str], _Item] = {}
        self._lanes: dict[Lane, dict[tuple[Task, str], _Item]] = {lane: {} for lane in Lane}
        self._full_until: dict[Lane, float] = {}

    def add(self, task: Task, subject: str, goal: Hashable, lane: Lane = Lane.URGENT) -> None:
        """A new goal, or a new urgency, is asked for at once."""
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
        """For how many seconds the oldest undone work has been waiting. Safe from any thread."""
        now = time.monotonic()
        return max((now - item.since for item in list(self._items.values())), default=0)

    @property
    def is_holding_back(self) -> bool:
        return bool(self._full_until)

    def send(self) -> None:
        """Takes turns between what has waited longest and the latest change. Raises RedisError."""
        now = time.monotonic()
        for lane in Lane:
            if self._full_until.get(lane, 0) <= now and not self._fill(lane, now):
                return  # each further try would wait for its own timeout

    def _fill(self, lane: Lane, now: float) -> bool:
        self._full_until.pop(lane, None)
        due = [each for each in reversed(self._lanes[lane].items()) if each[1].due <= now]
        room = max(0, _MOST_QUEUED[lane] - backlog(lane)) if due else 0
        if len(due) > room:
            self._full_until[lane] = now + REFILL_SECONDS
        longest = sorted(due, key=lambda each: each[1].due or each[1].since)
        latest = (each for each in due if not each[1].due)
        in_turns = dict(filter(None, chain.from_iterable(zip_longest(longest, latest))))
        for (task, subject), item in islice(in_turns.items(), room):
            if not enqueue(task, subject, lane):
                return False
            item.due, item.pause = now + item.pause, min(2 * item.pause, _LONGEST_PAUSE)
        return True
