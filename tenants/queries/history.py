"""Usage samples, as one series for each limit."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from tenants.declared.limits import plain_limits
from tenants.models import Tenant

PERIODS = {"day": 1, "week": 7, "month": 30, "year": 365}
ALWAYS_MEASURED = ("pods", "requests.cpu", "requests.memory")
FULLEST = "in the fullest namespace"
_RECENT = timedelta(minutes=10)


@dataclass(frozen=True)
class Point:
    at: datetime
    seconds: int
    used: int
    hard: int | None
    """`used` and `hard` are in thousandths of their unit."""

    @property
    def until(self) -> datetime:
        return self.at + timedelta(seconds=self.seconds)


def usage_history(tenant: Tenant, period: str) -> dict[str, list[Point]]:
    """A time without a sample has no point, so that charts show the gap."""
    series: dict[str, list[Point]] = {}
    for sample in tenant.samples.filter(at__gte=timezone.now() - timedelta(days=PERIODS[period])):
        for name, (used, hard) in sample.readings.items():
            series.setdefault(name, []).append(Point(sample.at, sample.seconds, used, hard))
    return dict(sorted(series.items()))


def limits_no_pods(tenant: Tenant) -> bool:
    return plain_limits(tenant.spec).keys().isdisjoint(ALWAYS_MEASURED)


def recent_pod_usage(tenant: Tenant) -> dict[str, int]:
    """The pods' peak usage in the latest sample that measured them."""
    for sample in tenant.samples.filter(at__gte=timezone.now() - _RECENT).reverse():
        if all(name in sample.readings for name in ALWAYS_MEASURED):
            return {name: sample.readings[name][0] for name in ALWAYS_MEASURED}
    return {}
