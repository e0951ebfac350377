"""The button that extends an expiring namespace."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from portal.common.shortcuts import actor_of, visible_namespace
from portal.common.waiting import await_result
from portal.views.rendering import flash_outcome
from tenants import permissions
from tenants.actions.expiry import Extension, extend_namespace


@require_POST
def extend(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = visible_namespace(request, name, namespace, permissions.ACT_ON_NAMESPACE)
    operation = await_result(extend_namespace(actor_of(request), row, Extension()))
    flash_outcome(request, operation, f"Extended namespace {row}.")
    return redirect(row)
