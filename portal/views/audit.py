"""The audit log, and going back to an earlier revision."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from portal.common.bindings import binding_warnings
from portal.common.shortcuts import actor_of, administered_tenant, check_sees_all, params
from portal.forms.manifest import RevertForm
from portal.views.access_review import keeps_bindings, review_access
from portal.views.rendering import page_of, submitted, tell_saved
from portal.views.rules import scan_context
from tenants.actions.base import EditConflictError
from tenants.actions.scans import preview_change
from tenants.actions.tenants import revert_tenant
from tenants.models import AuditEntry
from tenants.spec.errors import InvalidError


@require_safe
def log(request: HttpRequest) -> HttpResponse:
    check_sees_all(request)
    named = AuditEntry.objects.all().named_like(**params(request, ("actor", "tenant")))
    page = page_of(request, named.search(**params(request, ("q", "source"))))
    return render(request, "audit/index.html", {"page": page, "sources": AuditEntry.Source.choices})


def revert(request: HttpRequest, name: str, revision: UUID) -> HttpResponse:
    tenant = administered_tenant(request, name, "revert a tenant")
    earlier = get_object_or_404(tenant.revisions, uuid=revision)
    form, actor = RevertForm(submitted(request), initial={"based_on": tenant.revision}), actor_of(request)
    if form.is_valid():
        with form.relaying():
            saved = revert_tenant(
                actor, earlier, form.cleaned_data["based_on"], keep_bindings=keeps_bindings(request)
            )
            tell_saved(
                request,
                f"Reverted tenant {name}.",
                [*saved.warnings, *binding_warnings(request, saved.access)],
            )
            return redirect(tenant)
        form.resend_with("based_on", tenant.revision)  # the preview below is against this one
    context = {"form": form, "tenant": tenant, "revision": earlier}
    try:
        if diff := (rehearsal := revert_tenant(actor, earlier, dry_run=True)).diff:
            context |= scan_context(preview_change(actor, tenant, rehearsal.tenant, diff, rehearsal.warnings))
            context |= review_access(request, rehearsal.access)
    except (InvalidError, EditConflictError) as error:
        context |= {"obstacle": str(error), "to_commit": getattr(error, "manifest", "")}
    return render(request, "audit/revert.html", context)
