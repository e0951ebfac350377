from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.db import DatabaseError, connection, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRefresh

from portal.api.errors import error_body
from tenants.config import config
from tenants.database.high_water import Mark, raise_mark
from tenants.database.trust import Verdict, check_database

View = Callable[[HttpRequest], HttpResponse]

_POLICY = "default-src 'self'; base-uri 'none'; object-src 'none'; frame-ancestors 'none'; form-action 'self'"
_CLOSED = {
    Verdict.RESTORED: (
        "the database was restored, so all logins and tokens are void. "
        "The portal opens again once the worker has compared it with the cluster"
    ),
    Verdict.UNSURE: (
        "the database's server has restarted or changed, and it is not yet known whether it was restored. "
        "The portal opens again once Redis or the worker can tell"
    ),
}


def probes(get_response: View) -> View:
    """First in line: the kubelet asks by pod address, which is no allowed host."""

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


def public_scheme(get_response: View) -> View:
    """Behind an ingress that ends TLS, the public URL is a surer guide than a forwarded header."""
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
    reason = _CLOSED[verdict]
    if not request.path.startswith("/api/"):
        # Without the request, so that nothing reads the visitor's login.
        page = render_to_string("503.html", {"reason": reason})
        return HttpResponse(page, status=HTTPStatus.SERVICE_UNAVAILABLE, headers={"Retry-After": "5"})
    if verdict is Verdict.RESTORED:
        status, headers = HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": "Bearer"}
    else:
        status, headers = HTTPStatus.SERVICE_UNAVAILABLE, {"Retry-After": "5"}
    return JsonResponse(error_body(reason), status=status, headers=headers)


def trusted_database(get_response: View) -> View:
    """New logins wait too: a backup also brings back removed people, and the roles of former owners."""

    def middleware(request: HttpRequest) -> HttpResponse:
        verdict, _ = check_database()
        if verdict is not Verdict.TRUSTED:
            return _closed(request, verdict)
        if request.method in ("GET", "HEAD"):
            return get_response(request)
        before, response = Mark.newest(), get_response(request)
        if Mark.newest() != before:
            # Before the answer, so that a revocation which was confirmed is never forgotten.
            transaction.on_commit(raise_mark)
        return response

    return middleware


class LoginRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        # Otherwise a page that polls would paste the login page into itself.
        if "HX-Request" in request.headers:
            return HttpResponseClientRefresh()
        # Afterwards the browser comes with GET, which a button's own URL does not take.
        if request.method == "POST":
            return redirect_to_login(request.headers.get("Referer", "/"))
        return super().handle_no_permission(request, view_func)
