"""Helpers for pages: paging, live parts, forms and flash messages."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string

from portal.common.shortcuts import actor_of, user_of
from portal.common.waiting import await_result
from portal.forms.base import RelayingForm
from portal.status.tenants import LiveStatus
from portal.templatetags.portal import sentence
from tenants import permissions
from tenants.actions.base import EditConflictError
from tenants.models import Operation, Tenant, User
from tenants.permissions import Actor, NotAllowedError
from tenants.spec.errors import InvalidError

PAGE_SIZE = 25


def submitted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def page_of(request: HttpRequest, rows: Any, size: int = PAGE_SIZE) -> "Page[Any]":
    return Paginator(rows, size).get_page(request.GET.get("page"))


def may_administer(user: User, tenant: Tenant) -> bool:
    """Whether to offer what only admins and the owners of an ancestor can do."""
    return permissions.MANAGE_TENANT.allows(user, tenant) and permissions.PASS_CORDON.allows(user, tenant)


def tenant_context(request: HttpRequest, status: LiveStatus) -> dict[str, Any]:
    user, tenant = user_of(request), status.tenant
    may_manage = permissions.ACT_AS_OWNER.allows(user, tenant)
    return {
        "tenant": tenant,
        "status": status,
        "may_manage": may_manage,
        "may_change": permissions.CHANGE_TENANT.allows(user, tenant),
        "may_administer": may_administer(user, tenant),
        "sees_children": permissions.READ_CHILDREN.allows(user, tenant),
        "sees_tenant": permissions.READ_TENANT.allows(user, tenant),
        "creates_in": [] if tenant.is_cordoned else tenant.environments_of(user),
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
    """Renders the part of a page that needs the cluster. It loads separately, so the page never waits."""
    lookup = await_result(lookup)
    if lookup.state == Operation.State.DONE:
        return render(request, part, context(lookup.result))
    return render(request, "parts/lookup.html", {"lookup": lookup})


@contextmanager
def flashing_errors(request: HttpRequest) -> Iterator[None]:
    """For views without a form: an action's error ends the block, and becomes a flash message or a 403."""
    try:
        yield
    except NotAllowedError as error:
        raise PermissionDenied(sentence(error)) from None
    except (InvalidError, EditConflictError) as error:
        messages.error(request, str(error))


def flash_saved(request: HttpRequest, done: str, warnings: Iterable[object]) -> None:
    messages.success(request, done)
    for warning in warnings:
        messages.warning(request, str(warning))


def flash_outcome(request: HttpRequest, operation: Operation, done: str) -> None:
    if operation.is_unsuccessful:
        messages.error(request, operation.message)
    elif operation.state == Operation.State.DONE:
        messages.success(request, done)
    else:
        messages.info(
            request, "The cluster has not answered yet. Your request is kept, and will be carried out."
        )


def submit_form(
    request: HttpRequest, form: RelayingForm, action: Callable[[Actor], Operation], done: str
) -> bool:
    """Runs a valid form's action, and waits for its operation. False if the form must be shown again.

    In the message `done`, {target} stands for the operation's target.
    """
    if form.is_valid():
        with form.relaying():
            operation = await_result(action(actor_of(request)))
            if not operation.is_unsuccessful:
                flash_outcome(request, operation, done.replace("{target}", operation.target))
                return True
            form.add_error(None, operation.message)
    return False
