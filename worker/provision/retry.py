"""Makes the controllers of refused workloads try again now, whatever their back-off.

The watcher chooses the workloads, and leaves their names in Redis.
"""

import logging
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from prometheus_client import Counter

from tenants.cluster.client import MERGE_PATCH, cluster
from tenants.cluster.errors import ClusterError, NotFoundError
from tenants.cluster.resources import POD_OWNERS
from tenants.labels import RETRIED_AT
from tenants.runtime.connections import queue_redis
from tenants.runtime.queue import BusyError, Task, locked
from worker.celery import app
from worker.install.probe import is_admission_down

log = logging.getLogger(__name__)

_PENDING, _DOWN = "allotment:retry:pending", "allotment:retry:admission-down"
_KEEP_SECONDS = 60
_TIMEOUT_SECONDS = 3
_KINDS = {each.plural: each for each in POD_OWNERS}
_RETRIES = Counter("allotment_workload_retries", "Times that a workload's controller was made to try again.")


class WorkloadName(NamedTuple):
    plural: str
    namespace: str
    name: str


class Progress(NamedTuple):
    pending: set[WorkloadName]
    is_admission_down: bool
    """What the task found when it last ran."""


def request_retries(workloads: Collection[WorkloadName]) -> None:
    if workloads:
        queue_redis().sadd(_PENDING, *map("/".join, workloads))


def progress() -> Progress:
    pipeline = queue_redis().pipeline(transaction=False)
    pipeline.smembers(_PENDING)
    pipeline.exists(_DOWN)
    pending, is_down = pipeline.execute()
    return Progress({WorkloadName(*each.split("/")) for each in pending}, bool(is_down))


def _retry(workload: WorkloadName) -> None:
    """Each of these controllers queues a workload on any update of it, outside its back-off."""
    path = f"{_KINDS[workload.plural].path(workload.namespace, workload.name)}/status"
    patch = {"metadata": {"annotations": {RETRIED_AT: datetime.now(UTC).isoformat(timespec="milliseconds")}}}
    try:
        cluster(_TIMEOUT_SECONDS).request("PATCH", path, patch, MERGE_PATCH)
        _RETRIES.inc()
    except NotFoundError:
        pass
    except ClusterError as error:
        log.warning("could not retry %s: %s", "/".join(workload), error)


@app.task(name=Task.RETRY_WORKLOADS)
def retry_workloads() -> None:
    # A probe can hang, so no second process waits for the lock. The watcher queues the task again.
    with suppress(BusyError), locked("retry", wait_seconds=0):
        if is_admission_down(cluster(_TIMEOUT_SECONDS)):
            queue_redis().set(_DOWN, 1, ex=_KEEP_SECONDS)
            return
        queue_redis().delete(_DOWN)
        pending: Any = queue_redis().smembers(_PENDING)
        for each in pending:
            queue_redis().srem(_PENDING, each)
            _retry(WorkloadName(*each.split("/")))
