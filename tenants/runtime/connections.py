"""Redis clients that give up quickly, so that an outage is an error and never a hang."""

import re
import threading
from contextlib import suppress
from functools import cache
from typing import Any

from redis import ReadOnlyError, Redis, RedisError
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.exceptions import NoScriptError
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError, Sentinel, SentinelConnectionPool

from tenants.config import config
from tenants.sentinel import SentinelUrl, is_sentinel, parse_sentinel

TIMEOUT_SECONDS = 1.0
_FOLLOW_SECONDS = 0.5
_CLIENT_REPR = re.compile(r"<redis\.client\.Redis\(.*?\)> - ")


class _Sentinel(Sentinel):
    def discover_master(self, service_name: str) -> Any:
        try:
            return super().discover_master(service_name)
        except MasterNotFoundError as error:
            # The message lists every option of every client, and would reach the tenants' statuses.
            raise MasterNotFoundError(_CLIENT_REPR.sub("", str(error))) from None


class _Script(Script):
    """Skips the client's layers for retries and telemetry. We use neither, and each pod pays for them."""

    registered_client: Redis

    def __call__(self, keys: Any = None, args: Any = None, client: Any = None) -> Any:
        if not (keys or client):
            pool = self.registered_client.connection_pool
            connection: Any = pool.get_connection()
            try:
                connection.send_command("EVALSHA", self.sha, 0, *args or ())
                return connection.read_response()
            except NoScriptError:
                pass  # the library loads it
            except ReadOnlyError:
                connection.disconnect()
                raise
            finally:
                pool.release(connection)
        return super().__call__(keys, args, client)


class _Redis(Redis):
    def register_script(self, script: Any) -> Any:
        return _Script(self, script)


def sentinel_options(url: SentinelUrl) -> dict[str, Any]:
    """How to connect to the Sentinels themselves."""
    timeouts = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
    return {"protocol": 2, "ssl": bool(url.tls), **timeouts, **url.tls, **url.sentinel_credentials}


def connect(url: str, timeout: float = TIMEOUT_SECONDS) -> Redis:
    options: dict[str, Any] = {
        "decode_responses": True,
        "protocol": 2,
        "socket_timeout": timeout,
        "socket_connect_timeout": timeout,
        "retry": Retry(NoBackoff(), retries=0),
        # Closes the connection. After a failover, a new one leads to the new primary.
        "retry_on_error": [ReadOnlyError],
    }
    if not is_sentinel(url):
        return _Redis.from_url(url, **options)
    parts = parse_sentinel(url)
    sentinel = _Sentinel(parts.sentinels, sentinel_kwargs=sentinel_options(parts))
    options |= {"db": parts.database, "ssl": bool(parts.tls), **parts.tls, **parts.credentials}
    primary: Redis = sentinel.master_for(parts.service, _Redis, **options)
    return primary


def follow_sentinels(redis: Redis, stopped: threading.Event) -> None:
    """Moves the client off a former primary that still answers. Without Sentinels, returns at once."""
    pool = redis.connection_pool
    while isinstance(pool, SentinelConnectionPool) and not stopped.wait(_FOLLOW_SECONDS):
        with suppress(RedisError):
            # On a change, this closes the connections.
            pool.get_master_address()  # type: ignore[no-untyped-call]


@cache
def queue_redis() -> Redis:
    """The server that holds tasks, locks and the watcher's reports."""
    return connect(config().redis_url)


@cache
def ledger_redis(timeout: float = TIMEOUT_SECONDS) -> Redis:
    """The server that holds the ledger and the heartbeats."""
    return connect(config().ledger_url or config().redis_url, timeout)
