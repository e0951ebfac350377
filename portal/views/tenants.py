"""The list of tenants, and the tabs of one."""

from datetime import timedelta
from itertools import chain

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect

from portal.common.shortcuts import param, params, reachable_tenant, user_of, visible_tenant
from portal.status.gauges import Gauge, namespace_gauge, quota_gauges, summary_gauges, unlimited_gauges
from portal.status.tenants import LiveStatus, live_status, live_statuses
from portal.status.tree import inherited_gauges
from portal.views.rendering import page_of, render_live, tenant_context
from portal.views.rules import RECENT_REFUSALS
from tenants import permissions
from tenants.manifests.reader import to_yaml
from tenants.models import AuditEntry, Offboarding, Operation, Plan, QuotaRequest, Refusal, Tenant
from tenants.queries.defaults import protections
from tenants.queries.departed_namespaces import left_behind
from tenants.queries.people import display_names, only_as_creator
from tenants.spec.errors import InvalidError
from tenants.spec.people import Subject
from tenants.spec.selector_text import parse_selector

# Any change to a ReplicaSet puts it back in its controller's queue, and restarts no pod.
# Lists read many tenants, so they poll less often than one tenant's page.
LIST_POLL_SECONDS = 5
# Long enough that a requester who was away for a weekend still sees it.
_FAILURES_SHOWN_FOR = timedelta(days=7)
_MAX_FAILURES = 5


def table_rows(found: list[LiveStatus]) -> list[tuple[LiveStatus, list[str], list[Gauge | None]]]:
    owners = [each.tenant.declared_spec.owners for each in found]
    called = display_names(chain.from_iterable(owners))
    names = [[called.get((each.kind, each.name), each.name) for each in theirs] for theirs in owners]
    return list(zip(found, names, map(summary_gauges, found), strict=True))


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    tenants = Tenant.objects.visible_to(user_of(request)).search(
        **params(request, ("q", "plan", "source", "parent"))
    )
    try:
        tenants = tenants.labelled(parse_selector(param(request, "labels"), "Labels"))
    except InvalidError as error:
        if "HX-Request" not in request.headers:  # a poll shows no messages, so they would pile up
            messages.error(request, str(error))
        tenants = tenants.none()
    page = page_of(request, tenants)
    choices = {"plans": Plan.objects.values_list("name", flat=True), "sources": Tenant.Source.choices}
    context = {"rows": table_rows(live_statuses(list(page))), "page": page} | choices
    context["created_in"] = only_as_creator(user_of(request))
    return render_live(request, "tenants/index.html", "tenants/index_live.html", context, LIST_POLL_SECONDS)


def _people(tenant: Tenant) -> list[tuple[Subject, str, str]]:
    """Each declared owner and member, with their role and, for a group, its display name."""
    spec = tenant.declared_spec
    roles: list[tuple[Subject, str]] = [(owner, "owner") for owner in spec.owners]
    roles += [(member, member.role) for member in spec.members]
    called = display_names(subject for subject, _ in roles)
    return [(subject, role, called.get((subject.kind, subject.name), "")) for subject, role in roles]


def _failed_requests(tenant: Tenant) -> dict[str, object]:
    """Recent failed operations and a declined quota request, whose author may have left before the answer."""
    since, latest = timezone.now() - _FAILURES_SHOWN_FOR, tenant.quota_requests.first()
    declined = tenant.quota_requests.filter(state=QuotaRequest.State.DECLINED, decided_at__gte=since).first()
    return {
        "unsuccessful": Operation.objects.filter(tenant=tenant).unsuccessful_since(since)[:_MAX_FAILURES],
        "declined": declined if declined == latest else None,
    }


def _to_environments(request: HttpRequest, tenant: Tenant) -> HttpResponse:
    """The only page of a tenant that a creator has. An owner's open page may have just become a creator's."""
    url = reverse("tenant-environments", args=[tenant.name])
    return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else redirect(url)


@require_safe
def overview(request: HttpRequest, name: str) -> HttpResponse:
    tenant = reachable_tenant(request, name)
    if not permissions.READ_TENANT.allows(user_of(request), tenant):
        return _to_environments(request, tenant)
    status, query = live_status(tenant), param(request, "q").lower()
    environment = param(request, "environment")
    listed = [each for each in status.namespaces if environment in ("", each.row.environment)]
    context = tenant_context(request, status) | {
        "tab": "overview",
        "gauges": [namespace_gauge(status), *quota_gauges(status), *unlimited_gauges(status)],
        "namespaces": page_of(request, [each for each in listed if query in each.row.name]),
        "waiting": Operation.objects.changes().waiting().filter(tenant=status.tenant),
        "offboarding": Offboarding.objects.filter(tenant=status.tenant).first(),
        "left_behind": left_behind(status.tenant, status.tenant.spec),
        "open_request": QuotaRequest.objects.open().filter(tenant=status.tenant).first(),
        "labels": sorted(status.tenant.labels.items()),
        "grants": status.tenant.quota_requests.in_force(),
        "refusals": Refusal.objects.seen_by(user_of(request), status.tenant)[:RECENT_REFUSALS],
        "people": _people(status.tenant),
        "protections": protections(status.tenant.lineage),
        "inherited": inherited_gauges(status),
        "sees_parent": any(
            permissions.READ_TENANT.allows(user_of(request), each) for each in tenant.ancestors[:1]
        ),
    }
    context["may_cancel"] = permissions.CANCEL_OFFBOARDING.allows(user_of(request), tenant)
    context |= _failed_requests(status.tenant)
    return render_live(request, "tenants/overview.html", "tenants/overview_live.html", context)


@require_safe
def manifest_tab(request: HttpRequest, name: str) -> HttpResponse:
    tenant = visible_tenant(request, name)
    text, effective = (
        to_yaml(tenant.as_manifest(spec.as_written())) for spec in (tenant.declared_spec, tenant.spec)
    )
    texts = {"text": text, "effective": "" if effective == text else effective}
    context = tenant_context(request, live_status(tenant)) | {"tab": "manifest"} | texts
    return render(request, "tenants/manifest.html", context)


@require_safe
def activity(request: HttpRequest, name: str) -> HttpResponse:
    tenant = visible_tenant(request, name)
    page = page_of(request, AuditEntry.objects.filter(tenant=tenant).search(param(request, "q")))
    context = tenant_context(request, live_status(tenant)) | {"tab": "activity", "page": page}
    return render(request, "tenants/activity.html", context)


@require_safe
def manage(request: HttpRequest, name: str) -> HttpResponse:
    status = live_status(visible_tenant(request, name, permissions.MANAGE_TENANT))
    return render(request, "tenants/manage.html", tenant_context(request, status) | {"tab": "manage"})
