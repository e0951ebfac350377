"""Shortcuts for views: the actor, permission checks, visible objects and query parameters."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import Manager, Model, QuerySet
from django.http import Http404, HttpRequest
from django.utils.text import capfirst, get_text_list

from tenants import permissions
from tenants.actions.lookups import look_up
from tenants.models import AuditEntry, Lookup, Namespace, Operation, QuotaRequest, Tenant, User
from tenants.permissions import Actor, Permission
from tenants.spec.errors import FieldError

Row = TypeVar("Row", bound=Model)

_MAX_PARAM_LENGTH = 300


def user_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def actor_of(request: HttpRequest) -> Actor:
    by_api = request.path.startswith("/api/")
    return Actor(user_of(request), AuditEntry.Source.API if by_api else AuditEntry.Source.PORTAL)


def existing(rows: QuerySet[Row] | Manager[Row], **lookup: object) -> Row:
    """Like get_object_or_404, with a message that suits the API's callers."""
    if row := rows.filter(**lookup).first():
        return row
    raise Http404(f"no such {rows.model._meta.verbose_name}")


def authorize(
    request: HttpRequest, permission: Permission, tenant: Tenant | None = None, target: str = ""
) -> None:
    """Answers 403 before a form is shown or a body is parsed. The action checks again."""
    if reason := permission.reason(user_of(request), tenant, target):
        raise PermissionDenied(f"{capfirst(reason)}.")


def visible_tenant(request: HttpRequest, name: str, needs: Permission | None = None) -> Tenant:
    """A hidden tenant and a missing one both give 404, so the permission is checked only afterwards."""
    tenant = existing(Tenant.objects.visible_to(user_of(request)), name=name)
    if needs:
        authorize(request, needs, tenant)
    return tenant


def tenant_with_environment(request: HttpRequest, name: str, environment: str, needs: Permission) -> Tenant:
    tenant = visible_tenant(request, name, needs)
    if environment not in tenant.spec.environments:
        raise Http404("no such environment")
    return tenant


def reachable_tenant(request: HttpRequest, name: str, needs: Permission | None = None) -> Tenant:
    """Also finds the tenant for a creator, so the view must then show only that creator's environments."""
    user = user_of(request)
    tenant = Tenant.objects.visible_to(user).filter(name=name).first()
    tenant = tenant or existing(Tenant.objects.with_creator(user), name=name)
    if needs:
        authorize(request, needs, tenant)
    return tenant


def visible_namespace(
    request: HttpRequest, tenant: str, name: str, needs: Permission | None = None
) -> Namespace:
    """A creator sees only the namespaces of their environments."""
    found = reachable_tenant(request, tenant)
    row = existing(found.namespaces, name=name)
    if not permissions.sees_environment(user_of(request), found, row.environment):
        raise Http404("no such namespace")
    if needs:
        authorize(request, needs, found, name)
    return row


def inspect_namespace(request: HttpRequest, row: Namespace, **arguments: str) -> Lookup:
    """Reuses a recent answer, unless that was asked for with other arguments."""
    authorize(request, permissions.READ_NAMESPACE, row.tenant, row.name)
    return look_up(actor_of(request), Operation.Kind.INSPECT_NAMESPACE, row.tenant, row.name, **arguments)


def visible_request(request: HttpRequest, request_id: int) -> QuotaRequest:
    return existing(QuotaRequest.objects.visible_to(user_of(request)), pk=request_id)


def param(request: HttpRequest, name: str) -> str:
    """A query parameter without control characters: no name has one, and PostgreSQL refuses NUL."""
    return re.sub(r"[\x00-\x1f]", " ", request.GET.get(name, "")).strip()[:_MAX_PARAM_LENGTH]


def params(request: HttpRequest, names: Iterable[str]) -> dict[str, str]:
    return {name: param(request, name) for name in names}


def unsupported_params(request: HttpRequest, supported: Collection[str]) -> Iterator[FieldError]:
    takes = f", which takes {get_text_list(list(supported), 'and')}" if supported else ""
    for name, values in request.GET.lists():
        if name not in supported:
            yield FieldError(name, f"is not supported on this route{takes}")
        elif len(values) > 1:
            yield FieldError(name, "is given more than once")
        elif len(values[0]) > _MAX_PARAM_LENGTH:
            yield FieldError(name, f"must be at most {_MAX_PARAM_LENGTH} characters")
