"""Read-only routes: usage history, the dashboard, and a kubeconfig."""

from datetime import datetime

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import filters
from portal.api.schema import documented
from portal.common.kubeconfig import kubeconfig_response
from portal.common.shortcuts import user_of, visible_tenant
from portal.common.usage_export import in_units, usage_csv
from portal.status.dashboard import Allocation, Concern, Health, allocations, concerns, health
from portal.status.tenants import live_statuses
from tenants import permissions
from tenants.models import QuotaRequest, Tenant
from tenants.queries.history import PERIODS, Point, usage_history
from tenants.queries.lookups import Record

_PERIOD = {"period": f"One of {', '.join(PERIODS)}. The default is week."}


class UsagePoint(Record):
    at: datetime
    until: datetime
    peak: str
    """In cores, bytes or objects."""
    limit: str | None


class UsageHistory(Record):
    series: dict[str, list[UsagePoint]]


class Dashboard(Record):
    attention: list[Concern]
    open_requests: int
    allocations: list[Allocation]
    """Like `health`, empty unless the caller is an admin or an auditor."""
    health: list[Health]


def _period(request: Request) -> str:
    return filters(request, _PERIOD, period=list(PERIODS))["period"] or "week"


def _point(point: Point) -> UsagePoint:
    limit = in_units(point.hard) or None
    return UsagePoint(at=point.at, until=point.until, peak=in_units(point.used), limit=limit)


class Usage(APIView):
    @documented("getUsage", "Read a tenant's usage history", {200: UsageHistory}, query=_PERIOD)
    def get(self, request: Request, name: str) -> Response:
        history = usage_history(visible_tenant(request, name), _period(request))
        series = {resource: list(map(_point, points)) for resource, points in history.items()}
        return Response(UsageHistory(series=series).as_json())


class UsageCsv(APIView):
    @documented(
        "exportUsage", "Export a tenant's usage history", {(200, "text/csv"): OpenApiTypes.STR}, query=_PERIOD
    )
    def get(self, request: Request, name: str) -> HttpResponse:
        return usage_csv(visible_tenant(request, name), _period(request))


class DashboardView(APIView):
    @documented("getDashboard", "See what needs attention", {200: Dashboard})
    def get(self, request: Request) -> Response:
        user = user_of(request)
        sees_all = permissions.READ_ALL.allows(user)
        found = live_statuses(list(Tenant.objects.visible_to(user)))
        dashboard = Dashboard(
            attention=concerns(found, user),
            open_requests=QuotaRequest.objects.visible_to(user).open().count(),
            allocations=allocations(found) if sees_all else [],
            health=health(found) if sees_all else [],
        )
        return Response(dashboard.as_json())


class Kubeconfig(APIView):
    @documented(
        "getKubeconfig",
        "Download a kubeconfig. It holds no credential",
        {(200, "application/yaml"): OpenApiTypes.STR},
    )
    def get(self, request: Request) -> HttpResponse:
        return kubeconfig_response(user_of(request))
