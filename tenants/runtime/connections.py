"""Redis clients that give up quickly, so that an outage is an error and never a hang."""

from functools import cache

from redis import ReadOnlyError, Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tenants.config import config

TIMEOUT_SECONDS = 1.0


def connect(url: str, timeout: float = TIMEOUT_SECONDS) -> Redis:
    return Redis.from_url(
        url,
        decode_responses=True,
        protocol=2,
        socket_timeout=timeout,
        socket_connect_timeout=timeout,
        retry=Retry(NoBackoff(), retries=0),
        # Closes the connection. After a failover, a new one leads to the new primary.
        retry_on_error=[ReadOnlyError],
    )


@cache
def queue_redis() -> Redis:
    """The server that holds tasks, locks and the watcher's reports."""
    return connect(config().redis_url)


@cache
def ledger_redis(timeout: float = TIMEOUT_SECONDS) -> Redis:
    """The server that holds the ledger and the heartbeats."""
    return connect(config().ledger_url or config().redis_url, timeout)
