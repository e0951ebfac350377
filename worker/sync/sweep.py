"""Periodically queues the work whose task was lost, or that has become due."""

import logging
from contextlib import suppress

from tenants.actions.base import EditConflictError
from tenants.actions.lookups import forget_old_lookups
from tenants.actions.offboarding import advance_offboarding
from tenants.actions.quota_requests import end_expired_grants
from tenants.cluster.client import cluster
from tenants.cluster.resources import TENANTS
from tenants.labels import name_of
from tenants.models import Offboarding, Operation, QuotaRequest, Tenant
from tenants.runtime.queue import Lane, Task, enqueue
from tenants.spec.errors import InvalidError
from worker.celery import app
from worker.sync.base import DatabaseTask, VerifiedDatabaseTask
from worker.sync.expiring import queue_due
from worker.sync.mirror import matches_except_status, status_of
from worker.sync.refusals import forget_old_refusals, has_refusals_to_collect

log = logging.getLogger(__name__)


@app.task(name=Task.SWEEP, base=VerifiedDatabaseTask)
def sweep() -> None:
    """Lists nothing in the cluster, so it can run often."""
    for name in Tenant.objects.unpublished().values_list("name", flat=True):
        enqueue(Task.PUBLISH, name, Lane.ROUTINE)
    forget_old_lookups()
    for operation in Operation.objects.due().only("kind"):
        enqueue(Task.OPERATION, str(operation.pk), operation.definition.queue)
    for offboarding in Offboarding.objects.due().select_related("tenant"):
        with suppress(EditConflictError):  # its last step has just deleted the tenant
            advance_offboarding(offboarding.tenant)
    expired = QuotaRequest.objects.expired()
    for tenant in Tenant.objects.filter(held=False, quota_requests__in=expired).distinct():
        try:
            end_expired_grants(tenant)
        except (EditConflictError, InvalidError) as error:  # for example, a team came from a backup
            log.warning("cannot end a grant of tenant %s: %s", tenant, error)
    forget_old_refusals()
    if has_refusals_to_collect():
        enqueue(Task.COLLECT_REFUSALS, lane=Lane.BULK)
    queue_due()


@app.task(name=Task.COMPARE, base=DatabaseTask)
def compare() -> None:
    """Mirrors each tenant whose record and object differ."""
    objects = {name_of(obj): obj for obj in cluster().items(TENANTS)}
    for record in Tenant.objects.prefetch_related("namespaces"):
        obj = objects.pop(record.name, None)
        if not (obj and record.status == status_of(obj) and matches_except_status(record, obj)):
            enqueue(Task.MIRROR, record.name, Lane.BULK)
    for name in objects:
        enqueue(Task.MIRROR, name, Lane.BULK)
