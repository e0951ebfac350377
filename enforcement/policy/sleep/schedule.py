"""Whether a namespace should be asleep: a pure function of its window, its override and the time."""

from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from tenants.spec.awake import DAYS, Window, time_zones

ASLEEP, AWAKE = "asleep", "awake"

# A little over a week each way has the start and the end of any window, unless it never closes.
_HORIZON_DAYS = 9


class State(NamedTuple):
    asleep: bool
    until: datetime | None = None
    """None while no change is due."""

    def __str__(self) -> str:
        """As the annotation holds an override."""
        word = ASLEEP if self.asleep else AWAKE
        return f"{word} until {self.until:%Y-%m-%dT%H:%M:%SZ}" if self.until else word


def _readings(day: date, clock: str, zone: ZoneInfo) -> list[datetime]:
    """Both meanings of a local time. They differ if daylight saving skips or repeats it."""
    local = datetime.combine(day, time()) + timedelta(hours=int(clock[:2]), minutes=int(clock[3:]))
    return [local.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)]


@lru_cache(maxsize=1024)
def _periods(
    days: tuple[str, ...], start: str, end: str, zone: str, around: date
) -> list[tuple[datetime, datetime]]:
    """The periods in which the window is open, in order. Those that touch are joined."""
    periods: list[tuple[datetime, datetime]] = []
    for day in (around + timedelta(days=each) for each in range(-_HORIZON_DAYS, _HORIZON_DAYS + 1)):
        if DAYS[day.weekday()] in days:
            opens = min(_readings(day, start, ZoneInfo(zone)))
            closes = max(_readings(day + timedelta(days=end <= start), end, ZoneInfo(zone)))
            if periods and opens <= periods[-1][1]:
                opens = periods.pop()[0]
            periods.append((opens, closes))
    return periods


def _coming(window: Window | None, now: datetime) -> list[tuple[datetime, datetime]]:
    """The periods that have not ended. Empty if the window never closes, or cannot be worked out."""
    if window is None or window.time_zone not in time_zones():
        return []
    today = now.astimezone(UTC).date()
    periods = _periods(tuple(window.days), window.start, window.end, window.time_zone, today)
    return [each for each in periods if each[1] > now] if len(periods) > 1 else []


def _parsed(text: str) -> State | None:
    word, has_end, end = text.partition(" until ")
    try:
        until = datetime.strptime(end, "%Y-%m-%dT%H:%M:%S%z").astimezone(UTC) if has_end else None
    except (ValueError, OverflowError):
        return None
    return State(word == ASLEEP, until) if word in (ASLEEP, AWAKE) else None


def override_at(window: Window | None, text: str, now: datetime) -> State | None:
    """What is left of a person's request, with its end filled in. None once it has no effect.

    Waking lasts until the window next ends, and sleeping until it next starts.
    """
    asked, coming = _parsed(text), _coming(window, now)
    if asked is None or (asked.until and asked.until <= now):
        return None
    if not coming:  # a request with an end was made for a window that is gone
        return asked if asked == State(asleep=True) else None
    edges = [opens if asked.asleep else closes for opens, closes in coming]
    ends = [each for each in (*edges, asked.until) if each and each > now]
    return State(asked.asleep, min(ends, default=None))


def state_at(window: Window | None, override: str, now: datetime) -> State:
    if asked := override_at(window, override, now):
        return asked
    if not (coming := _coming(window, now)):
        return State(asleep=False)
    opens, closes = coming[0]
    return State(False, closes) if opens <= now else State(True, opens)
