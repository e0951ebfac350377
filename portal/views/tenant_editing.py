"""Creating, editing and deleting a tenant."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from enforcement.admission.tenants import deletion_obstacles
from portal.common.bindings import binding_warnings
from portal.common.previews import is_risky
from portal.common.shortcuts import actor_of, authorize, existing, param, user_of, visible_tenant
from portal.forms.confirmation import ConfirmationForm
from portal.forms.editing import EditForm
from portal.forms.manifest import SpecYamlForm
from portal.forms.tenant import TenantForm
from portal.views.access_review import keeps_bindings, review_access
from portal.views.gone import render_gone, unless_gone
from portal.views.rendering import flash_saved, submit_form, submitted
from portal.views.rules import scan_context
from tenants import permissions
from tenants.actions.edits import create_tenant, edit_manifest, edit_tenant
from tenants.actions.lookups import preview_change
from tenants.actions.operations import delete_tenant
from tenants.actions.tenants import Saved
from tenants.models import Tenant
from tenants.queries.delegation import plans_under

_OUTCOMES = {
    "created": "Created tenant {}.",
    "changed": "Saved tenant {}.",
    "unchanged": "Nothing changed in {}.",
}


def flash_result(request: HttpRequest, saved: Saved) -> None:
    warnings = [*saved.warnings, *binding_warnings(request, saved.access)]
    flash_saved(request, _OUTCOMES[saved.result].format(saved.tenant), warnings)


def _preview(request: HttpRequest, form: EditForm, tenant: Tenant, dry_run: Saved) -> dict[str, Any]:
    """Context for a preview, which those who may see one get on request or for a risky change."""
    actor = actor_of(request)
    is_due = is_risky(tenant, dry_run.tenant) and not form.was_previewed(dry_run.diff)
    if not (permissions.PREVIEW_CHANGE.allows(actor.user, tenant) and (is_due or "preview" in request.POST)):
        return {}
    return scan_context(preview_change(actor, tenant, dry_run.tenant, dry_run.diff, dry_run.warnings))


def save_edit(
    request: HttpRequest,
    form: EditForm,
    tenant: Tenant,
    action: Callable[..., Saved],
    template: str,
    context: Mapping[str, Any] = {},
) -> HttpResponse:
    """Saves the form, unless a preview is due first. It then goes to the `back` of the context, if any."""
    actor, first = actor_of(request), {}
    if form.is_valid():
        with form.relaying():
            dry_run = action(actor, tenant, form.edit, dry_run=True)
            first = _preview(request, form, tenant, dry_run) | review_access(request, dry_run.access)
            if not first:
                flash_result(request, action(actor, tenant, form.edit, keep_bindings=keeps_bindings(request)))
                return redirect(context.get("back", tenant))
    return render(request, template, {"form": form, "tenant": tenant, **context, **first})


def create(request: HttpRequest) -> HttpResponse:
    user, name, above = user_of(request), param(request, "plan"), param(request, "parent")
    parent = (
        unless_gone(request, lambda: visible_tenant(request, above, permissions.CREATE_CHILD))
        if above
        else None
    )
    if not (parent or (above and Tenant.objects.open_to_children_of(user).exists())):
        authorize(request, permissions.CREATE_TENANT)
    plans = plans_under(user, parent)
    plan = unless_gone(request, lambda: existing(plans, name=name)) if name else None
    form, review = TenantForm(submitted(request), None, user, plan, above), {}
    if "start" in request.POST or (name and plan is None):
        typed, form = form, TenantForm(None, None, user, plan, above)
        if name and plan is None:
            problem = f"Plan {name} has been deleted, so nothing was saved. What you typed is below."
            messages.error(request, problem)
        form.keep_input_of(typed)
    elif form.is_valid():
        with form.relaying():
            save = partial(create_tenant, actor_of(request), form.cleaned_data["name"], plan, form.edit)
            if not (review := review_access(request, save(dry_run=True).access)):
                flash_result(request, saved := save())
                return redirect(saved.tenant)
    return render(request, "tenants/form.html", {"form": form, "plans": plans, "parent": above} | review)


def edit(request: HttpRequest, name: str) -> HttpResponse:
    tenant = unless_gone(request, lambda: visible_tenant(request, name, permissions.ACT_AS_OWNER))
    form = TenantForm(submitted(request), tenant, user_of(request), tenant.plan if tenant else None)
    if tenant is None or form.is_gone:
        return render_gone(request, form, f"Tenant {name}")
    return save_edit(request, form, tenant, edit_tenant, "tenants/form.html")


def edit_yaml(request: HttpRequest, name: str) -> HttpResponse:
    tenant = unless_gone(request, lambda: visible_tenant(request, name, permissions.EDIT_YAML))
    form = SpecYamlForm(submitted(request), name, tenant)
    if tenant is None or form.is_gone:
        return render_gone(request, form, f"Tenant {name}")
    return save_edit(request, form, tenant, edit_manifest, "tenants/yaml.html")


def delete(request: HttpRequest, name: str) -> HttpResponse:
    tenant = visible_tenant(request, name, permissions.DELETE_TENANT)
    form = ConfirmationForm(submitted(request), name, str(tenant.pk))
    if submit_form(request, form, lambda actor: delete_tenant(actor, tenant), f"Deleted tenant {name}."):
        return redirect("tenants")
    obstacles = deletion_obstacles(
        prevented=tenant.spec.prevent_deletion,
        has_namespaces=tenant.namespaces.exists(),
        children=[each.name for each in tenant.children.all()],
    )
    return render(request, "tenants/delete.html", {"form": form, "tenant": tenant, "obstacles": obstacles})
