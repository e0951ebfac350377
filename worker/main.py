"""Runs the Celery worker, with its probes, metrics and heartbeat. Django must be set up first."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from celery.apps.worker import install_worker_term_handler  # type: ignore[attr-defined]
from celery.signals import setup_logging, task_received, worker_ready
from prometheus_client.metrics_core import GaugeMetricFamily, Metric
from redis import RedisError

from tenants.cluster.client import cluster
from tenants.runtime.connections import queue_redis
from tenants.runtime.monitoring import Address, serve_monitoring
from tenants.runtime.queue import Lane, backlog
from worker.celery import app
from worker.heartbeat import Progress, start_heartbeat

_consuming = threading.Event()
_progress = Progress()
task_received.connect(_progress.note)


@worker_ready.connect
def _on_ready(sender: Any, **_: object) -> None:
    install_worker_term_handler(sender.controller, verbose=False)  # or it prints a line that is not JSON
    _consuming.set()
    _progress.note()
    start_heartbeat(_progress)


@setup_logging.connect
def _keep_our_logging(**_: object) -> None:
    """While this signal has a receiver, Celery leaves logging alone."""


def _why_unhealthy() -> str:
    """A worker that is still waiting for Redis gains nothing from a restart."""
    return _progress.health() if _consuming.is_set() else ""


def _why_unready() -> str:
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


def run_worker(processes: int, monitoring: Address | None) -> None:
    cluster()  # missing credentials fail now, and not in each task
    serve_monitoring(monitoring, health=_why_unhealthy, ready=_why_unready, gauges=_gauges)
    app.conf.update(
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # With these two a worker holds only running tasks, so an urgent one waits behind no prefetched one.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        task_time_limit=120,
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
    )
    options = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(
        ["--quiet", "worker", f"--queues={','.join(Lane)}", f"--concurrency={processes}", *options]
    )
