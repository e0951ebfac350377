from datetime import datetime

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.bodies import body
from portal.api.operations import OperationState, answer
from portal.api.schema import documented
from portal.common.shortcuts import actor_of, visible_namespace
from tenants import permissions
from tenants.actions.expiry import Extension, extend_namespace
from tenants.queries.lookups import Record


class Extended(Record):
    expires: datetime
    """The namespace's end, which only ever moves later."""


class NamespaceExtension(APIView):
    @documented(
        "extendNamespace",
        "Move an expiring namespace's end. The body may be left out",
        {200: Extended, 202: OperationState},
        body=Extension,
    )
    def post(self, request: Request, name: str, namespace: str) -> Response:
        row = visible_namespace(request, name, namespace)
        permissions.MANAGE_NAMESPACE.require(actor_of(request), row.tenant, namespace)  # before the body
        extension = body(request, Extension) if request.stream else Extension()
        return answer(request, extend_namespace(actor_of(request), row, extension))
