"""Made-up prices and metering for the demo: two closed months and the present one."""

import math
from collections.abc import Iterator
from typing import Any

from django.db import transaction

from tenants.actions.metering import close_months, store_report
from tenants.actions.prices import save_prices
from tenants.costs import spans
from tenants.costs.prices import CPU, MEMORY, PriceDraft
from tenants.costs.reports import ASLEEP, Holding, Place, Report
from tenants.costs.spans import DAY, HOUR, Span
from tenants.models import PriceList, Tenant
from tenants.permissions import Actor
from tenants.spec import quantity
from tenants.spec.errors import validate


def _holdings(workload: dict[str, Any], whole: Span) -> Iterator[Holding]:
    """It grows towards its present size. A workload outside production sleeps for half of each day."""
    name, namespace = workload["tenant"], workload["namespace"]
    ancestors = tuple(
        (each.name, f"demo-{each}") for each in reversed(Tenant.objects.get(name=name).ancestors)
    )
    place = Place(name, f"demo-{name}", namespace, workload.get("environment", ""), ancestors)
    for half in whole.cut(range(whole.start, whole.end, 12 * HOUR)):
        pods = math.ceil(workload["replicas"] * (0.45 + 0.55 * math.exp((half.end - whole.end) / DAY / 17)))
        state = ASLEEP if half.start % DAY == 0 and namespace.endswith(("-dev", "-staging")) else ""
        requests = {CPU: workload["cpu"], MEMORY: workload["memory"]}
        yield Holding(
            place, half, {state + key: pods * quantity.parse(text) for key, text in requests.items()}
        )


@transaction.atomic
def make_up_costs(admin: Actor, demo: dict[str, Any]) -> None:
    if PriceList.objects.exists():
        return
    now = start = spans.now()
    for _ in range(3):
        start = spans.span_of(spans.month_of(start - 1)).start
    save_prices(admin, validate(PriceDraft, demo["prices"] | {"from": spans.rfc3339(spans.moment(start))}))
    Tenant.objects.filter(name__in=demo["tenants"]).update(created_at=spans.moment(start))
    whole, outage = Span(start, now), Span(now - 106 * HOUR, now - 98 * HOUR)
    holdings = [held for each in demo["workloads"] if "tenant" in each for held in _holdings(each, whole)]
    for observed in whole.without([outage]):
        store_report(Report(observed, holdings))
    close_months()
