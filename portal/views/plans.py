"""Plans, and a tenant's choice of one. A change that reaches a tenant is previewed first."""

from collections.abc import Mapping

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from portal.common.previews import scan_risky
from portal.common.shortcuts import actor_of, authorize, existing, param, visible_tenant
from portal.forms.confirmation import ConfirmationForm
from portal.forms.editing import EditForm
from portal.forms.plan import PlanChoiceForm, PlanForm
from portal.status.gauges import label_for
from portal.views.gone import render_gone, unless_gone
from portal.views.rendering import flash_saved, page_of, submitted
from tenants import permissions
from tenants.actions.base import MUST_BE_NEW
from tenants.actions.edits import edit_plan
from tenants.actions.plans import SavedPlan, delete_plan, save_plan
from tenants.actions.revisions import spec_yaml
from tenants.actions.tenants import change_plan
from tenants.declared.limits import plain_limits
from tenants.declared.patches import not_in
from tenants.declared.variables import uses_variable
from tenants.models import Plan
from tenants.spec.tenant import stored_spec

_COLUMNS = ("namespaces", "pods", "requests.cpu", "requests.memory")


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    authorize(request, permissions.READ_ALL)
    plans = Plan.objects.filter(name__icontains=param(request, "q")).annotate(size=Count("tenants"))
    page = page_of(request, plans.order_by("name"))
    rows = [(plan, map(plain_limits(stored_spec(plan.spec)).get, _COLUMNS)) for plan in page]
    return render(request, "plans/index.html", {"page": page, "rows": rows})


@require_safe
def detail(request: HttpRequest, name: str) -> HttpResponse:
    authorize(request, permissions.READ_ALL)
    plan = get_object_or_404(Plan, name=name)
    page = page_of(request, plan.tenants.filter(name__icontains=param(request, "q")))
    limits = plain_limits(stored_spec(plan.spec))
    context = {
        "plan": plan,
        "page": page,
        "tenants": [
            (each, not_in(plan.spec_for(each.name), each.declared) != each.declared) for each in page
        ],
        "limits": [(label_for(key), text) for key, text in limits.items()],
        "environments": sorted(stored_spec(plan.spec).environments.items()),
        "text": spec_yaml(plan.spec),
        "uses_variable": uses_variable(plan.spec),
        "ceiling": [(label_for(key), text) for key, text in sorted(plan.ceiling.items())],
    }
    return render(request, "plans/detail.html", context)


def save_or_preview(
    request: HttpRequest, form: EditForm, plan: Plan, template: str, context: Mapping[str, object] = {}
) -> HttpResponse:
    actor, preview = actor_of(request), None
    if form.is_valid():
        with form.relaying():
            preview = edit_plan(actor, plan, form.edit, dry_run=True)
            if not (preview.tenants or preview.untouched) or form.was_previewed(
                preview.diff, preview.tenants
            ):
                return _saved(request, edit_plan(actor, plan, form.edit))
    scans = scan_risky(actor, preview.after, preview.tenants) if preview else {}
    changes = [(name, diff, scans.get(name)) for name, diff in preview.tenants.items()] if preview else []
    shown = {"form": form, "plan": plan, "preview": preview, "changes": changes}
    return render(request, template, {**shown, **context})


def _saved(request: HttpRequest, saved: SavedPlan) -> HttpResponse:
    flash_saved(request, f"Saved plan {saved.plan}. Tenants changed: {len(saved.tenants)}.", saved.warnings)
    return redirect(saved.plan)


def edit(request: HttpRequest, name: str | None = None) -> HttpResponse:
    authorize(request, permissions.CHANGE_PLAN)
    plan = unless_gone(request, lambda: existing(Plan.objects, name=name)) if name else None
    form = PlanForm(submitted(request), plan)
    if (name and plan is None) or form.is_gone:
        return render_gone(request, form, f"Plan {name}")
    if plan:
        return save_or_preview(request, form, plan, "plans/form.html")
    if form.is_valid():
        with form.relaying():
            return _saved(request, save_plan(actor_of(request), form.draft, MUST_BE_NEW))
    return render(request, "plans/form.html", {"form": form})


def delete(request: HttpRequest, name: str) -> HttpResponse:
    authorize(request, permissions.DELETE_PLAN)
    plan = get_object_or_404(Plan, name=name)
    form = ConfirmationForm(submitted(request), name, str(plan.pk))
    if form.is_valid():
        with form.relaying():
            delete_plan(actor_of(request), plan)
            messages.success(request, f"Deleted plan {name}.")
            return redirect("plans")
    return render(request, "plans/delete.html", {"form": form, "plan": plan, "back": plan.get_absolute_url()})


def choose(request: HttpRequest, name: str) -> HttpResponse:
    tenant = visible_tenant(request, name, permissions.CHOOSE_PLAN)
    form, actor, preview = (
        PlanChoiceForm(submitted(request), tenant, actor_of(request).user),
        actor_of(request),
        None,
    )
    if form.is_valid():
        with form.relaying():
            plan, keep_own = form.cleaned_data["plan"], form.cleaned_data["keep_own"]
            seen = str(tenant.revision)
            preview = change_plan(actor, tenant, plan, keep_own=keep_own, based_on=seen, dry_run=True)
            if form.was_previewed(plan, keep_own, preview.diff):
                change_plan(actor, tenant, plan, keep_own=keep_own, based_on=seen)
                done = f"Tenant {name} now has {f'plan {plan}' if plan else 'no plan'}."
                flash_saved(request, done, preview.warnings)
                return redirect(tenant)
    scans = scan_risky(actor, [preview.tenant], {name: preview.diff}) if preview else {}
    context = {"form": form, "tenant": tenant, "preview": preview, "lookup": scans.get(name)}
    return render(request, "plans/choose.html", context)
