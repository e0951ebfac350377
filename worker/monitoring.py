"""The worker's probes and metrics."""

import threading
from collections.abc import Iterator
from contextlib import suppress

from celery.signals import worker_ready
from prometheus_client import Histogram
from prometheus_client.metrics_core import GaugeMetricFamily, Metric
from redis import RedisError

from tenants.runtime.connections import queue_redis
from tenants.runtime.monitoring import Address, serve_monitoring
from tenants.runtime.queue import Lane, backlog

TASKS = Histogram(
    "allotment_task_seconds",
    "Time that a task ran.",
    ["task", "outcome"],
    buckets=(0.01, 0.05, 0.25, 1, 5, 30),
)

_consuming = threading.Event()


@worker_ready.connect
def _note_start(**_: object) -> None:
    _consuming.set()


def _trouble() -> str:
    try:
        queue_redis().ping()
    except RedisError:
        return "Redis is unreachable"
    return "" if _consuming.is_set() else "still starting"


def _gauges() -> Iterator[Metric]:
    queued = GaugeMetricFamily("allotment_queued_tasks", "Tasks that wait for a worker.", labels=["lane"])
    with suppress(RedisError):
        for lane in Lane:
            queued.add_metric([lane.name.lower()], backlog(lane))
    yield queued


def monitor_worker(address: Address | None) -> None:
    serve_monitoring(address, ready=_trouble, gauges=_gauges)
