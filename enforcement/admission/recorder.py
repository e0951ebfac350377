"""Sends refusals and warnings from the webhook to the worker's refusal log, through a Redis stream.

A request only adds to a buffer. Entries are dropped when Redis is unreachable or the buffer is full.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import msgspec
from redis import Redis, RedisError

from enforcement.admission.namespaces.handler import as_requested
from enforcement.admission.request import Request
from enforcement.policy.templates import stable_name
from enforcement.policy.violation import Violation
from tenants.spec.quota_keys import NAMESPACES

STREAM = "allotment:refusals"
_STREAM_LENGTH = 10_000
_MOST_WAITING = 1000
_MOST_PER_REQUEST = 20
_LONGEST_TEXT = 1000
_FLUSH_SECONDS = 0.5


class Occurrence(NamedTuple):
    """The key under which repeats of one refusal are counted together."""

    tenant: str
    namespace: str
    who: str
    resource: str
    name: str
    rule: str
    mode: str
    key: str


class Entry(NamedTuple):
    occurrence: Occurrence
    message: str
    times: int
    at: float


def _who(request: Request) -> str:
    """The caller, or the person on whose behalf the worker creates a namespace."""
    if request.resource == NAMESPACES and request.obj is not None and request.old is None:
        return as_requested(request, request.obj)[0].username
    return request.caller.username


def _text(value: str) -> str:
    return value[:_LONGEST_TEXT].replace("\0", "")


class RefusalRecorder:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._waiting: dict[Occurrence, Entry] = {}
        self._lock = threading.Lock()

    def record(self, request: Request, tenant: str, violations: Sequence[Violation]) -> None:
        name = stable_name((request.obj or request.old or {}).get("metadata", {}))
        place = (tenant, request.namespace, _who(request), request.resource, name)
        with self._lock:
            for each in violations[:_MOST_PER_REQUEST]:
                occurrence = Occurrence._make(map(_text, (*place, each.rule, each.mode, each.key)))
                earlier = self._waiting.get(occurrence)
                if earlier or len(self._waiting) < _MOST_WAITING:
                    times = earlier.times + 1 if earlier else 1
                    self._waiting[occurrence] = Entry(occurrence, _text(each.message), times, time.time())

    def flush(self) -> None:
        with self._lock:
            entries, self._waiting = self._waiting.values(), {}
        pipeline = self._redis.pipeline(transaction=False)
        for entry in entries:
            pipeline.xadd(STREAM, {"entry": msgspec.json.encode(entry)}, maxlen=_STREAM_LENGTH)
        with suppress(RedisError):
            pipeline.execute()

    def run(self) -> None:
        while True:
            time.sleep(_FLUSH_SECONDS)
            self.flush()


@contextmanager
def taken(redis: Redis, most: int) -> Iterator[list[Entry]]:
    """Yields the oldest entries, and deletes them from the stream unless the block raises."""
    found: Any = redis.xrange(STREAM, count=most)
    yield [msgspec.json.decode(fields["entry"], type=Entry) for _, fields in found]
    if found:
        redis.xdel(STREAM, *(entry_id for entry_id, _ in found))
