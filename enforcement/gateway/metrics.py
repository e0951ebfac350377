"""Counts and times the gateway's requests."""

from http import HTTPStatus

from aiohttp.web import BaseRequest
from prometheus_client import Histogram

from enforcement.gateway.routes import is_set, is_watch

_REQUESTS = Histogram(
    "allotment_gateway_request_seconds",
    "Time to answer a request, including the API server's.",
    ["code"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 30),
)


def observe(request: BaseRequest, status: int, seconds: float) -> None:
    """Leaves out probes, and the streams that lasted as long as their callers wanted."""
    is_stream = is_watch(request.query) or is_set(request.query, "follow") or "Upgrade" in request.headers
    if request.path not in ("/health", "/ready") and not (is_stream and status < HTTPStatus.BAD_REQUEST):
        _REQUESTS.labels(status).observe(seconds)
