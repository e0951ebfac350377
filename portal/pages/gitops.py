"""Tenants as files: uploading manifests, and switching a tenant's source."""

from collections import Counter

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from portal.forms.gitops import SourceForm, UploadForm
from portal.pages.rendering import submitted, went_through
from portal.visitor import actor_of, administered_tenant, check_admin
from tenants.actions.bundles import apply_bundle
from tenants.actions.sources import SourceChoice, switch_source
from tenants.declared.bundle import read_bundle
from tenants.manifests.reader import to_yaml
from tenants.manifests.tenant import manifest
from tenants.models import Tenant


def upload(request: HttpRequest) -> HttpResponse:
    check_admin(request, "import manifests")
    form, preview = UploadForm(submitted(request), request.FILES), None
    if form.is_valid():
        with form.relaying():
            documents = form.documents()
            allow_lossy = form.cleaned_data["allow_lossy"]
            bundle = read_bundle(documents, allow_lossy=allow_lossy)
            is_confirmed = form.was_previewed(documents, allow_lossy) and "apply" in request.POST
            preview = apply_bundle(actor_of(request), bundle, dry_run=not is_confirmed)
            if is_confirmed:
                counts = Counter(each.result for each in preview.results)
                messages.success(
                    request, f"Applied: {', '.join(f'{n} {word}' for word, n in counts.items())}."
                )
                return redirect("tenants")
    return render(request, "tenants/upload.html", {"form": form, "preview": preview})


def source(request: HttpRequest, name: str) -> HttpResponse:
    tenant = administered_tenant(request, name, "switch a tenant's source")
    other = Tenant.Source.MANIFEST if tenant.source == Tenant.Source.PORTAL else Tenant.Source.PORTAL
    form = SourceForm(submitted(request), initial={"source": other.value})
    if form.is_valid():
        with form.relaying():
            choice = SourceChoice.model_validate(form.cleaned_data)
            keeper = "in the portal" if choice.source == "portal" else "by a manifest"
            operation = switch_source(actor_of(request), tenant, choice)
            if went_through(request, operation, form, f"Tenant {name} is now managed {keeper}."):
                return redirect(tenant)
    text = to_yaml(manifest(name, tenant.spec.as_written(), metadata=tenant.metadata))
    return render(request, "tenants/source.html", {"form": form, "tenant": tenant, "text": text})
