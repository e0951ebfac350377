"""The Celery application. Django must be set up before this is imported."""

import logging
import time
from collections.abc import Callable
from functools import partial

from celery import Celery
from celery.signals import setup_logging, worker_ready
from django.db import InterfaceError, OperationalError, close_old_connections
from redis import RedisError

from tenants.cluster.client import cluster
from tenants.cluster.errors import ClusterError, ConflictError
from tenants.database.completeness import require_complete_database
from tenants.runtime.monitoring import Address
from tenants.runtime.queue import BusyError, Lane, Task, broker_settings, enqueue, mark_started
from worker.heartbeat import start_heartbeat
from worker.install.certificate import ensure_certificate
from worker.monitoring import TASKS, monitor_worker
from worker.notices import deliver_notices
from worker.operations.run import run_operation
from worker.provision.access import provision_access
from worker.provision.metadata import sync_metadata
from worker.provision.namespace import provision_namespace, provision_quotas, recount_quotas
from worker.provision.status import write_status
from worker.provision.volumes import provision_volume
from worker.sync.marker import verify_database
from worker.sync.mirror import mirror, mirror_status
from worker.sync.publish import publish
from worker.sync.refusals import collect_refusals
from worker.sync.samples import sample
from worker.sync.sweep import compare, sweep

log = logging.getLogger(__name__)

_TASKS: dict[Task, Callable[[str], None]] = {
    Task.PUBLISH: publish,
    Task.MIRROR: partial(mirror, exact=False),
    Task.MIRROR_STATUS: mirror_status,
    Task.OPERATION: run_operation,
    Task.PROVISION_NAMESPACE: provision_namespace,
    Task.PROVISION_QUOTAS: provision_quotas,
    Task.PROVISION_ACCESS: provision_access,
    Task.SYNC_METADATA: sync_metadata,
    Task.LABEL_VOLUME: provision_volume,
    Task.RECOUNT_QUOTAS: recount_quotas,
    Task.WRITE_STATUS: write_status,
    Task.SWEEP: lambda _: sweep(),
    Task.COMPARE: lambda _: compare(),
    Task.CERTIFICATE: lambda _: ensure_certificate(),
    Task.DELIVER_NOTICES: lambda _: deliver_notices(),
    Task.SAMPLE: lambda _: sample(),
    Task.COLLECT_REFUSALS: lambda _: collect_refusals(),
}
_OBEY_THE_DATABASE = (Task.PUBLISH, Task.OPERATION, Task.SWEEP)
_USE_THE_DATABASE = (
    *_OBEY_THE_DATABASE,
    Task.MIRROR,
    Task.MIRROR_STATUS,
    Task.COMPARE,
    Task.DELIVER_NOTICES,
    Task.SAMPLE,
    Task.COLLECT_REFUSALS,
)

# No Django fixup: it would check the database before each task, and provisioning must not need one.
app = Celery("allotment", fixups=[])
app.conf.update(
    broker_settings(),
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # A worker then holds only the tasks that it runs, so an urgent one never waits behind prefetched ones.
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    task_time_limit=120,
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
)


def _register(task: Task, step: Callable[[str], None]) -> None:
    def run(subject: str, lane: str) -> None:
        started, outcome = time.perf_counter(), "failed"
        try:
            mark_started(task, subject, Lane(lane))
            close_old_connections()  # a task that uses the database then checks its connection first
            if task in _USE_THE_DATABASE:
                require_complete_database()
            if task in _OBEY_THE_DATABASE:
                verify_database()
            step(subject)
            outcome = "done"
        except (BusyError, ConflictError):
            outcome = "requeued"
            enqueue(task, subject, Lane(lane))
        except (ClusterError, RedisError, OperationalError, InterfaceError) as error:
            # No retry here: the watcher and the sweep ask again for as long as the work is undone.
            log.warning("%s %s failed: %s", task, subject, error)
        finally:
            TASKS.labels(task, outcome).observe(time.perf_counter() - started)

    app.task(name=task.value)(run)


for _task, _step in _TASKS.items():
    _register(_task, _step)


@setup_logging.connect
def _keep_our_logging(**_: object) -> None:
    """While this signal has a receiver, Celery leaves logging alone."""


@worker_ready.connect
def _show_signs_of_life(**_: object) -> None:
    start_heartbeat()


def run_worker(processes: int, monitoring: Address | None) -> None:
    cluster()  # fails now, and not in each task, when there are no credentials
    monitor_worker(monitoring)
    queues = ",".join(Lane)
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--queues={queues}", f"--concurrency={processes}", *alone])
