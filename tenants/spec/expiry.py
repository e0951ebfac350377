"""The terms of expiry: `expiresAfter`, the values of the annotation, and the stages of a notice."""

import re
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Annotated

from pydantic import AfterValidator

from tenants.labels import EXPIRES
from tenants.spec.errors import echo

_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_DURATION = re.compile("".join(f"(?:([0-9]{{1,9}}){unit})?" for unit in _UNITS))
_SHORTEST, _LONGEST = 10, 365 * _UNITS["d"]
# The clock of whoever computed a time may differ from ours by this much.
CLOCK_TOLERANCE = 60


class Stage(StrEnum):
    """How far a namespace's notice has come."""

    QUIET = auto()
    SENDING = auto()
    DELIVERED = auto()
    COUNTING = auto()
    DELETING = auto()


def seconds_in(duration: str) -> int:
    """Zero if the text is not a duration."""
    found = _DURATION.fullmatch(duration)
    counts = found.groups() if found else ()
    return sum(int(count or 0) * unit for count, unit in zip(counts, _UNITS.values(), strict=False))


def _check_lifetime(text: str) -> str:
    if not _SHORTEST <= seconds_in(text) <= _LONGEST:
        raise ValueError("must be a duration from 10s to 365d, such as 72h, 14d or 1h30m")
    return text


Lifetime = Annotated[str, AfterValidator(_check_lifetime)]


def as_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def requested_end(text: str, now: float) -> float | None:
    """Reads an RFC 3339 time, or a duration from now. None if the text is neither."""
    if seconds := seconds_in(text):
        return now + seconds
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else None


def why_not_an_end(text: str, expires_after: str, now: float) -> str:
    """Why people may not ask for this end. Empty if they may."""
    end, latest = requested_end(text, now), now + seconds_in(expires_after)
    if end is None:
        example = f"a duration such as {expires_after}, or a time such as {as_time(latest)}"
        return f"the annotation {EXPIRES} must be {example}, and {echo(text)} is neither"
    if end > latest + CLOCK_TOLERANCE:
        return f"the annotation {EXPIRES} may be at most {expires_after} from now, and {echo(text)} is later"
    return ""
