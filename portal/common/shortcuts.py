"""What views need around an action: who asks, for which tenant, and how it ended."""

import re
import time
from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import Manager, Model, QuerySet
from django.http import Http404, HttpRequest
from django.utils.text import get_text_list

from portal.status.health import liveness
from tenants.actions.base import Actor
from tenants.actions.lookups import look_up
from tenants.models import AuditEntry, Namespace, Operation, QuotaRequest, Tenant, User
from tenants.spec.errors import FieldError

Row = TypeVar("Row", bound=Model)

PATIENCE_SECONDS = 5.0
_POLL_SECONDS = 0.025
_LONGEST_PARAM = 300


def user_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def actor_of(request: HttpRequest) -> Actor:
    by_api = request.path.startswith("/api/")
    return Actor(user_of(request), AuditEntry.Source.API if by_api else AuditEntry.Source.PORTAL)


def existing(rows: QuerySet[Row] | Manager[Row], **lookup: object) -> Row:
    """As get_object_or_404, in words for the API's callers."""
    if row := rows.filter(**lookup).first():
        return row
    raise Http404(f"no such {rows.model._meta.verbose_name}")


def visible_tenant(request: HttpRequest, name: str) -> Tenant:
    """A hidden tenant and a missing one look the same."""
    return existing(Tenant.objects.visible_to(user_of(request)), name=name)


def managed_tenant(request: HttpRequest, name: str) -> Tenant:
    tenant = visible_tenant(request, name)
    if not tenant.is_managed_by(user_of(request)):
        raise PermissionDenied(f"Only admins and the owners of {name} can do this.")
    return tenant


def administered_tenant(request: HttpRequest, name: str, deed: str) -> Tenant:
    tenant = visible_tenant(request, name)
    check_admin(request, deed)
    return tenant


def visible_namespace(request: HttpRequest, name: str, namespace: str) -> Namespace:
    return existing(visible_tenant(request, name).namespaces, name=namespace)


def inspect_namespace(request: HttpRequest, namespace: Namespace, **arguments: str) -> Operation:
    """An answer from moments ago is used again, unless it was asked for with other arguments."""
    if not namespace.is_open_to(user_of(request)):
        raise PermissionDenied(f"Your role in {namespace.tenant} does not cover namespace {namespace}.")
    return look_up(
        actor_of(request), Operation.Kind.INSPECT_NAMESPACE, namespace.tenant, namespace.name, **arguments
    )


def visible_request(request: HttpRequest, request_id: int) -> QuotaRequest:
    return existing(QuotaRequest.objects.visible_to(user_of(request)), pk=request_id)


def check_admin(request: HttpRequest, deed: str) -> None:
    if not user_of(request).is_admin:
        raise PermissionDenied(f"Only admins can {deed}.")


def check_sees_all(request: HttpRequest) -> None:
    if not user_of(request).sees_all:
        raise PermissionDenied("Only admins and auditors can see this.")


def param(request: HttpRequest, name: str) -> str:
    """Without control characters: no name has one, and PostgreSQL refuses NUL."""
    return re.sub(r"[\x00-\x1f]", " ", request.GET.get(name, "")).strip()[:_LONGEST_PARAM]


def params(request: HttpRequest, names: Iterable[str]) -> dict[str, str]:
    return {name: param(request, name) for name in names}


def unheeded_params(request: HttpRequest, heeded: Collection[str]) -> Iterator[FieldError]:
    takes = f", which takes {get_text_list(list(heeded), 'and')}" if heeded else ""
    for name, values in request.GET.lists():
        if name not in heeded:
            yield FieldError(name, f"is not supported on this route{takes}")
        elif len(values) > 1:
            yield FieldError(name, "is given more than once")
        elif len(values[0]) > _LONGEST_PARAM:
            yield FieldError(name, f"must be at most {_LONGEST_PARAM} characters")


def await_results(operations: list[Operation]) -> list[Operation]:
    """Waits briefly for the worker, if Redis is there to tell it. They may still be waiting afterwards."""
    deadline = time.monotonic() + (0 if liveness().replicas is None else PATIENCE_SECONDS)
    waiting = Operation.objects.waiting().filter(pk__in=[each.pk for each in operations])
    while waiting.exists() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    now = Operation.objects.in_bulk([each.pk for each in operations])
    return [now.get(each.pk, each) for each in operations]


def await_result(operation: Operation) -> Operation:
    return await_results([operation])[0]
