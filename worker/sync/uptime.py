"""The clock by which namespaces expire. Its uptime is in Redis, so losing Redis counts as a long outage."""

import json
import secrets
import time

from tenants.cluster.client import cluster
from tenants.runtime.connections import queue_redis
from tenants.runtime.heartbeats import webhook_versions
from tenants.runtime.queue import locked
from tenants.spec.expiry import CLOCK_TOLERANCE
from worker.desired.expiry import Clock, Uptime, tick
from worker.install.probe import is_switched_off

UPTIME_KEY = "allotment:uptime"
CLOCKS_DISAGREE = f"a worker's clock and Redis's differ by over {CLOCK_TOLERANCE} s, so no namespace expires"


def read_clock() -> Clock | None:
    """Advances the uptime, so call it only with the database verified. None if a clock is wrong."""
    is_broken, redis = is_switched_off(cluster()), queue_redis()
    with locked("uptime"):
        stored, (seconds, micros) = redis.get(UPTIME_KEY), redis.time()
        theirs = seconds + micros / 1e6
        earliest, latest = sorted((theirs, time.time()))
        if latest - earliest > CLOCK_TOLERANCE:
            return None
        if is_broken:
            redis.delete(UPTIME_KEY)
            return Clock(earliest, latest, None)
        before = Uptime(*json.loads(stored)) if stored else None
        uptime = tick(before, theirs, secrets.token_hex(8))
        if not webhook_versions():  # kubectl cannot extend a namespace now, so this is an outage too
            return Clock(earliest, latest, before if before and before.run == uptime.run else None)
        redis.set(UPTIME_KEY, json.dumps(uptime))
        return Clock(earliest, latest, uptime)
