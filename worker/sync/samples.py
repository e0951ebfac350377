"""Records what tenants use and what the nodes offer, and thins old samples out."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from enforcement.ledger.client import Ledger
from enforcement.ledger.readings import read_quotas
from enforcement.quota.limits import requirements_of
from tenants.cluster.client import cluster
from tenants.cluster.resources import NODES
from tenants.declared.limits import counter_of
from tenants.labels import Object
from tenants.models import Capacity, Tenant, UsageSample
from tenants.queries.history import FULLEST, limits_no_pods
from tenants.runtime.connections import ledger_redis
from tenants.runtime.queue import Task
from tenants.spec import quantity, quota_keys
from tenants.spec.status import QuotaStatus
from worker.celery import app
from worker.sync.base import DatabaseTask
from worker.sync.pod_usage import measure_pods

Readings = dict[str, list[int | None]]

FINEST, HOUR, DAY = 300, 3600, 86400
# Samples of each length, how long they are kept, and the length that they are then merged into.
_THINNING = ((FINEST, timedelta(days=2), HOUR), (HOUR, timedelta(days=31), DAY))
_OLDEST = timedelta(days=400)


def floor_to(moment: datetime, seconds: int) -> datetime:
    return datetime.fromtimestamp(moment.timestamp() // seconds * seconds, UTC)


def _peaks(samples: Iterable[Readings]) -> Readings:
    """The highest use of each, with the limit of that moment."""
    peaks: Readings = {}
    for readings in samples:
        for name, reading in readings.items():
            if name not in peaks or (reading[0] or 0) >= (peaks[name][0] or 0):
                peaks[name] = reading
    return peaks


def _series(key: str, notes: list[str]) -> str:
    return f"{counter_of(key)} ({', '.join(notes)})" if notes else counter_of(key)


def _readings(tenant: Tenant, live: list[QuotaStatus]) -> Readings:
    quotas, most = tenant.spec.resource_quotas, tenant.spec.namespace_options.quota
    is_shared = quotas.scope == "Tenant"
    statuses = live if is_shared else tenant.reported.quotas if tenant.condition else []
    count = len(tenant.namespaces.all()) * quantity.ONE
    readings: Readings = {quota_keys.NAMESPACES: [count, None if most is None else most * quantity.ONE]}
    for item, status in zip(quotas.items, statuses, strict=False):
        scopes = list(map(str, requirements_of(item)))
        used, notes = (status.used, scopes) if is_shared else (status.fullest, [*scopes, FULLEST])
        for key in () if is_shared else item.hard.keys() & status.used.keys():
            readings[_series(key, scopes)] = [quantity.parse(status.used[key]), None]
        for key in item.hard.keys() & used.keys():
            name, hard = _series(key, notes), quantity.parse(item.hard[key])
            if name not in readings or hard < (readings[name][1] or 0):  # of two on the same, the lower binds
                readings[name] = [quantity.parse(used[key]), hard]
    return readings


def record_usage(now: datetime, measured: Mapping[int, Mapping[str, int]] | None = None) -> None:
    """`measured` is what some tenants use without a limit, by their primary keys."""
    tenants = list(Tenant.objects.prefetch_related("namespaces"))
    live = read_quotas(Ledger(ledger_redis()), {tenant.name: tenant.spec for tenant in tenants})
    span = {"at": floor_to(now, FINEST), "seconds": FINEST}
    with transaction.atomic():
        earlier = dict(UsageSample.objects.filter(**span).values_list("tenant", "readings"))
        remaining = set(Tenant.objects.values_list("pk", flat=True))
        samples = []
        for tenant in tenants:
            unlimited: Readings = {
                name: [used, None] for name, used in (measured or {}).get(tenant.pk, {}).items()
            }
            readings = _peaks([earlier.get(tenant.pk, {}), unlimited | _readings(tenant, live[tenant.name])])
            if tenant.pk in remaining and readings != earlier.get(tenant.pk):
                samples.append(UsageSample(tenant=tenant, readings=readings, **span))
        _store(samples)


def _store(samples: list[UsageSample]) -> None:
    UsageSample.objects.bulk_create(
        samples, update_conflicts=True, unique_fields=["tenant", "at", "seconds"], update_fields=["readings"]
    )


@transaction.atomic
def thin_samples(now: datetime) -> None:
    for seconds, kept, longer in _THINNING:
        old = UsageSample.objects.filter(seconds=seconds, at__lt=floor_to(now - kept, longer))
        spans: dict[tuple[int, datetime], list[Readings]] = {}
        for tenant, at, readings in old.values_list("tenant", "at", "readings"):
            spans.setdefault((tenant, floor_to(at, longer)), []).append(readings)
        _store(
            [
                UsageSample(tenant_id=tenant, at=at, seconds=longer, readings=_peaks(inside))
                for (tenant, at), inside in spans.items()
            ]
        )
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
    """Those whose pods have gone unmeasured for the longest come first."""
    recent = UsageSample.objects.filter(seconds=FINEST, at__gte=timezone.now() - timedelta(seconds=HOUR))
    latest = dict(
        recent.filter(readings__has_key="pods").order_by().values_list("tenant").annotate(Max("at"))
    )
    unlimited = filter(limits_no_pods, Tenant.objects.prefetch_related("namespaces"))
    return sorted(unlimited, key=lambda tenant: latest[tenant.pk].timestamp() if tenant.pk in latest else 0)


@app.task(name=Task.SAMPLE, base=DatabaseTask)
def sample() -> None:
    # The cluster first: while it is away, the ledger's numbers are stale, and the history must show a gap.
    record_capacity(cluster().items(NODES))
    measured = measure_pods(_due_for_measuring())
    record_usage(timezone.now(), measured)
    thin_samples(timezone.now())
