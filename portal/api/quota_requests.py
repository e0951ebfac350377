from datetime import datetime
from http import HTTPStatus

from pydantic import AliasPath, Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body, filters
from portal.api.paging import paged
from portal.api.schema import documented
from portal.common.shortcuts import actor_of, user_of, visible_request, visible_tenant
from tenants.actions.quota_requests import Decision, QuotaRequestDraft, decide_request, request_quota
from tenants.models import QuotaRequest
from tenants.queries.lookups import Record

_FILTERS = {
    "q": "Part of the tenant's name, the requester's, or the reason.",
    "tenant": "A tenant's whole name.",
    "state": "`open`, `approved`, `declined` or `withdrawn`.",
}


class StoredRequest(Record):
    id: int
    tenant_name: str = Field(validation_alias=AliasPath("tenant", "name"), serialization_alias="tenant")
    asked_by: str = Field(validation_alias=AliasPath("requester", "handle"))
    reason: str
    before: dict[str, str]
    asked: dict[str, str]
    granted: dict[str, str]
    is_in_force: bool
    """Whether the grant still applies to the tenant's limits."""
    until: datetime | None
    state: str
    created_at: datetime
    decided_at: datetime | None
    decided_by: str
    answer: str


class RequestList(APIView):
    @documented("listRequests", "List quota requests, newest first", page_of=StoredRequest, query=_FILTERS)
    def get(self, request: Request) -> Response:
        wanted = filters(request, _FILTERS, state=QuotaRequest.State.values)
        found = QuotaRequest.objects.visible_to(user_of(request)).search(**wanted)
        return paged(request, found, StoredRequest)


class NewRequest(APIView):
    @documented("requestQuota", "Ask for higher limits", {201: StoredRequest}, body=QuotaRequestDraft)
    def post(self, request: Request, name: str) -> Response:
        tenant = visible_tenant(request, name)
        made = request_quota(actor_of(request), tenant, body(request, QuotaRequestDraft))
        return Response(StoredRequest.model_validate(made).as_json(), HTTPStatus.CREATED)


class RequestDetail(APIView):
    @documented("getRequest", "Read a quota request", {200: StoredRequest})
    def get(self, request: Request, request_id: int) -> Response:
        return Response(StoredRequest.model_validate(visible_request(request, request_id)).as_json())


class RequestDecision(APIView):
    @documented(
        "decideRequest",
        "Approve, amend, decline or withdraw a request, or end its grant",
        {200: StoredRequest},
        body=Decision,
    )
    def post(self, request: Request, request_id: int) -> Response:
        found = visible_request(request, request_id)
        decided = decide_request(actor_of(request), found, body(request, Decision))
        return Response(StoredRequest.model_validate(decided).as_json())
