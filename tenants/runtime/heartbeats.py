"""Each process's heartbeat, in Redis. A webhook replica also reports the newest Tenant that it has read."""

import json
from dataclasses import dataclass

from redis import Redis

from tenants.runtime.connections import ledger_redis

KEY = "allotment:heartbeats"
# The watcher sends this heartbeat during break glass, since the portal cannot read the cluster.
ENFORCEMENT_OFF = "enforcement-off"
# A webhook process sends this one too, while it refuses writes because it cannot renew the ledger's Lease.
WITHOUT_LEASE = "webhook-without-lease"
INTERVAL_SECONDS = 2
SILENCE_SECONDS = 6


@dataclass(frozen=True)
class Heartbeat:
    process: str
    instance: str
    tenants_version: int


def beat(process: str, instance: str, tenants_version: int = 0) -> None:
    redis = ledger_redis()
    # Redis's clock, so that the processes' clocks need not agree.
    now, _ = redis.time()
    redis.hset(KEY, f"{process}/{instance}", json.dumps([now, tenants_version]))


def withdraw(process: str, instance: str) -> None:
    ledger_redis().hdel(KEY, f"{process}/{instance}")


def alive(redis: Redis) -> list[Heartbeat]:
    now, _ = redis.time()
    found = []
    for field, value in redis.hgetall(KEY).items():
        at, tenants_version = json.loads(value)
        if now - at > SILENCE_SECONDS:
            redis.hdel(KEY, field)
        else:
            process, _, instance = str(field).partition("/")
            found.append(Heartbeat(process, instance, tenants_version))
    return found


def webhook_versions() -> list[int]:
    """For each live replica, the newest resourceVersion of a Tenant that it enforces."""
    return [each.tenants_version for each in alive(ledger_redis()) if each.process == "webhook"]
