"""Tells waiting web threads, through Redis, that an operation has ended. The outcome is in the database.

A signal is a short-lived stream, so any number of threads can read it, even if they start to wait late.
"""

import time
from contextlib import suppress
from uuid import UUID

from redis import RedisError

from tenants.runtime.connections import TIMEOUT_SECONDS, queue_redis

_KEY = "allotment:finished:{}"
_KEPT_SECONDS = 30


def signal_completion(operation_id: UUID) -> None:
    key = _KEY.format(operation_id)
    with suppress(RedisError):  # a thread that gets no signal reads the database at its timeout
        steps = queue_redis().pipeline()
        steps.xadd(key, {"finished": 1})
        steps.expire(key, _KEPT_SECONDS)
        steps.execute()


def wait_for_completion(operation_ids: list[UUID], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for key in map(_KEY.format, operation_ids):
        # Each read blocks for less than the socket's timeout, which would take the silence for an outage.
        while (block := int(min(deadline - time.monotonic(), TIMEOUT_SECONDS / 2) * 1000)) > 0:
            if queue_redis().xread({key: 0}, block=block):
                break
