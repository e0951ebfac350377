"""A namespace's page, and creating, capping and deleting one."""

import time
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect

from enforcement.quota.limits import requirements_of
from portal.common.shortcuts import (
    actor_of,
    existing,
    inspect_namespace,
    managed_tenant,
    param,
    user_of,
    visible_namespace,
    visible_tenant,
)
from portal.forms.confirmation import ConfirmationForm
from portal.forms.namespace import CapForm, NamespaceForm
from portal.status.gauges import Gauge, label_for
from portal.status.tenants import live_status
from portal.views.gone import render_gone, unless_gone
from portal.views.rendering import (
    digest_of,
    render_live,
    render_lookup,
    submitted,
    tenant_context,
    went_through,
)
from portal.views.rules import RECENT_REFUSALS
from portal.views.tenant_editing import tell_result
from tenants.actions.edits import edit_tenant
from tenants.actions.operations import FinalizerChoice, create_namespace, delete_namespace, remove_finalizer
from tenants.models import Namespace, Refusal
from tenants.queries.allowances import allowances
from tenants.queries.lookups import Inspection
from tenants.spec.errors import validate
from worker.desired.objects import quota_name

_DELETION_POLL_SECONDS = 10
_COMMANDS = (
    "kubectl config set-context --current --namespace {}",
    "kubectl get all -n {}",
    "kubectl describe quota -n {}",
    "kubectl events --types=Warning -n {}",
)


def _as_of(row: Namespace) -> str:
    """Differs whenever the cluster is worth asking again. Nothing tells of a deletion's progress."""
    return digest_of(str([row.tenant.status, row.terminating and time.time() // _DELETION_POLL_SECONDS]))


@require_safe
def detail(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    if "HX-Request" in request.headers:
        tenant = visible_tenant(request, name)
        if not tenant.namespaces.filter(name=namespace).exists():
            messages.info(request, f"Namespace {namespace} is no longer in {name}.")
            return HttpResponseClientRedirect(tenant.get_absolute_url())
    row = visible_namespace(request, name, namespace)
    status, cap = live_status(row.tenant), row.tenant.spec.namespace_options.caps.get(namespace)
    context = tenant_context(request, status) | {
        "namespace": row,
        "is_open": row.is_open_to(user_of(request)),
        "own": next((each for each in status.namespaces if each.row.name == namespace), None),
        "cap": [(label_for(key), text) for key, text in cap.hard.items()] if cap else [],
        "allowances": allowances(row.tenant.spec, namespace),
        "refusals": Refusal.objects.seen_by(user_of(request), row.tenant).filter(namespace=namespace)[
            :RECENT_REFUSALS
        ],
        "commands": [command.format(namespace) for command in _COMMANDS],
        "as_of": _as_of(row),
    }
    return render_live(request, "namespaces/detail.html", "namespaces/detail_live.html", context)


@require_safe
def inside(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = visible_namespace(request, name, namespace)
    quotas = row.tenant.spec.resource_quotas
    whose = (
        "Of the limit that all namespaces share" if quotas.scope == "Tenant" else "Of each namespace's limit"
    )
    notes = {
        quota_name(index): " · ".join([whose, *map(str, requirements_of(item))])
        for index, item in enumerate(quotas.items)
    }

    def context(result: dict[str, Any]) -> dict[str, Any]:
        gauges = [
            Gauge.from_text(key, quota.used.get(key), text, notes.get(quota.name, "Of its cap"))
            for quota in Inspection.model_validate(result).quotas
            for key, text in quota.hard.items()
        ]
        user = user_of(request)
        may_manage = row.tenant.is_managed_by(user) and (user.is_admin or not row.tenant.spec.cordoned)
        return result | {"gauges": gauges, "namespace": row, "may_manage": may_manage}

    lookup = inspect_namespace(request, row, as_of=_as_of(row))
    return render_lookup(request, lookup, "namespaces/inside.html", context)


@require_safe
def contents(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    return render_lookup(
        request,
        inspect_namespace(request, visible_namespace(request, name, namespace)),
        "namespaces/contents.html",
    )


def edit_cap(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = unless_gone(request, lambda: existing(managed_tenant(request, name).namespaces, name=namespace))
    form = CapForm(submitted(request), namespace, row)
    if row is None or form.is_gone:
        return render_gone(request, form, f"Namespace {namespace}")
    if form.is_valid():
        with form.relaying():
            tell_result(request, edit_tenant(actor_of(request), row.tenant, form.edit))
            return redirect("namespace", name, namespace)
    return render(request, "namespaces/cap.html", {"form": form, "tenant": row.tenant, "namespace": row})


def create(request: HttpRequest, name: str) -> HttpResponse:
    tenant = managed_tenant(request, name)
    form = NamespaceForm(submitted(request), tenant)
    if form.is_valid():
        with form.relaying():
            operation = create_namespace(actor_of(request), tenant, form.namespace)
            if went_through(request, operation, form, f"Created namespace {operation.target}."):
                return redirect(tenant)
    most = tenant.spec.namespace_options.quota
    is_full = most is not None and tenant.namespaces.count() >= most
    return render(request, "namespaces/create.html", {"form": form, "tenant": tenant, "is_full": is_full})


def delete(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    tenant = managed_tenant(request, name)
    row = get_object_or_404(tenant.namespaces, name=namespace)
    form = ConfirmationForm(submitted(request), row.name, row.uid)
    if form.is_valid() and went_through(
        request, delete_namespace(actor_of(request), row), form, f"Deleting namespace {row.name}."
    ):
        return redirect(tenant)
    return render(request, "namespaces/delete.html", {"form": form, "tenant": tenant, "namespace": row})


def finalizer(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    tenant, chosen = managed_tenant(request, name), param(request, "finalizer")
    row = get_object_or_404(tenant.namespaces, name=namespace)
    form = ConfirmationForm(submitted(request), row.name, row.uid)
    if form.is_valid():
        with form.relaying():
            operation = remove_finalizer(
                actor_of(request), row, validate(FinalizerChoice, {"finalizer": chosen})
            )
            if went_through(request, operation, form, f"Removed the finalizer {chosen} in {row.name}."):
                return redirect(tenant)
    context = {"form": form, "tenant": tenant, "namespace": row, "finalizer": chosen}
    return render(request, "namespaces/finalizer.html", context)
