"""The Celery application, and the base class of its tasks. Each task is declared on its own function."""

import logging
import time
from typing import Any

import celery
from prometheus_client import Histogram
from redis import RedisError

from tenants.cluster.errors import ClusterError, ConflictError
from tenants.runtime.queue import BusyError, Lane, Task, broker_settings, enqueue, mark_started

log = logging.getLogger(__name__)

_SECONDS = Histogram(
    "allotment_task_seconds",
    "Time that a task ran.",
    ["task", "outcome"],
    buckets=(0.01, 0.05, 0.25, 1, 5, 30),
)


class ReconcileTask(celery.Task):  # type: ignore[type-arg]
    """Makes one idempotent pass. It needs no retries: the watcher and the sweep queue undone work again."""

    outages: tuple[type[Exception], ...] = (ClusterError, RedisError)

    def prepare(self) -> None:
        """Runs in the worker, before the task's function."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.request.called_directly:  # as a step of another task, which handles the errors
            return self.run(*args, **kwargs)
        queue = (self.request.delivery_info or {}).get("routing_key")
        message = Task(self.name), args[0] if args else "", Lane(str(queue))
        started, outcome = time.perf_counter(), "failed"
        try:
            mark_started(*message)
            self.prepare()
            self.run(*args)
            outcome = "done"
        except (BusyError, ConflictError):
            outcome = "requeued"
            enqueue(*message)
        except self.outages as error:
            log.warning("%s %s failed: %s", *message[:2], error)
        finally:
            _SECONDS.labels(self.name, outcome).observe(time.perf_counter() - started)


app = celery.Celery(
    "allotment",
    task_cls=ReconcileTask,
    # Django's fixup would check the database before each task, and provisioning must work without one.
    fixups=[],
    include=[
        "worker.install.certificate",
        "worker.notices",
        "worker.operations.expiry",
        "worker.operations.run",
        "worker.sync.costs",
        "worker.provision.copies.sync",
        "worker.provision.quotas",
        "worker.provision.retry",
        "worker.provision.sleep.task",
        *(f"worker.provision.{each}" for each in ("access", "metadata", "namespace", "status", "volumes")),
        *(
            f"worker.sync.{each}"
            for each in ("mirror", "publish", "refusals", "samples", "scheduler", "sweep")
        ),
    ],
)
app.add_defaults(broker_settings)
