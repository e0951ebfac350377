"""Tenants as files: uploading manifests, and switching a tenant's source."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from portal.common.bindings import binding_warnings
from portal.common.previews import scan_risky
from portal.common.shortcuts import actor_of, authorize, visible_tenant
from portal.forms.gitops import SourceForm, UploadForm
from portal.views.access_review import keeps_bindings, review_access
from portal.views.rendering import flash_saved, submit_form, submitted
from tenants import permissions
from tenants.actions.bundles import apply_bundle
from tenants.actions.operations import SourceChoice, switch_source
from tenants.manifests.reader import to_yaml
from tenants.models import Tenant
from tenants.queries.expansion import for_manifest


def upload(request: HttpRequest) -> HttpResponse:
    authorize(request, permissions.IMPORT_MANIFESTS)
    form, actor = UploadForm(submitted(request), request.FILES), actor_of(request)
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        with form.relaying():
            bundle, confirmed = form.bundle(), "apply" in request.POST
            keep, seen = keeps_bindings(request), form.cleaned_data["previewed"]
            applied = apply_bundle(actor, bundle, dry_run=not confirmed, keep_bindings=keep, previewed=seen)
            if not applied.dry_run:
                counts = Counter(each.result for each in applied.results)
                done = f"Applied: {', '.join(f'{n} {word}' for word, n in counts.items())}."
                flash_saved(request, done, binding_warnings(request, applied.access))
                return redirect("tenants")
            form.resend_with("previewed", applied.digest)
            diffs = {name: diff for name, (_, diff) in applied.tenants.items()}
            scans = scan_risky(actor, [tenant for tenant, _ in applied.tenants.values()], diffs)
            context |= {"preview": applied, "scans": scans, "is_outdated": confirmed}
            context |= review_access(request, applied.access)
    return render(request, "tenants/upload.html", context)


def source(request: HttpRequest, name: str) -> HttpResponse:
    tenant = visible_tenant(request, name, permissions.SWITCH_SOURCE)
    other = Tenant.Source.MANIFEST if tenant.source == Tenant.Source.PORTAL else Tenant.Source.PORTAL
    form = SourceForm(submitted(request), initial={"source": other.value})
    if form.is_valid():
        choice = SourceChoice(source=form.cleaned_data["source"])
        where = "in the portal" if choice.source == "portal" else "by a manifest"
        done = f"Tenant {name} is now managed {where}."
        if submit_form(request, form, lambda actor: switch_source(actor, tenant, choice), done):
            return redirect(tenant)
    is_portals = tenant.source == Tenant.Source.PORTAL
    text = to_yaml(tenant.as_manifest(for_manifest(tenant.declared, tenant))) if is_portals else ""
    return render(request, "tenants/source.html", {"form": form, "tenant": tenant, "text": text})
