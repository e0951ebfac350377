"""Checks a bearer token's right to read a path, by TokenReview and SubjectAccessReview."""

import threading
import time
from functools import lru_cache
from http import HTTPStatus

from tenants.cluster.client import Cluster
from tenants.cluster.errors import UnavailableError
from tenants.cluster.resources import ACCESS_REVIEWS, TOKEN_REVIEWS

_CACHE_SECONDS = 30
_CACHE_SIZE = 64
_LOCK_TIMEOUT_SECONDS = 5


class TokenReviewer:
    def __init__(self, cluster: Cluster, path: str) -> None:
        self._cluster = cluster
        self._path = path
        # One review at a time, so that made-up tokens cannot flood the API server through us.
        self._lock = threading.Lock()
        self._cached = lru_cache(_CACHE_SIZE)(self._review_under_lock)

    def status_for(self, token: str) -> HTTPStatus:
        """OK, UNAUTHORIZED or FORBIDDEN. Raises ClusterError."""
        if not token:
            return HTTPStatus.UNAUTHORIZED
        return self._cached(token, time.monotonic() // _CACHE_SECONDS)

    def _review_under_lock(self, token: str, _period: float) -> HTTPStatus:
        if not self._lock.acquire(timeout=_LOCK_TIMEOUT_SECONDS):
            raise UnavailableError("too many tokens are waiting for their review")
        try:
            return self._review(token)
        finally:
            self._lock.release()

    def _review(self, token: str) -> HTTPStatus:
        found = self._cluster.create(TOKEN_REVIEWS, {"metadata": {}, "spec": {"token": token}})["status"]
        if not found.get("authenticated"):
            return HTTPStatus.UNAUTHORIZED
        spec = {field: found["user"].get(field) for field in ("uid", "groups", "extra")}
        spec |= {
            "user": found["user"]["username"],
            "nonResourceAttributes": {"verb": "get", "path": self._path},
        }
        is_allowed = self._cluster.create(ACCESS_REVIEWS, {"metadata": {}, "spec": spec})["status"]["allowed"]
        return HTTPStatus.OK if is_allowed else HTTPStatus.FORBIDDEN
