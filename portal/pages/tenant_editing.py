"""Creating, editing and deleting a tenant."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from enforcement.tenant_objects import deletion_obstacles
from portal.forms.base import RelayingForm
from portal.forms.confirmation import ConfirmationForm
from portal.forms.manifest import SpecYamlForm
from portal.forms.tenant import TenantForm
from portal.leaving import binding_warnings
from portal.pages.access_review import keeps_bindings, review_access
from portal.pages.rendering import submitted, tell_saved, went_through
from portal.pages.rules import scan_context
from portal.previews import is_risky
from portal.visitor import actor_of, administered_tenant, check_admin, managed_tenant, param, user_of
from tenants.actions.base import StaleEditError
from tenants.actions.operations import delete_tenant
from tenants.actions.revisions import spec_diff
from tenants.actions.scans import preview_change
from tenants.actions.tenants import Saved, save_tenant
from tenants.declared.spec import DeclaredSpec
from tenants.models import Plan, Tenant
from tenants.spec.errors import validate

_OUTCOMES = {
    "created": "Created tenant {}.",
    "changed": "Saved tenant {}.",
    "unchanged": "Nothing changed in {}.",
}


def _apply(
    request: HttpRequest, form: RelayingForm, name: str, spec: DeclaredSpec, *, dry_run: bool
) -> Saved:
    """When someone else has saved meanwhile, the form shows what saving again would change."""
    based_on = form.cleaned_data["based_on"]
    try:
        return save_tenant(
            actor_of(request), name, spec, based_on, dry_run=dry_run, keep_bindings=keeps_bindings(request)
        )
    except StaleEditError:
        if now := Tenant.objects.filter(name=name).first():
            form.overtake(now.revision, spec_diff(now.declared, spec.as_written()))
        raise


def _preview(
    request: HttpRequest, form: RelayingForm, tenant: Tenant | None, name: str, spec: DeclaredSpec
) -> dict[str, Any]:
    """Empty when it is time to save. An admin sees a change first on asking, or when it may hurt."""
    rehearsal = _apply(request, form, name, spec, dry_run=True)
    if tenant is None or not user_of(request).is_admin:
        return review_access(request, rehearsal.access)
    was_seen = form.was_previewed(rehearsal.diff)
    if "preview" in request.POST or (is_risky(tenant, rehearsal.tenant) and not was_seen):
        return scan_context(
            preview_change(actor_of(request), tenant, rehearsal.tenant, rehearsal.diff, rehearsal.warnings)
        )
    return review_access(request, rehearsal.access)


def save_spec(request: HttpRequest, form: RelayingForm, name: str, spec: DeclaredSpec) -> HttpResponse:
    saved = _apply(request, form, name, spec, dry_run=False)
    tell_saved(
        request,
        _OUTCOMES[saved.result].format(name),
        [*saved.warnings, *binding_warnings(request, saved.access)],
    )
    return redirect(saved.tenant)


def _tenant_form(request: HttpRequest, tenant: Tenant | None, plan: Plan | None) -> HttpResponse:
    form = TenantForm(submitted(request), tenant, is_admin=user_of(request).is_admin, plan=plan)
    preview = {}
    if form.is_valid():
        with form.relaying():
            spec = form.declared_spec()
            if not (preview := _preview(request, form, tenant, form.manifest.metadata.name, spec)):
                return save_spec(request, form, form.manifest.metadata.name, spec)
    plans = [] if tenant else Plan.objects.all()
    return render(request, "tenants/form.html", {"form": form, "tenant": tenant, "plans": plans} | preview)


def create(request: HttpRequest) -> HttpResponse:
    check_admin(request, "create a tenant")
    plan = param(request, "plan")
    return _tenant_form(request, None, get_object_or_404(Plan, name=plan) if plan else None)


def edit(request: HttpRequest, name: str) -> HttpResponse:
    tenant = managed_tenant(request, name)
    return _tenant_form(request, tenant, tenant.plan)


def edit_yaml(request: HttpRequest, name: str) -> HttpResponse:
    tenant = administered_tenant(request, name, "edit a tenant as YAML")
    form, preview = SpecYamlForm(submitted(request), tenant), {}
    if form.is_valid():
        with form.relaying():
            spec = validate(DeclaredSpec, form.cleaned_data["spec"], "spec")
            if not (preview := _preview(request, form, tenant, name, spec)):
                return save_spec(request, form, name, spec)
    return render(request, "tenants/yaml.html", {"form": form, "tenant": tenant} | preview)


def delete(request: HttpRequest, name: str) -> HttpResponse:
    tenant = administered_tenant(request, name, "delete a tenant")
    form = ConfirmationForm(submitted(request), name, str(tenant.pk))
    if form.is_valid():
        with form.relaying():
            if went_through(
                request, delete_tenant(actor_of(request), tenant), form, f"Deleted tenant {name}."
            ):
                return redirect("tenants")
    obstacles = deletion_obstacles(
        prevented=tenant.spec.prevent_deletion, has_namespaces=tenant.namespaces.exists()
    )
    return render(request, "tenants/delete.html", {"form": form, "tenant": tenant, "obstacles": obstacles})
