"""When one workload that lacks pods is retried. Once nothing changes any more, the retries end."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

# A controller that is making progress, or has only just failed, needs no help.
GRACE_SECONDS = 2
# The pauses before the second and the third retry, in case the first lost a race with some cache.
_FOLLOW_UPS = (2, 4)
SHORTEST_PAUSE, LONGEST_PAUSE = 1, 30


class Outlook(NamedTuple):
    fits: bool
    """Whether the pod that the template describes would be admitted. The real one may differ in size."""
    room: Mapping[Hashable, int]
    """What is left under each limit."""
    rules: Hashable
    """Changes with anything else that decides the verdict."""


class Schedule:
    def __init__(self, now: float) -> None:
        self._progress: Hashable = None
        self._outlook: Outlook | None = None
        self._left = 0
        self._due = self._retried_at = now - SHORTEST_PAUSE
        self._first_seen = now
        self._has_grown = False
        self._pause = SHORTEST_PAUSE
        self._probe_at: float | None = None

    @property
    def rank(self) -> tuple[int, float]:
        """Sorts first retries before follow-ups, and then whichever has waited longest."""
        return -self._left, self._retried_at

    def observe(self, now: float, outlook: Outlook, progress: Hashable, *, looks_refused: bool) -> None:
        """`progress` changes when the workload does, or gets a pod."""
        before, self._outlook = self._outlook, outlook
        if before:
            self._has_grown |= any(left > before.room.get(key, left) for key, left in outlook.room.items())
        if progress != self._progress:
            self._progress, self._pause, self._has_grown = progress, SHORTEST_PAUSE, False
            self._probe_at = now + GRACE_SECONDS
            if looks_refused:
                self._start(now + GRACE_SECONDS)
            else:
                self._left = 0
        if not outlook.fits:
            self._left, self._probe_at = 0, None
        elif before and (not before.fits or before.rules != outlook.rules):
            self._start(now)
        # Where the controller may be waiting on purpose, more room alone is no reason to think otherwise.
        self._has_grown &= looks_refused

    def missed_events(self) -> None:
        """For a time in which nobody was looking, and any refusal may have come and gone."""
        self._outlook = Outlook(False, {}, None)

    def _start(self, at: float) -> None:
        self._left, self._due = 1 + len(_FOLLOW_UPS), max(at, self._retried_at + SHORTEST_PAUSE)

    def is_due(self, now: float) -> bool:
        if self._left:
            return now >= self._due
        # Admission can change a pod's size, so the template may mislead in either direction.
        pause = self._pause if self._outlook and self._outlook.fits else LONGEST_PAUSE
        return self._has_grown and now >= max(self._retried_at, self._first_seen) + pause

    def retried(self, now: float) -> None:
        self._retried_at, self._has_grown = now, False
        if not self._left:
            self._pause = min(2 * self._pause, LONGEST_PAUSE)
            return
        self._left -= 1
        if self._left:
            self._due = now + _FOLLOW_UPS[-self._left]

    def take_probe(self, now: float) -> bool:
        """True once for a workload that stays short although it fits, since the webhook may be down."""
        is_due = self._probe_at is not None and now >= self._probe_at
        if is_due:
            self._probe_at = None
        return is_due
