"""What pages share."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string

from portal.common.shortcuts import await_result, user_of
from portal.status.health import liveness
from portal.status.tenants import LiveStatus
from portal.templatetags.portal import sentence
from tenants.actions.base import EditConflictError, NotAllowedError
from tenants.models import Operation, Tenant
from tenants.spec.errors import InvalidError

PAGE_SIZE = 25


def submitted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def page_of(request: HttpRequest, rows: Any, size: int = PAGE_SIZE) -> "Page[Any]":
    return Paginator(rows, size).get_page(request.GET.get("page"))


def tenant_context(request: HttpRequest, status: LiveStatus) -> dict[str, Any]:
    user, tenant = user_of(request), status.tenant
    may_manage = tenant.is_managed_by(user)
    return {
        "tenant": tenant,
        "status": status,
        "may_manage": may_manage,
        "may_change": may_manage and (user.is_admin or not tenant.spec.cordoned),
        "may_edit": may_manage and tenant.source == Tenant.Source.PORTAL,
    }


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def render_live(
    request: HttpRequest, page: str, part: str, context: dict[str, Any], seconds: int = 1
) -> HttpResponse:
    """A page with a part that polls. An unchanged part is not sent, so focus and selection stay."""
    query = request.GET.copy()
    seen = query.pop("seen", None)  # or the part would take it for a filter
    request.GET = query  # type: ignore[assignment]
    html = render_to_string(part, context, request)
    context |= {"live": html, "digest": digest_of(html), "seconds": seconds}
    if "HX-Request" not in request.headers:
        return render(request, page, context)
    if seen == [context["digest"]]:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    return render(request, "parts/live.html", context)


def render_lookup(
    request: HttpRequest,
    lookup: Operation,
    part: str,
    context: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> HttpResponse:
    """The part of a page that needs the cluster. It loads by itself, so the page never waits."""
    if not liveness().outage:  # it asks again by itself, and a few open tabs would hold every thread
        lookup = await_result(lookup)
    if lookup.state == Operation.State.DONE:
        return render(request, part, context(lookup.result))
    return render(request, "parts/lookup.html", {"lookup": lookup})


@contextmanager
def told(request: HttpRequest) -> Iterator[None]:
    """Where there is no form: an action's refusal ends the block, and becomes a message."""
    try:
        yield
    except NotAllowedError as error:
        raise PermissionDenied(sentence(error)) from None
    except (InvalidError, EditConflictError) as error:
        messages.error(request, str(error))


def tell_saved(request: HttpRequest, done: str, warnings: Iterable[object]) -> None:
    messages.success(request, done)
    for warning in warnings:
        messages.warning(request, str(warning))


def tell_outcome(request: HttpRequest, operation: Operation, done: str, *, wait: bool = True) -> None:
    operation = await_result(operation) if wait else operation
    match operation.state:
        case Operation.State.REFUSED | Operation.State.FAILED:
            messages.error(request, operation.message)
        case Operation.State.DONE:
            messages.success(request, done)
        case _:
            messages.info(
                request, "The cluster has not answered yet. Your request is kept, and will be carried out."
            )


def went_through(request: HttpRequest, operation: Operation, form: forms.BaseForm, done: str) -> bool:
    """Tells the visitor how the operation ended. A refusal goes on the form."""
    operation = await_result(operation)
    if operation.is_unsuccessful:
        form.add_error(None, operation.message)
        return False
    tell_outcome(request, operation, done, wait=False)
    return True
