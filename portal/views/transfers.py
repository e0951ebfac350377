"""Adopting, moving and releasing namespaces, and offboarding a tenant."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST, require_safe

from portal.common.shortcuts import actor_of, administered_tenant, await_result, await_results, param
from portal.forms.confirmation import ConfirmationForm
from portal.forms.transfers import AdoptionForm, MoveForm, OffboardingForm
from portal.status.gauges import Gauge, namespace_gauge, quota_gauges
from portal.status.tenants import LiveStatus, live_status
from portal.views.rendering import page_of, submitted, told, went_through
from tenants.actions.lookups import look_up
from tenants.actions.offboarding import cancel_offboarding, start_offboarding
from tenants.actions.transfers import (
    MOST_AT_ONCE,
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
    tenant = administered_tenant(request, name, "adopt a namespace")
    lookup = await_result(look_up(actor_of(request), Operation.Kind.LIST_ADOPTABLE))
    found = [each for each in lookup.result.get("namespaces", ()) if param(request, "q") in each["name"]]
    page = page_of(request, sorted(found, key=lambda each: bool(each["obstacles"])), MOST_AT_ONCE)
    return render(request, "namespaces/adopt.html", {"tenant": tenant, "lookup": lookup, "page": page})


def _afterwards(status: LiveStatus, coming: list[Candidate]) -> list[tuple[Gauge, Gauge | None]]:
    """Each gauge now, and with the namespaces in the tenant. None for kinds that the preview cannot list."""
    quotas = status.tenant.spec.resource_quotas
    added = [
        [quantity.parse(each.adds[index][key]) for each in coming if key in (each.adds[index:] or [{}])[0]]
        for index, item in enumerate(quotas.items)
        for key in item.hard
    ]
    combine = sum if quotas.scope == "Tenant" else max
    count = namespace_gauge(status)
    pairs: list[tuple[Gauge, Gauge | None]] = [
        (count, count.using((count.used or 0) + len(coming) * quantity.ONE))
    ]
    for gauge, amounts in zip(quota_gauges(status), added, strict=True):
        is_known = amounts and gauge.used is not None
        pairs.append((gauge, gauge.using(combine([gauge.used or 0, *amounts])) if is_known else None))
    return pairs


def _tell_adoptions(request: HttpRequest, operations: list[Operation]) -> None:
    """The tenant's page itself lists those that are still waiting."""
    if done := [each.target for each in operations if each.state == Operation.State.DONE]:
        messages.success(request, f"Adopted namespace{pluralize(done)} {', '.join(done)}.")
    for each in operations:
        if each.is_unsuccessful:
            messages.error(request, f"Could not adopt {each.target}: {each.message}")


def adopt(request: HttpRequest, name: str) -> HttpResponse:
    tenant, actor = administered_tenant(request, name, "adopt a namespace"), actor_of(request)
    form = AdoptionForm(submitted(request))
    if form.is_valid():
        with form.relaying():
            operations = await_results(adopt_namespaces(actor, tenant, form.namespaces()))
            _tell_adoptions(request, operations)
            return redirect(tenant)
    with told(request):
        names = sorted(set(validate(Adoption, {"names": request.GET.getlist("names")}).names))
        lookup = await_result(look_up(actor, Operation.Kind.PREVIEW_ADOPTION, tenant, names=names))
        found = Candidates.model_validate(lookup.result).namespaces if lookup.result else []
        coming = [each for each in found if not each.obstacles]
        context = {"candidates": found, "coming": coming, "gauges": _afterwards(live_status(tenant), coming)}
        return render(
            request,
            "namespaces/adopt_preview.html",
            context | {"form": form, "tenant": tenant, "lookup": lookup},
        )
    return redirect("adopt", name)


def move(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    tenant = administered_tenant(request, name, "move a namespace")
    row = get_object_or_404(tenant.namespaces, name=namespace)
    form = MoveForm(submitted(request), row)
    if form.is_valid():
        with form.relaying():
            destination = form.cleaned_data["destination"]
            operation = move_namespace(actor_of(request), row, destination)
            if went_through(request, operation, form, f"Moved namespace {namespace} to {destination}."):
                return redirect("tenant", destination)
    return render(request, "namespaces/move.html", {"form": form, "tenant": tenant, "namespace": row})


def release(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    tenant = administered_tenant(request, name, "release a namespace")
    row = get_object_or_404(tenant.namespaces, name=namespace)
    form = ConfirmationForm(submitted(request), row.name, row.uid)
    if form.is_valid() and went_through(
        request, release_namespace(actor_of(request), row), form, f"Released namespace {namespace}."
    ):
        return redirect(tenant)
    return render(request, "namespaces/release.html", {"form": form, "tenant": tenant, "namespace": row})


def offboard(request: HttpRequest, name: str) -> HttpResponse:
    tenant = administered_tenant(request, name, "offboard a tenant")
    form = OffboardingForm(submitted(request), tenant)
    if form.is_valid():
        with form.relaying():
            offboarding = start_offboarding(actor_of(request), tenant, form.draft())
            messages.success(request, f"Tenant {name} is cordoned, and its offboarding has begun.")
            # Without a grace period the tenant's own page is about to go.
            return redirect(tenant) if offboarding.disposition == "delete" else redirect("tenants")
    return render(request, "tenants/offboard.html", {"form": form, "tenant": tenant})


@require_POST
def cancel(request: HttpRequest, name: str) -> HttpResponse:
    tenant = administered_tenant(request, name, "cancel an offboarding")
    with told(request):
        cancel_offboarding(actor_of(request), tenant)
        messages.success(request, f"Tenant {name} stays.")
    return redirect(tenant)
