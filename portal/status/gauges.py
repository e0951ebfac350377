"""Usage against a limit, ready to draw."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from enforcement.quota.limits import requirements_of
from portal.status.tenants import LiveStatus
from tenants.declared.limits import counter_of
from tenants.queries.history import FULLEST, limits_no_pods, recent_pod_usage
from tenants.spec import quantity, quota_keys

_NEAR = 80
_LABELS = {
    "namespaces": "Namespaces",
    "pods": "Pods",
    "requests.cpu": "CPU requests",
    "limits.cpu": "CPU limits",
    "requests.memory": "Memory requests",
    "limits.memory": "Memory limits",
    "requests.storage": "Storage",
    "services.loadbalancers": "Load balancers",
    "services.nodeports": "Node ports",
    "count/services": "Services",
    "count/secrets": "Secrets",
    "count/configmaps": "Config maps",
    "count/persistentvolumeclaims": "Volume claims",
}


@lru_cache(maxsize=256)
def label_for(key: str) -> str:
    return _LABELS.get(counter_of(key), key)


@dataclass(frozen=True)
class Gauge:
    counter: str
    label: str
    used: int | None
    hard: int | None
    note: str = ""

    @classmethod
    def of(cls, key: str, used: int | None, hard: int | None, note: str = "") -> Self:
        return cls(counter_of(key), label_for(key), used, hard, note)

    @classmethod
    def from_text(cls, key: str, used: str | None, hard: str, note: str = "") -> Self:
        return cls.of(key, None if used is None else quantity.parse(used), quantity.parse(hard), note)

    def using(self, used: int) -> Self:
        return replace(self, used=used)

    @property
    def is_over(self) -> bool:
        return self.used is not None and self.hard is not None and self.used > self.hard

    @property
    def percent(self) -> int:
        if not self.used or self.hard is None:  # an unused limit of zero is not "full"
            return 0
        return min(100, self.used * 100 // self.hard) if self.hard else 100

    @property
    def level(self) -> str:
        return "full" if self.percent == 100 else "near" if self.percent >= _NEAR else "fine"

    @property
    def limit(self) -> str:
        return self.show(self.hard or 0)

    @property
    def reading(self) -> str:
        if self.used is None:
            return f"? of {self.limit}"
        return self.show(self.used) + ("" if self.hard is None else f" of {self.show(self.hard)}")

    def show(self, millis: int) -> str:
        """A readable amount: 1.5Gi and 0.25, where Kubernetes writes 1536Mi and 250m."""
        size, suffix = quantity.ONE, ""
        if quota_keys.is_bytes(self.counter):
            for larger in ("Ki", "Mi", "Gi", "Ti", "Pi", "Ei"):
                if millis >= size * 1024:
                    size, suffix = size * 1024, larger
        return f"{millis / size:,.{2 if suffix else 3}f}".rstrip("0").rstrip(".") + suffix


def namespace_gauge(status: LiveStatus) -> Gauge:
    most = status.tenant.spec.namespace_options.quota
    hard = None if most is None else most * quantity.ONE
    count, below = len(status.namespaces), status.namespaces_below
    note = f"{below} in its descendants" if below else ""
    return Gauge(quota_keys.NAMESPACES, "Namespaces", (count + below) * quantity.ONE, hard, note)


def quota_gauges(status: LiveStatus) -> list[Gauge]:
    quotas, gauges = status.tenant.spec.resource_quotas, []
    per_namespace = quotas.scope == "Namespace"
    for item, reading in zip(quotas.items, status.quotas, strict=True):
        notes = [*map(str, requirements_of(item)), *([FULLEST.capitalize()] if per_namespace else [])]
        amounts = reading.fullest if per_namespace else reading.used
        gauges += [
            Gauge.from_text(key, amounts.get(key), text, ", ".join(notes)) for key, text in item.hard.items()
        ]
    return gauges


def unlimited_gauges(status: LiveStatus) -> list[Gauge]:
    usage = recent_pod_usage(status.tenant) if limits_no_pods(status.tenant) else {}
    return [Gauge.of(name, used, None, "No limit. Recent peak") for name, used in usage.items()]


def summary_gauges(status: LiveStatus) -> list[Gauge | None]:
    """For the list of tenants: the fullest gauge of each column."""
    gauges = sorted(quota_gauges(status), key=lambda gauge: gauge.percent)
    fullest = {gauge.counter: gauge for gauge in gauges}
    return [namespace_gauge(status), *map(fullest.get, ("pods", "requests.cpu", "requests.memory"))]
