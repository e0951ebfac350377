"""The first page: a dashboard for admins and auditors, and their tenants for everyone else."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from portal.overview import allocations, concerns, health
from portal.pages.gauges import summary_gauges
from portal.pages.rendering import page_of
from portal.pages.tenants import table_rows
from portal.standing import standings
from portal.visitor import user_of
from tenants.models import QuotaRequest, Tenant

_MOST_SHOWN = 12
_FULLEST = 5


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    found = standings(list(Tenant.objects.visible_to(user)))
    waiting = QuotaRequest.objects.visible_to(user).open()
    context = {
        "count": len(found),
        "page": page_of(request, concerns(found, user), _MOST_SHOWN),
        "requests": waiting.reverse()[:_MOST_SHOWN],
        "open_count": waiting.count(),
    }
    if not user.sees_all:
        cards = [(each, filter(None, summary_gauges(each))) for each in found[:_MOST_SHOWN]]
        return render(request, "home/tenants.html", context | {"cards": cards})
    fullest = sorted(found, key=lambda each: -max(gauge.percent for gauge in summary_gauges(each) if gauge))
    platform = {
        "rows": table_rows(fullest[:_FULLEST]),
        "namespace_count": sum(len(each.namespaces) for each in found),
        "allocations": allocations(found),
        "health": health(found),
    }
    return render(request, "home/dashboard.html", context | platform)
