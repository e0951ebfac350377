"""Adopting, moving and releasing namespaces, and offboarding a tenant."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST, require_safe

from portal.common.shortcuts import actor_of, param, visible_namespace, visible_tenant
from portal.common.waiting import await_result, await_results
from portal.forms.confirmation import ConfirmationForm
from portal.forms.transfers import AdoptionForm, MoveForm, OffboardingForm
from portal.status.gauges import Gauge, namespace_gauge, quota_gauges
from portal.status.tenants import LiveStatus, live_status
from portal.views.rendering import flashing_errors, page_of, submit_form, submitted
from tenants import permissions
from tenants.actions.lookups import look_up
from tenants.actions.offboarding import cancel_offboarding, start_offboarding
from tenants.actions.transfers import (
    MAX_AT_ONCE,
    Adoption,
    adopt_namespaces,
    move_namespace,
    release_namespace,
)
from tenants.models import Operation
from tenants.queries.lookups import Candidate, Candidates
from tenants.spec import quantity
from tenants.spec.errors import validate


@require_safe
def choose_adoptions(request: HttpRequest, name: str) -> HttpResponse:
    tenant = visible_tenant(request, name, permissions.ADOPT_NAMESPACE)
    lookup = await_result(look_up(actor_of(request), Operation.Kind.LIST_ADOPTABLE))
    found = [each for each in lookup.result.get("namespaces", ()) if param(request, "q") in each["name"]]
    page = page_of(request, sorted(found, key=lambda each: bool(each["obstacles"])), MAX_AT_ONCE)
    return render(request, "namespaces/adopt.html", {"tenant": tenant, "lookup": lookup, "page": page})


def _gauges_after(status: LiveStatus, coming: list[Candidate]) -> list[tuple[Gauge, Gauge | None]]:
    """Each gauge before and after the adoption. The second is None for kinds that the preview cannot list."""
    quotas = status.tenant.spec.resource_quotas
    added = [
        [quantity.parse(each.adds[index][key]) for each in coming if key in (each.adds[index:] or [{}])[0]]
        for index, item in enumerate(quotas.items)
        for key in item.hard
    ]
    combine = sum if quotas.scope == "Tenant" else max
    count = namespace_gauge(status)
    pairs: list[tuple[Gauge, Gauge | None]] = []
    pairs.append((count, count.using((count.used or 0) + len(coming) * quantity.ONE)))
    for gauge, amounts in zip(quota_gauges(status), added, strict=True):
        is_known = amounts and gauge.used is not None
        pairs.append((gauge, gauge.using(combine([gauge.used or 0, *amounts])) if is_known else None))
    return pairs


def _flash_adoptions(request: HttpRequest, operations: list[Operation]) -> None:
    """Reports the adoptions that have ended. The tenant's page lists those that are still waiting."""
    if done := [each.target for each in operations if each.state == Operation.State.DONE]:
        messages.success(request, f"Adopted namespace{pluralize(done)} {', '.join(done)}.")
    for each in operations:
        if each.is_unsuccessful:
            messages.error(request, f"Could not adopt {each.target}: {each.message}")


def adopt(request: HttpRequest, name: str) -> HttpResponse:
    tenant, actor = visible_tenant(request, name, permissions.ADOPT_NAMESPACE), actor_of(request)
    form = AdoptionForm(submitted(request))
    if form.is_valid():
        with form.relaying():
            operations = await_results(adopt_namespaces(actor, tenant, form.namespaces()))
            _flash_adoptions(request, operations)
            return redirect(tenant)
    with flashing_errors(request):
        names = sorted(set(validate(Adoption, {"names": request.GET.getlist("names")}).names))
        lookup = await_result(look_up(actor, Operation.Kind.PREVIEW_ADOPTION, tenant, names=names))
        found = Candidates.model_validate(lookup.result).namespaces if lookup.result else []
        coming = [each for each in found if not each.obstacles]
        context = {
            "candidates": found,
            "coming": coming,
            "gauges": _gauges_after(live_status(tenant), coming),
        }
        context |= {"form": form, "tenant": tenant, "lookup": lookup}
        return render(request, "namespaces/adopt_preview.html", context)
    return redirect("adopt", name)


def move(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = visible_namespace(request, name, namespace, permissions.MOVE_NAMESPACE)
    form = MoveForm(submitted(request), row)
    destination = form.cleaned_data["destination"] if form.is_valid() else ""
    done = f"Moved namespace {row} to {destination}."
    if submit_form(request, form, lambda actor: move_namespace(actor, row, destination), done):
        return redirect("tenant", destination)
    return render(request, "namespaces/move.html", {"form": form, "tenant": row.tenant, "namespace": row})


def release(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = visible_namespace(request, name, namespace, permissions.RELEASE_NAMESPACE)
    form = ConfirmationForm(submitted(request), row.name, row.uid)
    if submit_form(request, form, lambda actor: release_namespace(actor, row), f"Released namespace {row}."):
        return redirect(row.tenant)
    return render(request, "namespaces/release.html", {"form": form, "tenant": row.tenant, "namespace": row})


def offboard(request: HttpRequest, name: str) -> HttpResponse:
    tenant = visible_tenant(request, name, permissions.OFFBOARD_TENANT)
    form = OffboardingForm(submitted(request), tenant, actor_of(request).user)
    if form.is_valid():
        with form.relaying():
            offboarding = start_offboarding(actor_of(request), tenant, form.draft())
            messages.success(request, f"Tenant {name} is cordoned, and its offboarding has begun.")
            # Without a grace period the tenant's own page is about to go.
            return redirect(tenant) if offboarding.disposition == "delete" else redirect("tenants")
    return render(request, "tenants/offboard.html", {"form": form, "tenant": tenant})


@require_POST
def cancel(request: HttpRequest, name: str) -> HttpResponse:
    tenant = visible_tenant(request, name, permissions.CANCEL_OFFBOARDING)
    with flashing_errors(request):
        cancel_offboarding(actor_of(request), tenant)
        messages.success(request, f"Tenant {name} stays.")
    return redirect(tenant)
