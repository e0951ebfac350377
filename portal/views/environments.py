"""The environments of a tenant or a plan, and a namespace's change of environment."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from portal.common.shortcuts import (
    actor_of,
    authorize,
    existing,
    reachable_tenant,
    user_of,
    visible_namespace,
    visible_tenant,
)
from portal.forms.environment import EnvironmentChoiceForm, EnvironmentForm, EnvironmentRemovalForm
from portal.status.environments import environment_cards
from portal.status.tenants import live_status
from portal.views.gone import render_gone, unless_gone
from portal.views.plans import save_or_preview
from portal.views.rendering import render_live, submit_form, submitted, tenant_context
from portal.views.rules import scan_context
from portal.views.tenant_editing import save_edit
from tenants import permissions
from tenants.actions.edits import edit_tenant
from tenants.actions.lookups import preview_environment
from tenants.actions.transfers import change_environment
from tenants.models import Plan
from tenants.spec.tenant import TenantSpec, stored_spec

_Form = type[EnvironmentForm] | type[EnvironmentRemovalForm]
_TEMPLATE = "environments/form.html"


@require_safe
def index(request: HttpRequest, name: str) -> HttpResponse:
    tenant, user = reachable_tenant(request, name), user_of(request)
    status = live_status(tenant)
    cards = [
        each for each in environment_cards(status) if permissions.sees_environment(user, tenant, each.name)
    ]
    context = tenant_context(request, status) | {"tab": "environments", "cards": cards}
    context["sees_tokens"] = permissions.READ_TOKENS.allows(user, tenant)
    part = "index_live" if context["sees_tenant"] else "creator_live"
    return render_live(request, "environments/index.html", f"environments/{part}.html", context)


def _check_exists(request: HttpRequest, spec: TenantSpec, environment: str) -> None:
    """A form that was opened earlier still goes on to the merge, which says who removed the environment."""
    if environment and environment not in spec.environments and request.method != "POST":
        raise Http404(f"there is no environment {environment}")


def edit_in_tenant(
    request: HttpRequest, name: str, environment: str = "", form_class: _Form = EnvironmentForm
) -> HttpResponse:
    tenant = unless_gone(request, lambda: visible_tenant(request, name, permissions.EDIT_ENVIRONMENT))
    form = form_class(submitted(request), tenant, environment)
    if tenant is None or form.is_gone:
        return render_gone(request, form, f"Tenant {name}")
    _check_exists(request, tenant.spec, environment)
    back = reverse("tenant-environments", args=[name])
    context = {"environment": environment, "is_removal": form_class is EnvironmentRemovalForm, "back": back}
    return save_edit(request, form, tenant, edit_tenant, _TEMPLATE, context)


def edit_in_plan(
    request: HttpRequest, name: str, environment: str = "", form_class: _Form = EnvironmentForm
) -> HttpResponse:
    authorize(request, permissions.EDIT_ENVIRONMENT)
    plan = unless_gone(request, lambda: existing(Plan.objects, name=name))
    form = form_class(submitted(request), plan, environment)
    if plan is None or form.is_gone:
        return render_gone(request, form, f"Plan {name}")
    _check_exists(request, stored_spec(plan.spec), environment)
    back = plan.get_absolute_url()
    context = {"environment": environment, "is_removal": form_class is EnvironmentRemovalForm, "back": back}
    return save_or_preview(request, form, plan, _TEMPLATE, context)


def remove_in_tenant(request: HttpRequest, name: str, environment: str) -> HttpResponse:
    return edit_in_tenant(request, name, environment, EnvironmentRemovalForm)


def remove_in_plan(request: HttpRequest, name: str, environment: str) -> HttpResponse:
    return edit_in_plan(request, name, environment, EnvironmentRemovalForm)


def change(request: HttpRequest, name: str, namespace: str) -> HttpResponse:
    row = visible_namespace(request, name, namespace, permissions.CHANGE_ENVIRONMENT)
    form, preview = EnvironmentChoiceForm(submitted(request), row), {}
    if form.is_gone:
        return render_gone(request, form, f"Namespace {namespace}")
    back = reverse("namespace", args=[name, namespace])
    if form.is_valid():
        chosen = form.cleaned_data["environment"]
        if chosen == row.environment:
            return redirect(back)
        lookup = preview_environment(actor_of(request), row, chosen)
        done = f"Namespace {row} is now in {f'environment {chosen}' if chosen else 'no environment'}."
        if not form.was_previewed(chosen, lookup.arguments["diff"]):
            preview = scan_context(lookup)
        elif submit_form(request, form, lambda actor: change_environment(actor, row, chosen), done):
            return redirect(back)
    context = {"form": form, "tenant": row.tenant, "namespace": row, "back": back}
    return render(request, "namespaces/environment.html", context | preview)
