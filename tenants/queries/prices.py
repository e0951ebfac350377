"""Which prices applied when, and which time was observed."""

from bisect import bisect_right
from collections.abc import Iterator
from uuid import NAMESPACE_OID, UUID, uuid5

from django.db.models import Max

from tenants.costs import spans
from tenants.costs.spans import SECOND, Span, millis, moment
from tenants.models import ClosedMonth, Observation, PriceList


class Prices:
    """All the price lists, read once."""

    def __init__(self) -> None:
        self.lists = list(PriceList.objects.all())
        self.starts = [millis(each.start) for each in self.lists]
        self.currency = self.lists[0].currency if self.lists else ""

    @property
    def revision(self) -> UUID:
        written = [(each.start, each.currency, sorted(each.hourly.items())) for each in self.lists]
        return uuid5(NAMESPACE_OID, repr(written))

    def at(self, when: int) -> PriceList | None:
        index = bisect_right(self.starts, when)
        return self.lists[index - 1] if index else None

    def during(self, span: Span) -> Iterator[tuple[Span, dict[str, str]]]:
        for part in span.cut(self.starts):
            if found := self.at(part.start):
                yield part, found.hourly


def observations(span: Span) -> list[Span]:
    rows = Observation.objects.filter(end__gt=moment(span.start), start__lt=moment(span.end))
    return [Span(millis(each.start), millis(each.end)).within(span) for each in rows]


def observed_until() -> int:
    end = Observation.objects.aggregate(end=Max("end"))["end"]
    return millis(end) if end else 0


def closed_until() -> int:
    last = ClosedMonth.objects.values_list("month", flat=True).last()
    return spans.span_of(last).end if last else 0


def present() -> int:
    """Now, as a whole second after which no usage is stored, even if the watcher's clock is ahead."""
    return max(spans.now() // SECOND * SECOND, spans.next_second(observed_until()))
