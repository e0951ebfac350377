"""Every failure has one shape: {"errors": [{"field": …, "message": …}]}."""

import sys
from collections.abc import Iterable
from dataclasses import asdict
from http import HTTPStatus
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt
from rest_framework.response import Response
from rest_framework.views import exception_handler

from tenants.actions.base import EditConflictError, ManagedByManifestError, NameTakenError, StaleEditError
from tenants.permissions import NotAllowedError
from tenants.spec.errors import FieldError, InvalidError


def error_body(errors: str | Iterable[FieldError]) -> dict[str, Any]:
    listed = [FieldError("", errors)] if isinstance(errors, str) else errors
    return {"errors": [asdict(each) for each in listed]}


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case NameTakenError():  # only If-None-Match asks for a new one
            return Response(error_body(error.errors), HTTPStatus.PRECONDITION_FAILED)
        case InvalidError():
            return Response(error_body(error.errors), HTTPStatus.BAD_REQUEST)
        case NotAllowedError():
            return Response(error_body(str(error)), HTTPStatus.FORBIDDEN)
        case ManagedByManifestError():
            return Response(error_body(str(error)) | {"manifest": error.manifest}, HTTPStatus.CONFLICT)
        case StaleEditError():
            return Response(error_body(str(error)), HTTPStatus.PRECONDITION_FAILED)
        case EditConflictError():
            return Response(error_body(str(error)), HTTPStatus.CONFLICT)
    response = exception_handler(error, context)
    if response is not None:
        response.data = error_body(str(response.data["detail"]))
    return response


def unavailable(request: HttpRequest, reason: str) -> HttpResponse:
    """The page is rendered without the request, so that nothing reads the session from the database."""
    options: dict[str, Any] = {"status": HTTPStatus.SERVICE_UNAVAILABLE, "headers": {"Retry-After": "5"}}
    if request.path.startswith("/api/"):
        return JsonResponse(error_body(reason), **options)
    return HttpResponse(render_to_string("503.html", {"reason": reason}), **options)


def server_error(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), OperationalError):
        return unavailable(request, "the database is busy or unreachable. A retry may work")
    if not request.path.startswith("/api/"):
        return defaults.server_error(request)
    body = error_body("something went wrong, and the cause is in the portal's log")
    return JsonResponse(body, status=HTTPStatus.INTERNAL_SERVER_ERROR)


@csrf_exempt
@login_not_required
def no_such_route(request: HttpRequest) -> JsonResponse:
    hint = "" if request.path.endswith("/") else "; every route ends with a slash"
    return JsonResponse(error_body(f"no such route{hint}"), status=HTTPStatus.NOT_FOUND)
