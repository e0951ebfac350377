"""Whether Allotment's own processes are alive, according to their heartbeats."""

from collections import Counter
from dataclasses import dataclass
from typing import cast

from django.core.cache import cache
from redis import RedisError

from tenants.runtime import heartbeats
from tenants.runtime.connections import ledger_redis
from tenants.runtime.queue import Lane, backlog

# Cached, because each read waits for a timeout while Redis is unreachable, and every page needs one.
_CACHE_SECONDS = 3


@dataclass(frozen=True)
class Liveness:
    replicas: Counter[str] | None
    """The number of heartbeats of each process, and of `cluster`. None while Redis is unreachable."""
    queued: int = 0

    @property
    def is_enforcement_off(self) -> bool:
        return bool(self.replicas and self.replicas[heartbeats.ENFORCEMENT_OFF])

    @property
    def outage(self) -> str:
        """The text of the outage banner, or empty. Only the first cause is named."""
        if self.replicas is None:
            return "Redis is not answering"
        causes = {
            "worker": "Allotment's worker is not running",
            "cluster": "The cluster is not answering",
            "watcher": "Allotment's watcher is not running",
            "webhook": "Allotment's webhook is not running",
        }
        return next((cause for process, cause in causes.items() if not self.replicas[process]), "")


def _read_heartbeats() -> Liveness:
    try:
        replicas = Counter(each.process for each in heartbeats.alive(ledger_redis()))
        return Liveness(replicas, sum(map(backlog, Lane)))
    except RedisError:
        return Liveness(None)


def liveness() -> Liveness:
    return cast(Liveness, cache.get_or_set("liveness", _read_heartbeats, _CACHE_SECONDS))
