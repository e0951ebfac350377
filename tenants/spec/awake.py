"""The hours in which an environment's namespaces are awake."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Literal, get_args
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field

from tenants.spec.base import InvalidField, SpecModel, on_save

Day = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
DAYS: tuple[Day, ...] = get_args(Day)

_MIDNIGHT = "24:00"


@cache
def time_zones() -> frozenset[str]:
    """Without the alias for the machine's own zone, which would differ from one process to the next."""
    return frozenset(available_timezones() - {"localtime"})


def _time_of_day(text: str) -> str:
    if text != _MIDNIGHT and not re.fullmatch("([01][0-9]|2[0-3]):[0-5][0-9]", text):
        raise ValueError("must be a time of day, such as 07:00 or 20:30")
    return text


def _check_time_zone(name: str) -> None:
    if name not in time_zones():
        raise ValueError("must be the name of a time zone, such as Europe/Berlin or UTC")


TimeOfDay = Annotated[str, AfterValidator(_time_of_day)]


class Window(SpecModel):
    days: list[Day] = Field(list(DAYS), max_length=len(DAYS))
    """The days on which the window starts."""
    start: TimeOfDay = Field("00:00", alias="from")
    """When the namespaces wake, such as "07:00"."""
    end: TimeOfDay = Field(_MIDNIGHT, alias="to")
    """When they fall asleep. A time before `from` is on the next day."""
    time_zone: Annotated[str, on_save(_check_time_zone)] = "UTC"
    """The time zone of the days and the times, such as Europe/Berlin."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        if not self.days:
            yield InvalidField(("days",), self.days, "must have at least one day")
        if self.start == _MIDNIGHT:
            yield InvalidField(("from",), self.start, "must be before 24:00; a day starts at 00:00")
        elif self.start == self.end:
            yield InvalidField(("to",), self.end, "must differ from `from`; a whole day is 00:00 to 24:00")
