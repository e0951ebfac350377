"""An environment's REST tokens, which have the rights of its creators."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from portal.common.shortcuts import actor_of, tenant_with_environment, user_of
from portal.forms.people import TokenForm
from portal.views.account import issue_once
from portal.views.rendering import page_of, submitted
from tenants import permissions
from tenants.actions.tokens import Issued, create_environment_token


@require_safe
def index(request: HttpRequest, name: str, environment: str) -> HttpResponse:
    tenant = tenant_with_environment(request, name, environment, permissions.READ_TOKENS)
    tokens = tenant.tokens.filter(environment=environment).select_related("user", "issued_by")
    context = {
        "tenant": tenant,
        "environment": environment,
        "page": page_of(request, tokens),
        "may_make": permissions.CHANGE_TENANT.allows(user_of(request), tenant),
        "may_revoke": permissions.MANAGE_TOKENS.allows(user_of(request), tenant),
    }
    return render(request, "environments/tokens.html", context)


def create(request: HttpRequest, name: str, environment: str) -> HttpResponse:
    tenant = tenant_with_environment(request, name, environment, permissions.MANAGE_TOKENS)
    form = TokenForm(submitted(request), is_admin=False)
    form.fields["name"].widget.attrs["placeholder"] = "ci"

    def issue() -> Issued:
        return create_environment_token(actor_of(request), tenant, environment, form.draft())

    back = reverse("tenant-environment-tokens", args=[name, environment])
    return issue_once(request, form, issue, {"tenant": tenant, "environment": environment, "back": back})
