"""Batches: during a burst of like pods far from any limit, one reservation has room for the next several.

The process admits those pods from memory. A moment later it replaces the batch with their own reservations.
"""

import secrets
import time
from collections.abc import Hashable, Iterable

from enforcement.quota.limits import Limit
from enforcement.quota.usage import Usage

SMALLEST, LARGEST = 4, 64
# A batch is small beside each limit, and beside the room that is left, so what it holds is seldom missed.
PARTS_OF_LIMIT, PARTS_OF_ROOM = 16, 4
# No pod is admitted from a batch later than this, even if Redis has stopped answering.
LIFETIME_SECONDS = 1
# The last tag of a batch's scope class, and the start of its name. No name in Kubernetes has a capital.
_TAG = "Batch"
_GAP_SECONDS, _BACK_OFF_SECONDS = 0.2, 1
_MOST_REMEMBERED = 1000


def new_batch_name() -> str:
    return f"{_TAG}-{secrets.token_hex(8)}"


def is_batch(name_or_scope_class: str) -> bool:
    return _TAG in name_or_scope_class


def size_for(each: Usage, limits: Iterable[Limit]) -> int:
    """Zero if a batch would be too small to help."""
    sizes = (limit.hard // amount // PARTS_OF_LIMIT for limit in limits if (amount := limit.amount_in(each)))
    size = min((LARGEST, *sizes))
    return size if size >= SMALLEST else 0


def batch_usage(each: Usage, size: int) -> Usage:
    return Usage(f"{each.scope_class},{_TAG}", {name: size * amount for name, amount in each.amounts.items()})


class Bursts:
    """Says when a batch is worth asking for. It has no lock, since a race costs only a needless call."""

    def __init__(self) -> None:
        self._seen_at: dict[Hashable, float] = {}
        self._asked_at: dict[Hashable, float] = {}

    def continues(self, key: Hashable) -> bool:
        """Notes a pod, and returns whether one like it came just before."""
        if len(self._seen_at) > _MOST_REMEMBERED:
            self._seen_at, self._asked_at = {}, {}
        now, before = time.monotonic(), self._seen_at.get(key)
        self._seen_at[key] = now
        return before is not None and now - before < _GAP_SECONDS

    def may_ask(self, key: Hashable) -> bool:
        """After a yes, says no until `granted`, or for a while."""
        now, before = time.monotonic(), self._asked_at.get(key)
        if before is not None and now - before < _BACK_OFF_SECONDS:
            return False
        self._asked_at[key] = now
        return True

    def granted(self, key: Hashable) -> None:
        self._asked_at.pop(key, None)
