"""Samples the tenants' usage and the nodes' capacity, and downsamples old samples."""

import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from enforcement.ledger.client import Ledger
from enforcement.ledger.readings import read_quotas
from enforcement.quota.limits import requirements_of
from enforcement.quota.pods import pod_amounts
from tenants.actions.thresholds import check_limits
from tenants.cluster.client import cluster
from tenants.cluster.resources import NODES, PODS
from tenants.declared.limits import counter_of
from tenants.labels import Object
from tenants.models import Capacity, Tenant, UsageSample
from tenants.queries.history import ALWAYS_MEASURED, FULLEST, limits_no_pods
from tenants.queries.tree import namespaces_below
from tenants.runtime.connections import ledger_redis
from tenants.runtime.queue import Task
from tenants.spec import quantity, quota_keys
from tenants.spec.status import QuotaStatus
from worker.celery import app
from worker.sync.base import DatabaseTask

Readings = dict[str, list[int | None]]

FINEST, HOUR, DAY = 300, 3600, 86400
# Samples of each length, how long they are kept, and the length that they are then merged into.
_DOWNSAMPLING = ((FINEST, timedelta(days=2), HOUR), (HOUR, timedelta(days=31), DAY))
_OLDEST = timedelta(days=400)
# For listing pods. The tenants that are not reached in this time come first in the next run.
_BUDGET_SECONDS = 2


def floor_to(moment: datetime, seconds: int) -> datetime:
    return datetime.fromtimestamp(moment.timestamp() // seconds * seconds, UTC)


def _peaks(samples: Iterable[Readings]) -> Readings:
    """The highest use in each series, with the limit at that moment."""
    peaks: Readings = {}
    for readings in samples:
        for name, reading in readings.items():
            if name not in peaks or (reading[0] or 0) >= (peaks[name][0] or 0):
                peaks[name] = reading
    return peaks


def _series(key: str, notes: list[str]) -> str:
    return f"{counter_of(key)} ({', '.join(notes)})" if notes else counter_of(key)


def _readings(tenant: Tenant, live: list[QuotaStatus], namespaces_below: int) -> Readings:
    quotas, most = tenant.spec.resource_quotas, tenant.spec.namespace_options.quota
    is_shared = quotas.scope == "Tenant"
    statuses = live if is_shared else tenant.reported.quotas if tenant.condition else []
    count = (len(tenant.namespaces.all()) + namespaces_below) * quantity.ONE
    readings: Readings = {quota_keys.NAMESPACES: [count, None if most is None else most * quantity.ONE]}
    for item, status in zip(quotas.items, statuses, strict=False):
        scopes = list(map(str, requirements_of(item)))
        used, notes = (status.used, scopes) if is_shared else (status.fullest, [*scopes, FULLEST])
        for key in () if is_shared else item.hard.keys() & status.used.keys():
            readings[_series(key, scopes)] = [quantity.parse(status.used[key]), None]
        for key in item.hard.keys() & used.keys():
            name, hard = _series(key, notes), quantity.parse(item.hard[key])
            if name not in readings or hard < (readings[name][1] or 0):  # the lower of two limits applies
                readings[name] = [quantity.parse(used[key]), hard]
    return readings


def record_usage(now: datetime, measured: Mapping[int, Mapping[str, int]] | None = None) -> None:
    """`measured` is the pod usage of tenants that have no limit on pods, by tenant id."""
    tenants = list(Tenant.objects.prefetch_related("namespaces"))
    live = read_quotas(Ledger(ledger_redis()), {tenant.name: tenant.spec for tenant in tenants})
    span, below = {"at": floor_to(now, FINEST), "seconds": FINEST}, namespaces_below()
    with transaction.atomic():
        earlier = dict(UsageSample.objects.filter(**span).values_list("tenant", "readings"))
        remaining = set(Tenant.objects.values_list("pk", flat=True))
        samples = []
        for tenant in tenants:
            unlimited: Readings = {
                name: [used, None] for name, used in (measured or {}).get(tenant.pk, {}).items()
            }
            limited = _readings(tenant, live[tenant.name], below[tenant.name])
            readings = _peaks([earlier.get(tenant.pk, {}), unlimited | limited])
            if tenant.pk in remaining and readings != earlier.get(tenant.pk):
                samples.append(UsageSample(tenant=tenant, readings=readings, **span))
        _store(samples)


def _store(samples: list[UsageSample]) -> None:
    UsageSample.objects.bulk_create(
        samples, update_conflicts=True, unique_fields=["tenant", "at", "seconds"], update_fields=["readings"]
    )


@transaction.atomic
def thin_samples(now: datetime) -> None:
    for seconds, kept, longer in _DOWNSAMPLING:
        old = UsageSample.objects.filter(seconds=seconds, at__lt=floor_to(now - kept, longer))
        spans: dict[tuple[int, datetime], list[Readings]] = {}
        for tenant, at, readings in old.values_list("tenant", "at", "readings"):
            spans.setdefault((tenant, floor_to(at, longer)), []).append(readings)
        merged = [
            UsageSample(tenant_id=tenant, at=at, seconds=longer, readings=_peaks(inside))
            for (tenant, at), inside in spans.items()
        ]
        _store(merged)
        old.delete()
    UsageSample.objects.filter(seconds=DAY, at__lt=now - _OLDEST).delete()


def record_capacity(nodes: list[Object]) -> None:
    usable = [node for node in nodes if not node.get("spec", {}).get("unschedulable")]
    offers = [node.get("status", {}).get("allocatable") or {} for node in usable]
    totals = {
        counter_of(key): sum(quantity.parse(offer.get(key, "0")) for offer in offers)
        for key in ("pods", "cpu", "memory")
    }
    Capacity.objects.update_or_create(pk=1, defaults={"nodes": len(usable), "allocatable": totals})


def _due_for_measuring() -> list[Tenant]:
    """The tenants without a limit on pods, the least recently measured first."""
    recent = UsageSample.objects.filter(seconds=FINEST, at__gte=timezone.now() - timedelta(seconds=HOUR))
    measured = recent.filter(readings__has_key="pods")
    latest = dict(measured.order_by().values_list("tenant").annotate(Max("at")))
    unlimited = filter(limits_no_pods, Tenant.objects.prefetch_related("namespaces"))
    return sorted(unlimited, key=lambda tenant: latest[tenant.pk].timestamp() if tenant.pk in latest else 0)


def _measure_pods(tenants: Iterable[Tenant]) -> dict[int, dict[str, int]]:
    """Pod usage by tenant id. Without a limit on pods, neither the ledger nor a native quota counts it."""
    found: dict[int, dict[str, int]] = {}
    deadline = time.monotonic() + _BUDGET_SECONDS
    for tenant in tenants:
        if time.monotonic() > deadline:
            break
        pods = (pod for each in tenant.namespaces.all() for pod in cluster().items(PODS, each.name))
        amounts = [pod_amounts(pod, time.time()) for pod in pods]
        found[tenant.pk] = {name: sum(each.get(name, 0) for each in amounts) for name in ALWAYS_MEASURED}
    return found


@app.task(name=Task.SAMPLE, base=DatabaseTask)
def sample() -> None:
    # Ask the cluster first: if it is unreachable, the ledger is stale, and the history must show a gap.
    record_capacity(cluster().items(NODES))
    measured = _measure_pods(_due_for_measuring())
    record_usage(timezone.now(), measured)
    thin_samples(timezone.now())
    check_limits()
