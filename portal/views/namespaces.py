"""A namespace's page, and creating, capping and deleting one."""

import time
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe
from django_htmx.http import HttpResponseClientRedirect

from enforcement.quota.limits import requirements_of
from portal.common.shortcuts import (
    actor_of,
    inspect_namespace,
    param,
    reachable_tenant,
    user_of,
    visible_namespace,
)
from portal.forms.confirmation import ConfirmationForm
from portal.forms.namespace import CapForm, NamespaceForm
from portal.status.gauges import Gauge, label_for
from portal.status.sleep import sleep_status
from portal.status.tenants import live_status
from portal.views.gone import render_gone, unless_gone
from portal.views.rendering import (
    digest_of,
    render_live,
    render_lookup,
    submit_form,
    submitted,
    tenant_context,
)
from portal.views.rules import RECENT_REFUSALS
from portal.views.tenant_editing import flash_result
from tenants import permissions
from tenants.actions.edits import edit_tenant
from tenants.actions.operations import FinalizerChoice, create_namespace, delete_namespace, remove_finalizer
from tenants.models import Namespace, Refusal
from tenants.queries.allowances import allowances
from tenants.queries.copies import copies_in
from tenants.queries.lookups import Inspection
from tenants.spec.errors import validate
from worker.desired.objects import ENVIRONMENT_QUOTA, quota_name

_DELETION_POLL_SECONDS = 10
_COMMANDS = (
    "kubectl config set-context --current --namespace {}",
    "kubectl get all -n {}",
    "kubectl describe quota -n {}",
    "kubectl events --types=Warning -n {}",
)


def _as_of(row: Namespace) -> str:
    """A cache key for the namespace's inspection. No event reports a deletion's progress, so time does."""
    return digest_of(str([row.tenant.status, row.terminating and time.time() // _DELETION_POLL_SECONDS]))


@require_safe
def detail(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    if "HX-Request" in request.headers:
        tenant = reachable_tenant(request, name)
        found = tenant.namespaces.filter(name=namespace).first()
        if not (found and permissions.sees_environment(user_of(request), tenant, found.environment)):
            messages.info(request, f"Namespace {namespace} is no longer in {name}.")
            return HttpResponseClientRedirect(tenant.get_absolute_url())
    row = visible_namespace(request, name, namespace)
    status, cap = live_status(row.tenant), row.tenant.spec.namespace_options.caps.get(namespace)
    refusals = Refusal.objects.seen_by(user_of(request), row.tenant).filter(namespace=namespace)
    context = tenant_context(request, status) | {
        "namespace": row,
        "is_open": permissions.READ_NAMESPACE.allows(user_of(request), row.tenant, namespace),
        "own": next((each for each in status.namespaces if each.row.name == namespace), None),
        "cap": [(label_for(key), text) for key, text in cap.hard.items()] if cap else [],
        "allowances": allowances(row.spec, namespace),
        "sleep": sleep_status(row),
        "copies": (copies := copies_in(row)),
        "has_failed_copies": any(each.state == "failed" for each in copies),
        "refusals": refusals[:RECENT_REFUSALS],
        "commands": [command.format(namespace) for command in _COMMANDS],
        "as_of": _as_of(row),
    }
    is_theirs = permissions.MANAGE_NAMESPACE.allows(user_of(request), row.tenant, namespace)
    context["may_change_namespace"] = context["may_change"] or (is_theirs and not row.tenant.is_cordoned)
    return render_live(request, "namespaces/detail.html", "namespaces/detail_live.html", context)


@require_safe
def inside(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = visible_namespace(request, name, namespace)
    quotas = row.tenant.spec.resource_quotas
    is_shared = quotas.scope == "Tenant"
    whose = "Of the limit that all namespaces share" if is_shared else "Of each namespace's limit"
    notes = {
        quota_name(index): " · ".join([whose, *map(str, requirements_of(item))])
        for index, item in enumerate(quotas.items)
    }
    for above in row.tenant.ancestors:
        for index in range(len(above.spec.resource_quotas.items)):
            notes[f"{quota_name(index)}.{above}"] = f"Of the limit that {above} sets for each namespace"
    notes[ENVIRONMENT_QUOTA] = f"Of the limit that environment {row.environment} shares"

    def context(result: dict[str, Any]) -> dict[str, Any]:
        gauges = [
            Gauge.from_text(key, quota.used.get(key), text, notes.get(quota.name, "Of its cap"))
            for quota in Inspection.model_validate(result).quotas
            for key, text in quota.hard.items()
        ]
        may_manage = permissions.CHANGE_TENANT.allows(user_of(request), row.tenant)
        return result | {"gauges": gauges, "namespace": row, "may_manage": may_manage}

    lookup = inspect_namespace(request, row, as_of=_as_of(row))
    return render_lookup(request, lookup, "namespaces/inside.html", context)


@require_safe
def contents(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    lookup = inspect_namespace(request, visible_namespace(request, name, namespace))
    return render_lookup(request, lookup, "namespaces/contents.html")


def edit_cap(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = unless_gone(request, lambda: visible_namespace(request, name, namespace, permissions.ACT_AS_OWNER))
    form = CapForm(submitted(request), namespace, row)
    if row is None or form.is_gone:
        return render_gone(request, form, f"Namespace {namespace}")
    if form.is_valid():
        with form.relaying():
            flash_result(request, edit_tenant(actor_of(request), row.tenant, form.edit))
            return redirect("namespace", name, namespace)
    return render(request, "namespaces/cap.html", {"form": form, "tenant": row.tenant, "namespace": row})


def create(request: HttpRequest, name: str) -> HttpResponse:
    tenant = reachable_tenant(request, name, permissions.ACT_AS_CREATOR)
    only = permissions.confined_to(user_of(request), tenant)
    form = NamespaceForm(submitted(request), tenant, param(request, "environment"), only)
    done = "Created namespace {target}."
    if submit_form(request, form, lambda actor: create_namespace(actor, tenant, form.namespace), done):
        return redirect(tenant)
    most = tenant.spec.namespace_options.quota
    is_full = not only and most is not None and tenant.namespaces.count() >= most
    return render(request, "namespaces/create.html", {"form": form, "tenant": tenant, "is_full": is_full})


def delete(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = visible_namespace(request, name, namespace, permissions.ACT_ON_NAMESPACE)
    form = ConfirmationForm(submitted(request), row.name, row.uid)
    done = f"Deleting namespace {row}."
    if submit_form(
        request, form, lambda actor: delete_namespace(actor, row, form.cleaned_data["name"]), done
    ):
        return redirect(row.tenant)
    return render(request, "namespaces/delete.html", {"form": form, "tenant": row.tenant, "namespace": row})


def finalizer(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = visible_namespace(request, name, namespace, permissions.REMOVE_FINALIZER)
    form, chosen = ConfirmationForm(submitted(request), row.name, row.uid), param(request, "finalizer")
    choice, done = {"finalizer": chosen}, f"Removed the finalizer {chosen} in {row}."
    if submit_form(
        request, form, lambda actor: remove_finalizer(actor, row, validate(FinalizerChoice, choice)), done
    ):
        return redirect(row.tenant)
    context = {"form": form, "tenant": row.tenant, "namespace": row, "finalizer": chosen}
    return render(request, "namespaces/finalizer.html", context)
