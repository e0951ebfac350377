"""Pages for making and deciding quota requests."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from portal.common.shortcuts import actor_of, authorize, params, user_of, visible_request, visible_tenant
from portal.forms.quota_request import DecisionForm, QuotaRequestForm
from portal.status.dashboard import allocations
from portal.status.gauges import Gauge, label_for, namespace_gauge, quota_gauges
from portal.status.tenants import live_status, live_statuses
from portal.views.rendering import may_administer, page_of, submitted
from tenants import permissions
from tenants.actions.quota_requests import decide_request, request_quota
from tenants.declared.limits import by_counter, plain_limits
from tenants.models import QuotaRequest, Tenant
from tenants.spec import quantity


def _raisable_gauges(tenant: Tenant) -> dict[str, Gauge]:
    status, limits = live_status(tenant), plain_limits(tenant.spec)
    return {
        gauge.counter: gauge
        for gauge in (namespace_gauge(status), *quota_gauges(status))
        if gauge.counter in limits and gauge.hard == quantity.parse(limits[gauge.counter])
    }


def _outcome(asked: QuotaRequest, key: str) -> tuple[str, str]:
    """The amount granted for one limit, and a note if the limit differs from it today."""
    granted, limit = asked.granted.get(key), plain_limits(asked.tenant.spec).get(key)
    if granted is None:
        return "Nothing", ""
    if asked.until and not asked.is_in_force:
        return granted, "Ended"
    if limit is None:
        return granted, "No effect: there is no such limit now"
    if quantity.parse(limit) > quantity.parse(granted):
        return granted, f"No effect: the limit is {limit} anyway"
    return granted, "" if quantity.parse(limit) == quantity.parse(granted) else f"The limit is {limit} now"


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    visible = QuotaRequest.objects.visible_to(user_of(request))
    page = page_of(request, visible.search(**params(request, ("q", "tenant", "state"))))
    return render(request, "requests/index.html", {"page": page, "states": QuotaRequest.State.choices})


def create(request: HttpRequest, name: str) -> HttpResponse:
    tenant = visible_tenant(request, name, permissions.REQUEST_QUOTA)
    gauges = list(_raisable_gauges(tenant).values())
    ceiling = by_counter(tenant.ceiling)
    form = QuotaRequestForm(submitted(request), gauges, ceiling)
    if form.is_valid():
        with form.relaying():
            made = request_quota(actor_of(request), tenant, form.draft)
            deciders = f"the owners of {tenant.parent_id}" if tenant.parent_id else "the admins"
            done = "Approved at once." if made.granted else f"Your request is with {deciders}."
            messages.success(request, done)
            return redirect(made)
    earlier = tenant.quota_requests.open().first()
    context = {"form": form, "tenant": tenant, "gauges": gauges, "earlier": earlier}
    return render(request, "requests/create.html", context)


def detail(request: HttpRequest, request_id: int) -> HttpResponse:
    found, user = visible_request(request, request_id), user_of(request)
    if request.method == "POST":
        authorize(request, permissions.ACT_AS_OWNER, found.tenant)
    form = DecisionForm(submitted(request), found)
    if form.is_valid():
        with form.relaying():
            decided = decide_request(actor_of(request), found, form.decision)
            has_ended = request.POST["verdict"] == "end"
            done = "The grant has ended." if has_ended else f"Request {decided.pk} is {decided.state}."
            messages.success(request, done)
            return redirect(decided)
    gauges, is_open = _raisable_gauges(found.tenant), found.state == QuotaRequest.State.OPEN
    everyone = (
        live_statuses(list(Tenant.objects.all())) if permissions.READ_ALL.allows(user) and is_open else []
    )
    context = {
        "form": form,
        "asked": found,
        "tenant": found.tenant,
        "is_open": is_open,
        "may_decide": (may_decide := may_administer(user, found.tenant)),
        "may_manage": may_decide or permissions.WITHDRAW_REQUEST.allows(user, found.tenant),
        "rows": [
            (label_for(key), gauges.get(key), found.before[key], found.asked[key], _outcome(found, key))
            for key in sorted(found.asked)
        ],
        "status": live_status(found.tenant),
        "allocations": allocations(everyone) if everyone else [],
    }
    return render(request, "requests/detail.html", context)
