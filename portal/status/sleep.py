"""A namespace's sleep, ready to show."""

from typing import NamedTuple

from django.utils import timezone

from enforcement.policy.sleep.schedule import State, state_at
from tenants.models import Namespace
from tenants.spec.awake import DAYS, Window


class SleepStatus(NamedTuple):
    wanted: State
    """What the clock says. The cluster follows within seconds."""
    hours: str
    """The window in words. Empty if there is none."""


def hours_of(window: Window) -> str:
    days = [day for day in DAYS if day in window.days]
    when = "every day" if len(days) == len(DAYS) else f"on {', '.join(days)}"
    return f"from {window.start} to {window.end} ({window.time_zone}) {when}"


def sleep_status(row: Namespace) -> SleepStatus:
    window = row.tenant.spec.environment(row.environment).awake
    return SleepStatus(state_at(window, row.stay, timezone.now()), hours_of(window) if window else "")
