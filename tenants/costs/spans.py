"""Spans of time in whole milliseconds since the epoch, and the UTC months and days that hold them."""

import re
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

SECOND, MINUTE, HOUR, DAY = 1000, 60_000, 3_600_000, 86_400_000
_EPOCH = datetime.fromtimestamp(0, UTC)


def millis(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def moment(at: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=at)


def now() -> int:
    return time.time_ns() // 1_000_000


def next_second(at: int) -> int:
    return -(-at // SECOND) * SECOND


def rfc3339(at: datetime) -> str:
    return f"{at:%Y-%m-%dT%H:%M:%SZ}"


class Span(NamedTuple):
    start: int
    end: int
    """Exclusive."""

    @property
    def length(self) -> int:
        return max(0, self.end - self.start)

    def within(self, other: "Span") -> "Span":
        return Span(max(self.start, other.start), min(self.end, other.end))

    def without(self, others: Iterable["Span"]) -> Iterator["Span"]:
        start = self.start
        for other in sorted(others):
            if (before := Span(start, min(other.start, self.end))).length:
                yield before
            start = max(start, other.end)
        if start < self.end:
            yield Span(start, self.end)

    def cut(self, moments: Iterable[int]) -> list["Span"]:
        inside = sorted({each for each in moments if self.start < each < self.end})
        return [Span(*pair) for pair in pairwise([self.start, *inside, self.end])] if self.length else []

    def midnights(self) -> range:
        """From the one that begins its first day."""
        return range(self.start // DAY * DAY, self.end, DAY)


def month_of(at: int) -> date:
    return moment(at).date().replace(day=1)


def span_of(month: date) -> Span:
    following = (month + timedelta(days=31)).replace(day=1)
    start, end = (millis(datetime(each.year, each.month, 1, tzinfo=UTC)) for each in (month, following))
    return Span(start, end)


def parse_month(text: str) -> date | None:
    return date.fromisoformat(f"{text}-01") if re.fullmatch(r"2[0-9]{3}-(0[1-9]|1[0-2])", text) else None
