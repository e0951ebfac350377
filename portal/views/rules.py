"""A tenant's refusal log and compliance scans."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from enforcement.quota.limits import Limits, limits_in
from portal.common.shortcuts import actor_of, param, params, user_of, visible_tenant
from portal.status.gauges import label_for, quota_gauges
from portal.status.tenants import LiveStatus, live_status
from portal.views.rendering import page_of, tenant_context
from tenants import permissions
from tenants.actions.lookups import scan_compliance
from tenants.models import Operation, Refusal
from tenants.queries.lookups import Scan
from tenants.spec.quotas import QuotaItem

RECENT_REFUSALS = 3


def scan_context(lookup: Operation) -> dict[str, Any]:
    return {"lookup": lookup, "scan": Scan.model_validate(lookup.result)}


def _native_limits(status: LiveStatus, only: list[str] | None) -> list[str]:
    """The limits that only a native ResourceQuota enforces. The webhook never sees those refusals."""
    spec, found = status.tenant.spec, []
    if spec.resource_quotas.scope == "Namespace":
        found += [
            f"Each namespace's limit on {each.label} (the fullest has {each.reading})"
            for each in quota_gauges(status)
        ]
    limits = Limits(spec)
    return found + [
        f"The cap of {namespace} on {label_for(limit.key)} ({limit.text})"
        for namespace, cap in spec.namespace_options.caps.items()
        if only is None or namespace in only
        for limit in limits_in(QuotaItem.model_construct(hard=cap.hard), namespace)
        if limit.resource not in limits.resources
    ]


@require_safe
def refusals(request: HttpRequest, name: str) -> HttpResponse:
    tenant = visible_tenant(request, name)
    seen = Refusal.objects.seen_by(user_of(request), tenant)
    page = page_of(request, seen.search(**params(request, ("q", "namespace"))))
    status, namespace = live_status(tenant), param(request, "namespace")
    only = permissions.readable_namespaces(user_of(request), tenant)
    if is_known := any(each.row.name == namespace for each in status.namespaces):
        only = [namespace] if only is None or namespace in only else []
    context = tenant_context(request, status) | {
        "tab": "refusals",
        "page": page,
        "native_limits": _native_limits(status, only),
        "command": f"kubectl events --types=Warning -n {namespace if is_known else 'NAMESPACE'}",
    }
    return render(request, "rules/refusals.html", context)


@require_safe
def compliance(request: HttpRequest, name: str) -> HttpResponse:
    tenant = visible_tenant(request, name)
    context = tenant_context(request, live_status(tenant)) | {"tab": "compliance"}
    context |= scan_context(scan_compliance(actor_of(request), tenant))
    return render(request, "rules/compliance.html", context)


@require_safe
def scan(request: HttpRequest, name: str, scan_id: UUID) -> HttpResponse:
    """The part of a page that shows a scan's progress, and then its result."""
    tenant, visible = visible_tenant(request, name), Operation.objects.visible_to(user_of(request))
    lookup = get_object_or_404(visible, tenant=tenant, kind=Operation.Kind.SCAN, pk=scan_id)
    return render(request, "rules/scan.html", {"tenant": tenant} | scan_context(lookup))
