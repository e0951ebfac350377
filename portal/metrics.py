"""The web process's metrics. They name no tenant and no person."""

import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from prometheus_client import Counter, Histogram

_REQUESTS = Histogram(
    "allotment_web_request_seconds",
    "Time to answer a request for a page or to the REST API.",
    ["handler", "code"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10),
)
_LOGINS = Counter("allotment_logins", "Logins through the identity provider.", ["outcome"])
GOOD_LOGINS, FAILED_LOGINS = _LOGINS.labels("done"), _LOGINS.labels("failed")


def timed(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        started, response = time.perf_counter(), get_response(request)
        handler = "api" if request.path.startswith("/api/") else "page"
        _REQUESTS.labels(handler, response.status_code).observe(time.perf_counter() - started)
        return response

    return middleware
