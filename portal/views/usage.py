"""A tenant's usage over time."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from portal.common.shortcuts import param, unsupported_params, visible_tenant
from portal.common.usage_export import usage_csv
from portal.status.tenants import live_status
from portal.views.charts import HEIGHT, WIDTH, draw
from portal.views.rendering import tenant_context
from tenants.queries.history import PERIODS, usage_history

_SHORTEST = timedelta(minutes=1)


def _period(request: HttpRequest) -> str:
    return period if (period := param(request, "period")) in PERIODS else "week"


@require_safe
def history(request: HttpRequest, name: str) -> HttpResponse:
    tenant, period, end = visible_tenant(request, name), _period(request), timezone.now()
    series = usage_history(tenant, period)
    # Start at the first sample, or a new tenant's history would be a sliver at the edge.
    start = min([end - _SHORTEST, *(points[0].at for points in series.values())])
    span = end - start
    context = tenant_context(request, live_status(tenant)) | {
        "tab": "usage",
        "period": period,
        "periods": PERIODS,
        "ticks": [start, start + span / 2, end],
        "tick_format": "j M, H:i" if span.days < 3 else "j M" if span.days < 90 else "M Y",
        "box": f"0 0 {WIDTH} {HEIGHT}",
        "charts": [draw(key, points, start, end) for key, points in series.items()],
    }
    return render(request, "tenants/usage.html", context)


@require_safe
def export(request: HttpRequest, name: str) -> HttpResponse:
    """Refuses unknown parameters, because a CSV file would not show that a filter was ignored."""
    tenant, errors = visible_tenant(request, name), list(map(str, unsupported_params(request, ["period"])))
    if param(request, "period") not in ("", *PERIODS):
        errors.append(f"period: must be one of {', '.join(PERIODS)}")
    if errors:
        return HttpResponseBadRequest("\n".join(errors), content_type="text/plain; charset=utf-8")
    return usage_csv(tenant, _period(request))
