from datetime import datetime
from http import HTTPStatus
from typing import Any

from django.http import Http404, HttpResponse
from drf_spectacular.types import OpenApiTypes
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body_or_manifest, is_dry_run
from portal.api.paging import paged
from portal.api.preconditions import based_on, etag
from portal.api.schema import DRY_RUN, documented
from portal.common.cost_export import costs_csv, month_in
from portal.common.shortcuts import actor_of, authorize, param, user_of, visible_tenant
from tenants import permissions
from tenants.actions.prices import delete_prices, save_prices
from tenants.costs.prices import PriceDraft
from tenants.declared.bundle import price_draft
from tenants.models import PriceList
from tenants.queries.cost_summaries import AllCosts, TenantCosts, all_costs, tenant_costs
from tenants.queries.lookups import Record
from tenants.queries.prices import Prices, present

_MONTH = {"month": "As YYYY-MM, in UTC. The default is this month."}


class StoredPrices(Record):
    currency: str
    hourly: dict[str, str]
    start: datetime = Field(alias="from")


class PriceChange(StoredPrices):
    dry_run: bool
    diff: str


def _stored(prices: PriceList) -> dict[str, Any]:
    return StoredPrices.model_validate(prices).as_json()


def _in_force(prices: Prices) -> PriceList:
    if found := prices.at(present()):
        return found
    raise Http404("no prices apply now")


class PriceDetail(APIView):
    @documented("getPrices", "Read the prices that apply now", {200: StoredPrices})
    def get(self, request: Request) -> Response:
        prices = Prices()
        return Response(_stored(_in_force(prices)), headers=etag(prices.revision))

    @documented(
        "putPrices",
        "Set the prices from now, or from another time",
        {200: PriceChange},
        body=PriceDraft,
        query=DRY_RUN,
        if_match=True,
    )
    def put(self, request: Request) -> Response:
        authorize(request, permissions.CHANGE_PRICES)
        draft, dry_run = body_or_manifest(request, PriceDraft, price_draft), is_dry_run(request)
        saved = save_prices(actor_of(request), draft, based_on(request, Prices().revision), dry_run=dry_run)
        change = PriceChange.model_validate(_stored(saved.prices) | {"dry_run": dry_run, "diff": saved.diff})
        return Response(change.as_json(), headers=None if dry_run else etag(Prices().revision))

    @documented(
        "deletePrices",
        "Delete a list of prices, so that the one before it applies for longer",
        query={"from": "When the list starts. The default is the list that applies now."},
        if_match=True,
    )
    def delete(self, request: Request) -> Response:
        authorize(request, permissions.CHANGE_PRICES)
        prices = Prices()
        start = param(request, "from") if "from" in request.GET else _in_force(prices).start.isoformat()
        delete_prices(actor_of(request), start, based_on(request, prices.revision))
        return Response(status=HTTPStatus.NO_CONTENT)


class PriceHistory(APIView):
    @documented("listPrices", "List the past, present and future prices", page_of=StoredPrices)
    def get(self, request: Request) -> Response:
        authorize(request, permissions.READ_ALL)
        return paged(request, PriceList.objects.all(), StoredPrices)


class CostList(APIView):
    @documented("listCosts", "Read what each tenant cost in a month", {200: AllCosts}, query=_MONTH)
    def get(self, request: Request) -> Response:
        return Response(all_costs(month_in(request), user_of(request)).as_json())


class CostDetail(APIView):
    @documented("getCosts", "Read a tenant's costs in a month", {200: TenantCosts}, query=_MONTH)
    def get(self, request: Request, name: str) -> Response:
        tenant = visible_tenant(request, name)
        return Response(tenant_costs(month_in(request), user_of(request), tenant).as_json())


class CostsCsv(APIView):
    @documented(
        "exportCosts",
        "Export a month's costs in the columns of FOCUS 1.2",
        {(200, "text/csv"): OpenApiTypes.STR},
        query=_MONTH | {"tenant": "Only this tenant's."},
    )
    def get(self, request: Request) -> HttpResponse:
        return costs_csv(request)
