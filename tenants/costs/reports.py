"""The watcher's reports of what namespaces held, which wait in a Redis stream for the worker.

A report says when something was held, and not how much was used. The worker can therefore cut it anywhere:
at midnight, at a change of prices, and around any time that it has counted already.
"""

import base64
import json
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from tenants.costs.spans import Span
from tenants.runtime.connections import queue_redis

STREAM = "allotment:metering:reports"
_SWITCH = "allotment:metering:on"
# The stream may share its Redis with the ledger, so a long outage of the database drops the oldest reports.
_MOST_BYTES = 32 * 2**20
_OVERHEAD_BYTES = 100

ASLEEP = "asleep:"
"""Prefixes a resource that a sleeping pod would hold."""


class Place(NamedTuple):
    tenant: str
    tenant_uid: str
    namespace: str
    environment: str
    ancestors: tuple[tuple[str, str], ...] = ()
    """The name and UID of each, from the top."""


class Holding(NamedTuple):
    place: Place
    span: Span
    amounts: dict[str, int]


class Report(NamedTuple):
    observed: Span
    holdings: list[Holding]
    """Only the part of each that lies in `observed` counts."""


def switch(*, on: bool) -> None:
    if is_switched_on() != on:
        queue_redis().set(_SWITCH, int(on))


def is_switched_on() -> bool | None:
    """None until the worker has said whether there are prices."""
    value = queue_redis().get(_SWITCH)
    return None if value is None else value == "1"


def send(report: Report) -> None:
    packed = base64.b64encode(zlib.compress(json.dumps(report).encode()))
    queue_redis().xadd(STREAM, {"report": packed}, maxlen=_MOST_BYTES // (len(packed) + _OVERHEAD_BYTES))


def _place(fields: list[Any]) -> Place:
    place = Place(*fields)
    return place._replace(ancestors=tuple((name, uid) for name, uid in place.ancestors))


def oldest(most: int) -> Iterator[tuple[str, Report]]:
    found: Any = queue_redis().xrange(STREAM, count=most)
    for entry, fields in found:
        observed, holdings = json.loads(zlib.decompress(base64.b64decode(fields["report"])))
        read = [Holding(_place(place), Span(*span), amounts) for place, span, amounts in holdings]
        yield entry, Report(Span(*observed), read)


def forget(entry: str) -> None:
    queue_redis().xdel(STREAM, entry)


def are_waiting() -> bool:
    return bool(queue_redis().xlen(STREAM))
