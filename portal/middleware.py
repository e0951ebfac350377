from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import RequestDataTooBig
from django.db import DatabaseError, connection, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse, RawPostDataException, UnreadablePostError
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRefresh

from portal.api.errors import error_body, unavailable
from tenants.config import config
from tenants.database.high_water import Mark, raise_mark
from tenants.database.trust import Verdict, check_database

View = Callable[[HttpRequest], HttpResponse]

_POLICY = "default-src 'self'; base-uri 'none'; object-src 'none'; frame-ancestors 'none'; form-action 'self'"
_CLOSED = {
    Verdict.RESTORED: (
        "the database was restored, so all logins and tokens are revoked. "
        "The portal opens again once the worker has compared it with the cluster"
    ),
    Verdict.UNSURE: (
        "the database's server has restarted or changed, and it is not yet known whether it was restored. "
        "The portal opens again once Redis or the worker can tell"
    ),
}


def probes(get_response: View) -> View:
    """Must be the first middleware: the kubelet probes by pod address, which ALLOWED_HOSTS would refuse."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path not in ("/health", "/ready"):
            return get_response(request)
        if request.path == "/ready":
            try:
                with connection.cursor() as cursor:
                    cursor.execute("SELECT 1")
            except DatabaseError:
                return HttpResponse("the database is unreachable\n", "text/plain", status=503)
        return HttpResponse("ok\n", "text/plain")

    return middleware


def keep_alive(get_response: View) -> View:
    """Reads an ignored request body. Otherwise Granian drops the connection under the next request."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        with suppress(RawPostDataException, RequestDataTooBig, UnreadablePostError):
            _ = request.body
        return response

    return middleware


def public_scheme(get_response: View) -> View:
    """Takes the scheme from the public URL. Behind an ingress, that is safer than a forwarded header."""
    scheme = config().public_url.partition(":")[0] or "http"

    def middleware(request: HttpRequest) -> HttpResponse:
        request.META["wsgi.url_scheme"] = scheme
        return get_response(request)

    return middleware


def page_headers(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers["Content-Security-Policy"] = _POLICY
        add_never_cache_headers(response)
        return response

    return middleware


def _closed(request: HttpRequest, verdict: Verdict) -> HttpResponse:
    if verdict is Verdict.RESTORED and request.path.startswith("/api/"):
        body, headers = error_body(_CLOSED[verdict]), {"WWW-Authenticate": "Bearer"}
        return JsonResponse(body, status=HTTPStatus.UNAUTHORIZED, headers=headers)
    return unavailable(request, _CLOSED[verdict])


def trusted_database(get_response: View) -> View:
    """Closes the portal after a restore, even to logins: a backup brings back removed people and roles."""

    def middleware(request: HttpRequest) -> HttpResponse:
        verdict, _ = check_database()
        if verdict is not Verdict.TRUSTED:
            return _closed(request, verdict)
        if request.method in ("GET", "HEAD"):
            return get_response(request)
        before, response = Mark.newest(), get_response(request)
        if Mark.newest() != before:
            # Before responding, so that a restore cannot silently undo a confirmed revocation.
            transaction.on_commit(raise_mark)
        return response

    return middleware


class LoginRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # Otherwise a page that polls would paste the login page into itself.
        if "HX-Request" in request.headers:
            return HttpResponseClientRefresh()
        # After the login the browser sends a GET, which this URL may not accept.
        if request.method == "POST":
            return redirect_to_login(request.headers.get("Referer", "/"))
        return super().handle_no_permission(request, view_func)
