"""What one tenant, and all tenants, cost in a month."""

from datetime import date
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import render
from django.views.decorators.http import require_safe

from portal.common.cost_export import costs_csv
from portal.common.shortcuts import param, unsupported_params, user_of, visible_tenant
from portal.status.gauges import Gauge
from portal.status.tenants import live_status
from portal.views.rendering import page_of, tenant_context
from tenants.costs.spans import parse_month
from tenants.queries.cost_summaries import MonthOfCosts, all_costs, tenant_costs
from tenants.queries.costs import metered_months
from tenants.spec.errors import InvalidError

_MONTHS_OFFERED = 6
_GAPS_SHOWN = 20


def _month(request: HttpRequest, months: list[date]) -> date:
    return month if (month := parse_month(param(request, "month"))) and month in months else months[-1]


def _context(costs: MonthOfCosts, month: date, months: list[date]) -> dict[str, Any]:
    """The months on offer move with the chosen one, so that each can be reached."""
    end = min(len(months), max(_MONTHS_OFFERED, months.index(month) + _MONTHS_OFFERED // 2))
    longest = sorted(costs.unobserved, key=lambda gap: gap.start - gap.end)[:_GAPS_SHOWN]
    gaps = sorted(longest, key=lambda gap: gap.start)
    return {"costs": costs, "month": month, "months": months[:end][-_MONTHS_OFFERED:], "gaps": gaps}


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    month = _month(request, months := metered_months())
    costs = all_costs(month, user_of(request))
    context = _context(costs, month, months) | {"page": page_of(request, costs.tenants)}
    context["has_parents"] = any(each.with_descendants for each in costs.tenants)
    return render(request, "costs/index.html", context)


@require_safe
def tenant_tab(request: HttpRequest, name: str) -> HttpResponse:
    tenant, month = visible_tenant(request, name), _month(request, months := metered_months())
    costs = tenant_costs(month, user_of(request), tenant)
    context = tenant_context(request, live_status(tenant)) | _context(costs, month, months)
    if costs.budget and costs.cost is not None:
        context["gauge"] = Gauge("", "Budget", int(costs.cost * 1000), int(costs.budget * 1000))
    context |= {"tab": "costs", "page": page_of(request, costs.namespaces)}
    return render(request, "costs/tenant.html", context)


@require_safe
def export(request: HttpRequest) -> HttpResponse:
    try:
        if errors := list(unsupported_params(request, ["month", "tenant"])):
            raise InvalidError(errors)
        return costs_csv(request)
    except InvalidError as error:
        return HttpResponseBadRequest(str(error), content_type="text/plain; charset=utf-8")
