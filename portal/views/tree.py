"""The tree of tenants, and the part of it below one tenant."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from portal.common.shortcuts import param, user_of, visible_tenant
from portal.status.tenants import LiveStatus, live_statuses
from portal.status.tree import branches, counters_in
from portal.views.rendering import render_live, tenant_context
from portal.views.tenants import LIST_POLL_SECONDS
from tenants import permissions
from tenants.models import Tenant


def _tree_context(request: HttpRequest, statuses: list[LiveStatus]) -> dict[str, Any]:
    counters, asked = counters_in([each.tenant for each in statuses]), param(request, "resource")
    chosen = asked if asked in dict(counters) else counters[0][0]
    return {"counters": counters, "counter": chosen, "branches": branches(statuses, chosen)}


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    statuses = live_statuses(list(Tenant.objects.visible_to(user_of(request)).in_trees()))
    context = _tree_context(request, statuses)
    return render_live(request, "tree/index.html", "tree/index_live.html", context, LIST_POLL_SECONDS)


@require_safe
def children(request: HttpRequest, name: str) -> HttpResponse:
    tenant, user = visible_tenant(request, name, permissions.READ_CHILDREN), user_of(request)
    statuses = live_statuses([tenant, *Tenant.objects.visible_to(user).below(tenant)])
    context = tenant_context(request, statuses[0]) | _tree_context(request, statuses) | {"tab": "children"}
    context["may_add"] = all(
        each.allows(user, tenant) for each in (permissions.CREATE_CHILD, permissions.PASS_CORDON)
    )
    return render_live(request, "tree/children.html", "tree/children_live.html", context, LIST_POLL_SECONDS)
