"""The audit log, and going back to an earlier revision."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from portal.common.bindings import binding_warnings
from portal.common.shortcuts import actor_of, authorize, params, visible_tenant
from portal.forms.manifest import RevertForm
from portal.views.access_review import keeps_bindings, review_access
from portal.views.rendering import flash_saved, page_of, submitted
from portal.views.rules import scan_context
from tenants import permissions
from tenants.actions.base import EditConflictError
from tenants.actions.lookups import preview_change
from tenants.actions.tenants import revert_tenant
from tenants.models import AuditEntry
from tenants.spec.errors import InvalidError


@require_safe
def log(request: HttpRequest) -> HttpResponse:
    authorize(request, permissions.READ_ALL)
    named = AuditEntry.objects.all().named_like(**params(request, ("actor", "tenant")))
    page = page_of(request, named.search(**params(request, ("q", "source"))))
    return render(request, "audit/index.html", {"page": page, "sources": AuditEntry.Source.choices})


def revert(request: HttpRequest, name: str, revision: UUID) -> HttpResponse:
    tenant = visible_tenant(request, name, permissions.REVERT_TENANT)
    earlier = get_object_or_404(tenant.revisions, uuid=revision)
    form, actor = RevertForm(submitted(request), initial={"based_on": tenant.revision}), actor_of(request)
    if form.is_valid():
        with form.relaying():
            seen = form.cleaned_data["based_on"]
            saved = revert_tenant(actor, earlier, seen, keep_bindings=keeps_bindings(request))
            warnings = [*saved.warnings, *binding_warnings(request, saved.access)]
            flash_saved(request, f"Reverted tenant {name}.", warnings)
            return redirect(tenant)
        form.resend_with("based_on", tenant.revision)  # the preview below is against this one
    context = {"form": form, "tenant": tenant, "revision": earlier}
    try:
        if diff := (dry_run := revert_tenant(actor, earlier, dry_run=True)).diff:
            context |= scan_context(preview_change(actor, tenant, dry_run.tenant, diff, dry_run.warnings))
            context |= review_access(request, dry_run.access)
    except (InvalidError, EditConflictError, permissions.NotAllowedError) as error:
        context |= {"obstacle": str(error), "to_commit": getattr(error, "manifest", "")}
    return render(request, "audit/revert.html", context)
