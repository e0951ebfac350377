"""Tenants as files: uploading manifests, and switching a tenant's source."""

from collections import Counter

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from portal.common.bindings import binding_warnings
from portal.common.previews import scan_risky
from portal.common.shortcuts import actor_of, administered_tenant, check_admin
from portal.forms.gitops import SourceForm, UploadForm
from portal.views.access_review import keeps_bindings, review_access
from portal.views.rendering import submitted, went_through
from tenants.actions.bundles import apply_bundle
from tenants.actions.sources import SourceChoice, switch_source
from tenants.manifests.reader import to_yaml
from tenants.manifests.tenant import manifest
from tenants.models import Tenant


def upload(request: HttpRequest) -> HttpResponse:
    check_admin(request, "import manifests")
    form, actor = UploadForm(submitted(request), request.FILES), actor_of(request)
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        with form.relaying():
            bundle, is_confirmed = form.bundle(), "apply" in request.POST
            applied = apply_bundle(
                actor,
                bundle,
                dry_run=not is_confirmed,
                keep_bindings=keeps_bindings(request),
                previewed=form.cleaned_data["previewed"],
            )
            if not applied.dry_run:
                counts = Counter(each.result for each in applied.results)
                messages.success(
                    request, f"Applied: {', '.join(f'{n} {word}' for word, n in counts.items())}."
                )
                for warning in binding_warnings(request, applied.access):
                    messages.warning(request, warning)
                return redirect("tenants")
            form.resend_with("previewed", applied.digest)
            diffs = {name: diff for name, (_, diff) in applied.tenants.items()}
            scans = scan_risky(actor, [tenant for tenant, _ in applied.tenants.values()], diffs)
            context |= {"preview": applied, "scans": scans, "is_outdated": is_confirmed}
            context |= review_access(request, applied.access)
    return render(request, "tenants/upload.html", context)


def source(request: HttpRequest, name: str) -> HttpResponse:
    tenant = administered_tenant(request, name, "switch a tenant's source")
    other = Tenant.Source.MANIFEST if tenant.source == Tenant.Source.PORTAL else Tenant.Source.PORTAL
    form = SourceForm(submitted(request), initial={"source": other.value})
    if form.is_valid():
        with form.relaying():
            choice = SourceChoice(source=form.cleaned_data["source"])
            keeper = "in the portal" if choice.source == "portal" else "by a manifest"
            operation = switch_source(actor_of(request), tenant, choice)
            if went_through(request, operation, form, f"Tenant {name} is now managed {keeper}."):
                return redirect(tenant)
    text = to_yaml(manifest(name, tenant.spec.as_written(), metadata=tenant.metadata))
    return render(request, "tenants/source.html", {"form": form, "tenant": tenant, "text": text})
