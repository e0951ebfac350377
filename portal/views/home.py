"""The first page: a dashboard for admins and auditors, and a list of their own tenants for others."""

from http import HTTPStatus

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from portal.common.shortcuts import param, user_of
from portal.status.dashboard import allocations, concerns, health
from portal.status.gauges import summary_gauges
from portal.status.health import liveness
from portal.status.tenants import live_statuses
from portal.views.rendering import page_of, render_live
from portal.views.tenants import LIST_POLL_SECONDS, table_rows
from tenants import permissions
from tenants.models import QuotaRequest, Tenant
from tenants.queries.people import only_as_creator

_MAX_SHOWN = 12
_FULLEST = 5


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    found = live_statuses(list(Tenant.objects.visible_to(user)))
    waiting = QuotaRequest.objects.visible_to(user).open()
    context = {
        "count": len(found),
        "page": page_of(request, concerns(found, user), _MAX_SHOWN),
        "requests": waiting.reverse()[:_MAX_SHOWN],
        "open_count": waiting.count(),
    }
    if not permissions.READ_ALL.allows(user):
        context["cards"] = [(each, filter(None, summary_gauges(each))) for each in found[:_MAX_SHOWN]]
        context["created_in"] = only_as_creator(user)
        return render_live(request, "home/index.html", "home/tenants.html", context, LIST_POLL_SECONDS)
    fullest = sorted(found, key=lambda each: -max(gauge.percent for gauge in summary_gauges(each) if gauge))
    context |= {
        "rows": table_rows(fullest[:_FULLEST]),
        "namespace_count": sum(len(each.namespaces) for each in found),
        "allocations": allocations(found),
        "health": health(found),
    }
    return render_live(request, "home/index.html", "home/dashboard.html", context, LIST_POLL_SECONDS)


@login_not_required
@require_safe
def banners(request: HttpRequest) -> HttpResponse:
    """Every page polls this. An expired login is not redirected, since that would lose a half-filled form."""
    now, shown = liveness(), (param(request, "outage"), param(request, "unchecked"))
    if not request.user.is_authenticated or shown == (now.outage, str(now.is_enforcement_off)):
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    return render(request, "parts/banners.html")
