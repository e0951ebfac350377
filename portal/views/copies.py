"""The page on which owners edit one environment's copies."""

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse

from portal.common.shortcuts import user_of, visible_tenant
from portal.forms.copies import EnvironmentCopiesForm
from portal.views.gone import render_gone, unless_gone
from portal.views.rendering import submitted
from portal.views.tenant_editing import save_edit
from tenants import permissions
from tenants.actions.edits import edit_tenant


def edit(request: HttpRequest, name: str, environment: str) -> HttpResponse:
    tenant = unless_gone(request, lambda: visible_tenant(request, name, permissions.ACT_AS_OWNER))
    form = EnvironmentCopiesForm(submitted(request), tenant, environment, is_admin=user_of(request).is_admin)
    if tenant is None or form.is_gone:
        return render_gone(request, form, f"Tenant {name}")
    if environment not in form.seen.get("environments", ()):
        raise Http404(f"there is no environment {environment}")
    context = {"environment": environment, "back": reverse("tenant-environments", args=[name])}
    return save_edit(request, form, tenant, edit_tenant, "environments/copies.html", context)
