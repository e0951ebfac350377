import logging
from datetime import timedelta
from typing import Any

from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe
from mozilla_django_oidc.views import OIDCAuthenticationCallbackView, OIDCAuthenticationRequestView

from portal.auth.logout import end_session_url, keep_hint, pop_hint
from portal.auth.provider import LoginError, library_setting
from portal.metrics import FAILED_LOGINS, GOOD_LOGINS
from tenants.config import config

log = logging.getLogger(__name__)

_FINISHED = "finished_login"
_STALE = "this login was started too long ago, or in another browser"


@login_not_required
@require_safe
def login_page(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        return redirect("home")
    return render(request, "login.html", {"next": request.GET.get("next", "")})


@login_not_required
@require_POST
def logout(request: HttpRequest) -> HttpResponse:
    hint = pop_hint(request.session)
    auth.logout(request)
    try:
        url = end_session_url(hint)
    except LoginError as error:
        log.warning("could not end a session at the identity provider: %s", error)
        return render(request, "logged_out.html")
    if not url:
        return redirect("login")
    # Not a redirect, which the policy's form-action would block on its way to another site.
    response = render(request, "logged_out.html", {"provider_url": url})
    response["Refresh"] = f"0; url={url}"
    return response


def _failed(request: HttpRequest, error: LoginError, status: int) -> HttpResponse:
    FAILED_LOGINS.inc()
    log.warning("a login failed: %s%s", error, f" ({error.__cause__})" if error.__cause__ else "")
    return render(request, "login.html", {"failure": str(error)}, status=status)


class Start(OIDCAuthenticationRequestView):  # type: ignore[misc]
    get_settings = staticmethod(library_setting)

    def get(self, request: HttpRequest) -> Any:
        try:
            return super().get(request)
        except LoginError as error:
            return _failed(request, error, 502)


class Callback(OIDCAuthenticationCallbackView):  # type: ignore[misc]
    def get(self, request: HttpRequest) -> Any:
        state, destination = request.session.get(_FINISHED, (None, ""))
        if request.user.is_authenticated and request.GET.get("state", "") == state:  # a reload, or Back
            return redirect(destination)
        try:
            if "error" in request.GET:  # the library would log the user out, so any link could do that
                raise LoginError("the identity provider refused the login")
            return super().get(request)
        except SuspiciousOperation:
            return _failed(request, LoginError(_STALE), 403)
        except LoginError as error:
            return _failed(request, error, 403)

    def login_failure(self) -> Any:
        raise LoginError(_STALE)

    def login_success(self) -> Any:
        response = super().login_success()
        self.request.session[_FINISHED] = self.request.GET["state"], response["Location"]
        GOOD_LOGINS.inc()
        keep_hint(self.request.session, self.request.id_token)
        # A fixed expiry time, so that activity cannot postpone the next login, which rereads the groups.
        self.request.session.set_expiry(timedelta(hours=config().login_hours))
        self.request.session.clear_expired()  # so that nobody has to schedule `clearsessions`
        return response
