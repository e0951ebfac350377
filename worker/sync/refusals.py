"""Moves the webhook's refusal log from Redis to the database, counts repeats, and prunes old rows."""

import hashlib
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from enforcement.admission import recorder
from enforcement.policy.impact.limits import QUOTA_RULE
from tenants.actions.thresholds import report_refused_controller
from tenants.models import Refusal, Tenant
from tenants.runtime.connections import queue_redis
from tenants.runtime.queue import Task, locked
from worker.celery import app
from worker.sync.base import DatabaseTask

KEPT_FOR = timedelta(days=14)
MAX_PER_TENANT = 500
_BATCH = 500
_CONTROLLERS = ("system:serviceaccount:", "system:kube-")


def _store(tenant: Tenant, entry: recorder.Entry) -> None:
    place = entry.occurrence._asdict()
    digest = hashlib.sha256(repr(entry.occurrence).encode()).hexdigest()
    at = datetime.fromtimestamp(entry.at, UTC)
    latest = {"message": entry.message, "last_at": at}
    if not tenant.refusals.filter(digest=digest).update(times=F("times") + entry.times, **latest):
        del place["tenant"], place["key"]
        tenant.refusals.create(digest=digest, times=entry.times, first_at=at, **latest, **place)


def _tell_owners(tenant: Tenant, entry: recorder.Entry) -> None:
    seen = entry.occurrence
    is_full = seen.rule == QUOTA_RULE and entry.message.startswith("exceeded quota")
    if is_full and seen.who.startswith(_CONTROLLERS):
        what = f"{seen.resource} {seen.name}" + (f" in namespace {seen.namespace}" if seen.namespace else "")
        report_refused_controller(tenant, seen.key, what, entry.message)


@app.task(name=Task.COLLECT_REFUSALS, base=DatabaseTask)
def collect_refusals() -> None:
    with locked("refusals"), recorder.taken(queue_redis(), _BATCH) as entries, transaction.atomic():
        tenants = Tenant.objects.in_bulk({each.occurrence.tenant for each in entries}, field_name="name")
        for entry in entries:
            if tenant := tenants.get(entry.occurrence.tenant):
                _store(tenant, entry)
                _tell_owners(tenant, entry)
        for tenant in tenants.values():
            if oldest := list(tenant.refusals.values_list("pk", flat=True)[MAX_PER_TENANT:]):
                Refusal.objects.filter(pk__in=oldest).delete()


def has_refusals_to_collect() -> bool:
    return bool(queue_redis().xlen(recorder.STREAM))


def forget_old_refusals() -> None:
    old = Refusal.objects.filter(last_at__lt=timezone.now() - KEPT_FOR)
    if old.exists():
        old.delete()
