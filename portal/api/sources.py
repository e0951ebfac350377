from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body
from portal.api.operations import OperationState, answer
from portal.api.schema import documented
from portal.common.shortcuts import actor_of, visible_tenant
from tenants.actions.sources import SourceChoice, switch_source


class Source(APIView):
    @documented(
        "switchSource",
        "Hand a tenant to its manifest, or to the portal",
        {200: SourceChoice, 202: OperationState},
        body=SourceChoice,
    )
    def put(self, request: Request, name: str) -> Response:
        tenant = visible_tenant(request, name)
        return answer(request, switch_source(actor_of(request), tenant, body(request, SourceChoice)))
