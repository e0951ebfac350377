"""When a namespace ends, when its owners are told, and when it may be deleted, as pure functions.

A deletion needs two things that no single wrong clock can bring about. The end must have passed on both
the worker's clock and Redis's, and Allotment must have been up for the whole grace since the notice arrived.
"""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from tenants.spec.expiry import CLOCK_TOLERANCE, Stage, requested_end

LONG_OUTAGE_SECONDS = 120
# Sweeps are two seconds apart. Of a longer gap, the rest was an outage or a jump of the clock.
_LONGEST_TICK = 5
_LONGEST_GRACE = 3 * 86_400
_LONGEST_MARGIN = 600
_LONGEST_LULL = 3600
_RECHECK_SECONDS = 60


class Uptime(NamedTuple):
    """How long Allotment has been working without a long outage."""

    run: str
    seconds: float
    read_at: float


def tick(uptime: Uptime | None, now: float, new_run: str) -> Uptime:
    if uptime is None or abs(now - uptime.read_at) > LONG_OUTAGE_SECONDS:
        return Uptime(new_run, 0, now)
    return Uptime(uptime.run, uptime.seconds + min(max(now - uptime.read_at, 0), _LONGEST_TICK), now)


class Clock(NamedTuple):
    earliest: float
    latest: float
    """The two clocks' readings. An end is set from the later, and compared with the earlier."""
    uptime: Uptime | None
    """None under break glass, and after a long outage that has not ended."""


@dataclass(frozen=True)
class Facts:
    """What the cluster and the database say of a namespace whose environment has `expiresAfter`."""

    terms: str
    """Changes with the Tenant object, the environment or its `expiresAfter`."""
    lifetime: int
    least_grace: float
    """For a namespace that nobody asked for under these terms."""
    annotation: str | None
    version: int
    is_paused: bool = False
    is_sending: bool = False
    """Whether the notice is still queued."""


@dataclass(frozen=True)
class Countdown:
    """What the database remembers. The last four fields are about the notice."""

    terms: str = ""
    end: int = 0
    grace: float = 0
    stage: str = Stage.QUIET
    run: str = ""
    version: int = 0
    counted_from: float = 0


class Step(Enum):
    WAIT = auto()
    NOTIFY = auto()
    DELETE = auto()


class Decision(NamedTuple):
    countdown: Countdown
    step: Step
    check_at: float | None
    """None if only a change can make a difference."""


def usual_grace(lifetime: int) -> float:
    return min(lifetime / 3, _LONGEST_GRACE)


def _lead(grace: float) -> float:
    """A little more than the grace, so that the time of delivery does not move the end."""
    return grace + min(grace / 10, _LONGEST_MARGIN)


def is_extension(known: Countdown, annotation: str | None, now: float) -> bool:
    """Whoever wrote something unreadable, such as "never", wanted to keep the namespace too."""
    if annotation is None:
        return False
    asked = requested_end(annotation, now)
    return asked is None or asked > known.end


def _after_overwrite(known: Countdown, now: float) -> Countdown:
    """The lost value may have been an extension that nobody saw, so a fresh notice must follow.

    It waits a while, or a tool that keeps applying its manifest would cause a mail each time.
    """
    end = math.ceil(now + _lead(known.grace) + min(known.grace, _LONGEST_LULL))
    return Countdown(known.terms, max(end, known.end), known.grace)


def _with_end(known: Countdown, facts: Facts, now: float) -> Countdown:
    """Under the same terms the end only moves later, so an old manifest cannot undo an extension."""
    furthest, usual = now + facts.lifetime, usual_grace(facts.lifetime)
    asked = None if facts.annotation is None else requested_end(facts.annotation, now)
    if known.terms == facts.terms:
        if not is_extension(known, facts.annotation, now):
            return known if asked == known.end else _after_overwrite(known, now)
        end = math.ceil(furthest if asked is None else min(asked, furthest))
        return Countdown(facts.terms, end, usual) if end > known.end else known
    if not known.terms and asked is not None and now < asked <= furthest + CLOCK_TOLERANCE:
        return Countdown(facts.terms, math.ceil(asked), usual)  # admission gave it this end
    grace = max(usual, facts.least_grace)
    return Countdown(facts.terms, math.ceil(max(furthest, now + _lead(grace))), grace)


def _notice_stands(countdown: Countdown, facts: Facts, uptime: Uptime) -> bool:
    is_lost = countdown.stage == Stage.SENDING and not facts.is_sending
    is_restored = facts.version < countdown.version  # only a restored etcd goes back
    return countdown.stage != Stage.QUIET and countdown.run == uptime.run and not (is_lost or is_restored)


def _notify_if_due(quiet: Countdown, facts: Facts, now: float, run: str) -> Decision:
    lead = _lead(quiet.grace)
    if now < quiet.end - lead:
        return Decision(quiet, Step.WAIT, quiet.end - lead)
    end = quiet.end if now + quiet.grace <= quiet.end else math.ceil(now + lead)
    sending = replace(quiet, end=end, stage=Stage.SENDING, run=run, version=facts.version)
    return Decision(sending, Step.NOTIFY, now)


def decide(known: Countdown, facts: Facts, clock: Clock) -> Decision:
    now, uptime = clock.latest, clock.uptime
    countdown = _with_end(known, facts, now)
    quiet = Countdown(countdown.terms, countdown.end, countdown.grace)
    if facts.is_paused:
        return Decision(quiet, Step.WAIT, None)
    if uptime is None:
        return Decision(quiet, Step.WAIT, now + min(quiet.grace, _RECHECK_SECONDS))
    if not _notice_stands(countdown, facts, uptime):
        return _notify_if_due(quiet, facts, now, uptime.run)
    if countdown.stage == Stage.SENDING:
        return Decision(countdown, Step.WAIT, now + _RECHECK_SECONDS)
    if countdown.stage == Stage.DELIVERED:
        end = max(countdown.end, math.ceil(now + countdown.grace))
        countdown = replace(countdown, end=end, stage=Stage.COUNTING, counted_from=uptime.seconds)
    left = max(countdown.end - clock.earliest, countdown.counted_from + countdown.grace - uptime.seconds)
    if left > 0:
        return Decision(countdown, Step.WAIT, max(countdown.end, clock.earliest + left))
    return Decision(replace(countdown, stage=Stage.DELETING), Step.DELETE, now)
