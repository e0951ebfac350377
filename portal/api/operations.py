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
from portal.common.shortcuts import await_result, existing, user_of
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
    """The result if the worker is quick, or else 202 and where to ask."""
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
    @documented("getOperation", "See how an order or a lookup has ended", {200: OperationState})
    def get(self, request: Request, operation_id: UUID) -> Response:
        user = user_of(request)
        visible = Operation.objects.all() if user.sees_all else user.operations.all()
        return Response(represent(existing(visible, pk=operation_id)))
