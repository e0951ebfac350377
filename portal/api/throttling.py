import time

from django.core.cache import cache
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from tenants.config import config

_WINDOW_SECONDS = 60


class PerAccount(BaseThrottle):
    """Counts in each web process's memory, so that it keeps working while Redis is unreachable."""

    def allow_request(self, request: Request, view: object) -> bool:
        # Callers without a token share one count, since a forwarded address can be forged.
        key = f"requests:{request.user.pk}:{time.time() // _WINDOW_SECONDS}"
        cache.add(key, 0, 2 * _WINDOW_SECONDS)
        return cache.incr(key) <= config().api_requests_per_minute

    def wait(self) -> float:
        return _WINDOW_SECONDS - time.time() % _WINDOW_SECONDS
