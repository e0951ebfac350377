"""The user's own kubeconfig and tokens, and the list of all tokens."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from portal.common.kubeconfig import kubeconfig_response, server_url
from portal.common.shortcuts import actor_of, authorize, param, user_of
from portal.forms.people import TokenForm
from portal.views.rendering import flashing_errors, page_of, submitted
from tenants import permissions
from tenants.actions.tokens import Issued, create_token, revoke_token
from tenants.config import config
from tenants.models import ApiToken

_REMEMBERED_FORMS = 20


@require_safe
def account(request: HttpRequest) -> HttpResponse:
    tokens = user_of(request).tokens.select_related("user")
    return render(request, "account/index.html", {"page": page_of(request, tokens), "server": server_url()})


@require_safe
def kubeconfig(request: HttpRequest) -> HttpResponse:
    return kubeconfig_response(user_of(request))


@require_safe
def all_tokens(request: HttpRequest) -> HttpResponse:
    authorize(request, permissions.READ_ALL)
    tokens = ApiToken.objects.visible_to(user_of(request)).search(param(request, "q"))
    return render(request, "people/tokens.html", {"page": page_of(request, tokens), "tab": "tokens"})


def issue_once(
    request: HttpRequest, form: TokenForm, issue: Callable[[], Issued], context: dict[str, Any]
) -> HttpResponse:
    """Shows the form, and then the new token's secret."""
    if form.is_valid():
        used, nonce = request.session.get("token_forms", []), str(form.cleaned_data["nonce"])
        if nonce in used:  # a reload sends the form again
            messages.info(request, "That token has been made, and its secret is shown only once.")
            return redirect(context["back"])
        with form.relaying():
            # No redirect: the secret would have to be stored somewhere on the way.
            made = issue()._asdict() | {"portal": config().public_url}
            request.session["token_forms"] = [nonce, *used[:_REMEMBERED_FORMS]]
            return render(request, "account/token_made.html", context | made)
    return render(request, "account/token_form.html", context | {"form": form})


def new_token(request: HttpRequest) -> HttpResponse:
    form = TokenForm(submitted(request), is_admin=permissions.MAKE_SERVICE_TOKEN.allows(user_of(request)))
    context = {"back": reverse("account")}
    return issue_once(request, form, lambda: create_token(actor_of(request), form.draft()), context)


@require_POST
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(ApiToken.objects.visible_to(user_of(request)), pk=token_id)
    with flashing_errors(request):
        revoke_token(actor_of(request), token)
        messages.success(request, f"Revoked token {token}.")
    if token.tenant:
        return redirect("tenant-environment-tokens", token.tenant.name, token.environment)
    return redirect("account" if token.user == request.user else "tokens")
