"""The watcher's health probes and metrics. Only the leader reports on tenants, to avoid duplicate series."""

import time
from collections import Counter
from collections.abc import Iterator

from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from enforcement.policy.tenant import Tenant
from tenants.spec import quantity
from tenants.spec.status import TenantStatus
from worker.watcher.cache import WatcherCache
from worker.watcher.installation import InstallationController
from worker.watcher.lease import Lease
from worker.watcher.work_queue import WorkQueue

_STUCK_SECONDS = 120


def _amounts(tenant: Tenant, status: TenantStatus) -> Iterator[tuple[str, str, float | None, float | None]]:
    """Yields each limit's quota item, key, usage (None if unknown) and amount."""
    for index, quota in enumerate(status.quotas):
        used = quota.used if tenant.spec.resource_quotas.scope == "Tenant" else quota.fullest
        for key, hard in quota.hard.items():
            amount = quantity.parse(used[key]) / quantity.ONE if key in used else None
            yield str(index), key, amount, quantity.parse(hard) / quantity.ONE
    for environment in status.environments:
        item = f"environment/{environment.name}"
        yield item, "namespaces", environment.size, tenant.spec.environment(environment.name).namespaces
        for key, hard in environment.hard.items():
            amount = quantity.parse(environment.used[key]) / quantity.ONE if key in environment.used else None
            yield item, key, amount, quantity.parse(hard) / quantity.ONE


def tenant_gauges(tenants: list[Tenant]) -> list[GaugeMetricFamily]:
    per_limit = ["tenant", "item", "resource"]
    ready = GaugeMetricFamily("allotment_tenant_ready", "1 when its spec is in force.", labels=["tenant"])
    usage = GaugeMetricFamily("allotment_tenant_usage", "In cores, bytes or objects.", labels=per_limit)
    limit = GaugeMetricFamily("allotment_tenant_limit", "In cores, bytes or objects.", labels=per_limit)
    sizes = Counter[str]()  # a limit on namespaces covers the descendants' too
    for tenant in tenants:
        sizes.update(dict.fromkeys(tenant.lineage_names, tenant.status.get("size", 0)))
    for tenant in tenants:
        status = TenantStatus.model_validate(tenant.status)
        is_current = status.observed_generation == tenant.object_generation
        ready.add_metric(
            [tenant.name], is_current and any(each.status == "True" for each in status.conditions)
        )
        namespaces = "", "namespaces", sizes[tenant.name], tenant.spec.namespace_options.quota
        for item, key, used, hard in (namespaces, *_amounts(tenant, status)):
            for family, amount in ((usage, used), (limit, hard)):
                if amount is not None:
                    family.add_metric([tenant.name, item, key], amount)
    return [ready, usage, limit]


class Monitor:
    def __init__(
        self, cache: WatcherCache, work_queue: WorkQueue, lease: Lease, installation: InstallationController
    ) -> None:
        self._cache = cache
        self._work_queue = work_queue
        self._lease = lease
        self._installation = installation
        self._ticked = time.monotonic()

    def tick(self) -> None:
        self._ticked = time.monotonic()

    def health(self) -> str:
        return "the main loop is stuck" if time.monotonic() > self._ticked + _STUCK_SECONDS else ""

    def ready(self) -> str:
        """A standby is ready too, since it could take over."""
        return "" if self._cache.is_synced() else "still reading the cluster"

    def gauges(self) -> Iterator[Metric]:
        is_leading = self._lease.is_held()
        yield GaugeMetricFamily("allotment_watcher_leading", "1 for the leader.", is_leading)
        if is_leading:
            is_enforcing, lag = not self._installation.is_switched_off, self._work_queue.lag()
            yield GaugeMetricFamily("allotment_enforcing", "0 during break glass.", is_enforcing)
            yield GaugeMetricFamily("allotment_reconcile_lag_seconds", "Age of the oldest pending work.", lag)
            yield from tenant_gauges(self._cache.tenants.all())
