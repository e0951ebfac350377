from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.urls import reverse
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.api.errors import error_body
from portal.api.schema import documented
from portal.common.shortcuts import existing, user_of
from portal.common.waiting import await_result
from tenants.models import Operation
from tenants.queries.lookups import Record


class OperationState(Record):
    id: UUID
    kind: str
    tenant: str = Field(validation_alias="tenant_name")
    target: str
    state: str
    """waiting, done, refused, or failed: Allotment has given up after repeated errors."""
    message: str
    result: dict[str, Any]


def represent(operation: Operation) -> dict[str, Any]:
    return OperationState.model_validate(operation).as_json()


def answer(request: Request, operation: Operation) -> Response:
    """The operation's result if it ends in time, or else 202 with its URL."""
    operation = await_result(operation)
    match operation.state:
        case Operation.State.WAITING:
            location = request.build_absolute_uri(reverse("api:operation", args=[operation.pk]))
            return Response(represent(operation), HTTPStatus.ACCEPTED, headers={"Location": location})
        case Operation.State.REFUSED | Operation.State.FAILED:
            return Response(error_body(operation.message), operation.status_code)
    if operation.kind == Operation.Kind.CREATE_NAMESPACE:
        return Response(represent(operation), HTTPStatus.CREATED)
    return Response(operation.result) if operation.result else Response(status=HTTPStatus.NO_CONTENT)


class OperationDetail(APIView):
    @documented("getOperation", "See how an operation has ended", {200: OperationState})
    def get(self, request: Request, operation_id: UUID) -> Response:
        visible = Operation.objects.visible_to(user_of(request))
        return Response(represent(existing(visible, pk=operation_id)))
