from datetime import datetime
from http import HTTPStatus

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body
from portal.api.schema import documented
from portal.common.shortcuts import actor_of, existing, visible_tenant
from tenants.actions.offboarding import OffboardingDraft, cancel_offboarding, start_offboarding
from tenants.models import Offboarding
from tenants.queries.lookups import Record


class OffboardingState(Record):
    disposition: str
    destination: str
    namespaces: dict[str, str]
    """The name and UID of each namespace that the offboarding covers."""
    due_at: datetime
    started: bool
    problem: str
    """Why the offboarding has stopped."""
    obstacle: str
    """Why the offboarding will stop when it is due, unless something changes."""


class OffboardingDetail(APIView):
    @documented("getOffboarding", "See an offboarding's status", {200: OffboardingState})
    def get(self, request: Request, name: str) -> Response:
        offboarding = existing(Offboarding.objects, tenant=visible_tenant(request, name))
        return Response(OffboardingState.model_validate(offboarding).as_json())

    @documented(
        "startOffboarding",
        "Cordon a tenant, empty it, and delete it",
        {201: OffboardingState},
        body=OffboardingDraft,
    )
    def post(self, request: Request, name: str) -> Response:
        tenant = visible_tenant(request, name)
        offboarding = start_offboarding(actor_of(request), tenant, body(request, OffboardingDraft))
        return Response(OffboardingState.model_validate(offboarding).as_json(), HTTPStatus.CREATED)

    @documented("cancelOffboarding", "Cancel an offboarding")
    def delete(self, request: Request, name: str) -> Response:
        cancel_offboarding(actor_of(request), visible_tenant(request, name))
        return Response(status=HTTPStatus.NO_CONTENT)
