"""Queues Celery tasks. If Redis loses one, the watcher or the sweep queues it again."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from tenants.config import config
from tenants.runtime.connections import TIMEOUT_SECONDS, queue_redis, sentinel_options
from tenants.sentinel import is_sentinel, parse_sentinel

log = logging.getLogger(__name__)

# Short, since a killed worker's lock stays this long. Preconditions keep a write safe if its lock expires.
LOCK_SECONDS = 10


class Task(StrEnum):
    """The names of the worker's tasks. They are here because the senders must not import the worker."""

    PUBLISH = "publish"
    MIRROR = "mirror"
    MIRROR_STATUS = "mirror-status"
    OPERATION = "operation"
    EXPIRE = "expire"
    SWEEP = "sweep"
    COMPARE = "compare"
    PROVISION_NAMESPACE = "provision-namespace"
    PROVISION_QUOTAS = "provision-quotas"
    UPDATE_QUOTAS = "update-quotas"
    RECOUNT_QUOTAS = "recount-quotas"
    PROVISION_ACCESS = "provision-access"
    SYNC_METADATA = "sync-metadata"
    SYNC_COPIES = "sync-copies"
    SYNC_SLEEP = "sync-sleep"
    RETRY_WORKLOADS = "retry-workloads"
    LABEL_VOLUME = "label-volume"
    WRITE_STATUS = "write-status"
    CERTIFICATE = "certificate"
    CONFIGURE_SCHEDULER = "configure-scheduler"
    DELIVER_NOTICES = "deliver-notices"
    SAMPLE = "sample"
    COLLECT_COSTS = "collect-costs"
    COLLECT_REFUSALS = "collect-refusals"


class Lane(StrEnum):
    """The Celery queues, by priority. A worker reads one only when those above it are empty."""

    URGENT = "allotment-urgent"
    """New namespaces, revocations, and people's operations."""
    ROUTINE = "allotment-routine"
    """Publishing and status updates, of which each tenant needs only a few."""
    BULK = "allotment-bulk"
    """Tasks that run once for each namespace, and any that nobody waits for."""


# For this long, a task that is still in the queue is not queued a second time.
_COALESCE_SECONDS = {Lane.URGENT: 3, Lane.ROUTINE: 10, Lane.BULK: 30}


class BusyError(Exception):
    """Another task holds the lock."""


def _broker() -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings and the transport options that say where Redis is."""
    if is_sentinel(config().redis_url):
        parts = parse_sentinel(config().redis_url)
        login = ":".join(quote(parts.credentials.get(each, ""), safe="") for each in ("username", "password"))
        hosts = ((f"[{host}]" if ":" in host else host, port) for host, port in parts.sentinels)
        urls = (f"sentinel://{login}@{host}:{port}/{parts.database}" for host, port in hosts)
        settings = {"broker_url": ";".join(urls), "broker_use_ssl": parts.tls}
        return settings, {"master_name": parts.service, "sentinel_kwargs": sentinel_options(parts)}
    url = urlsplit(config().redis_url)
    if url.scheme == "rediss":  # unlike the Redis client, Celery would otherwise accept any certificate
        checks = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
        url = url._replace(query=urlencode(checks | dict(parse_qsl(url.query))))
    return {"broker_url": url.geturl()}, {}


def broker_settings() -> dict[str, Any]:
    settings, options = _broker()
    return {
        **settings,
        "broker_connection_timeout": TIMEOUT_SECONDS,
        "broker_transport_options": {
            **options,
            # An acknowledgement that fails in Redis would keep its prefetch slot for ever, and a worker
            # with no free slot never reconnects. Nothing needs the redelivery that this gives up.
            "ack_emulation": False,
            "queue_order_strategy": "priority",
            "socket_timeout": 5,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "max_retries": 0,
        },
        "task_ignore_result": True,
        "task_publish_retry": False,
    }


@cache
def _producer() -> Celery:
    app = Celery("allotment", set_as_current=False, fixups=[])
    app.conf.update(broker_settings())
    return app


def _send(task: Task, subject: str, lane: Lane) -> None:
    with _producer().producer_or_acquire() as producer:
        try:
            _producer().send_task(
                task.value, [subject] if subject else [], queue=lane.value, producer=producer
            )
        except (RedisError, OperationalError):
            producer.connection.collect()  # or it would stay with a server that has become a replica
            raise


def _waiting_key(task: Task, subject: str, lane: Lane) -> str:
    return f"allotment:waiting:{lane}:{task}:{subject}"


def enqueue(task: Task, subject: str = "", lane: Lane = Lane.URGENT) -> bool:
    """Queues the task unless the same one is waiting. Returns False when Redis is unreachable."""
    try:
        if queue_redis().set(_waiting_key(task, subject, lane), 1, nx=True, ex=_COALESCE_SECONDS[lane]):
            _send(task, subject, lane)
    except (RedisError, OperationalError) as error:
        log.warning("could not queue %s %s: %s", task, subject, error)
        return False
    return True


def backlog(lane: Lane) -> int:
    return queue_redis().llen(lane)


def mark_started(task: Task, subject: str, lane: Lane) -> None:
    """Lets the task be queued again, since this run may miss a change that comes after now."""
    queue_redis().delete(_waiting_key(task, subject, lane))


@contextmanager
def locked(name: str, wait_seconds: float = 1) -> Iterator[None]:
    key = f"allotment:lock:{name}"
    lock = queue_redis().lock(key, LOCK_SECONDS, sleep=0.02, blocking_timeout=wait_seconds)
    if not lock.acquire():
        raise BusyError(name)
    try:
        yield
    finally:
        with suppress(RedisError):  # it expired, or Redis lost it
            lock.release()
