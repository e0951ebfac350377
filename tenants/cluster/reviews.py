"""Checks a bearer token's right to read a path, by asking the API server."""

import os
import re
import threading
import time
from abc import ABC, abstractmethod
from functools import lru_cache
from http import HTTPStatus

import urllib3
from yarl import URL

from tenants.cluster.client import Cluster
from tenants.cluster.errors import UnavailableError, error_in
from tenants.cluster.resources import ACCESS_REVIEWS, OWN_ACCESS_REVIEWS, TOKEN_REVIEWS
from tenants.cluster.tls import verifying_context

_CACHE_SECONDS = 30
_CACHE_SIZE = 64
_LOCK_TIMEOUT_SECONDS = 5


class Reviewer(ABC):
    def __init__(self, path: str) -> None:
        self._attributes = {"nonResourceAttributes": {"verb": "get", "path": path}}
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

    @abstractmethod
    def _review(self, token: str) -> HTTPStatus: ...


class TokenReviewer(Reviewer):
    """Sends a TokenReview and a SubjectAccessReview under the process's own account."""

    def __init__(self, cluster: Cluster, path: str) -> None:
        super().__init__(path)
        self._cluster = cluster

    def _review(self, token: str) -> HTTPStatus:
        found = self._cluster.create(TOKEN_REVIEWS, {"metadata": {}, "spec": {"token": token}})["status"]
        if not found.get("authenticated"):
            return HTTPStatus.UNAUTHORIZED
        spec = {field: found["user"].get(field) for field in ("uid", "groups", "extra")}
        spec |= {"user": found["user"]["username"], **self._attributes}
        is_allowed = self._cluster.create(ACCESS_REVIEWS, {"metadata": {}, "spec": spec})["status"]["allowed"]
        return HTTPStatus.OK if is_allowed else HTTPStatus.FORBIDDEN


class SelfReviewer(Reviewer):
    """For a process with no account: sends a SelfSubjectAccessReview under the token itself."""

    def __init__(self, authority_file: str, path: str, timeout: float) -> None:
        super().__init__(path)
        self._authority_file = authority_file
        self._timeout = timeout

    def _url(self) -> str:
        # The kubelet sets these two in every pod.
        host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
        if not (host and port and self._authority_file):
            raise UnavailableError(
                "set KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT and ALLOTMENT_CLUSTER_CA_FILE"
            )
        return str(URL.build(scheme="https", host=host, port=int(port), path=OWN_ACCESS_REVIEWS.path()))

    def _review(self, token: str) -> HTTPStatus:
        # With a token that it cannot parse, the API server would take the caller for anonymous.
        if not re.fullmatch(r"[!-~]+", token):
            return HTTPStatus.UNAUTHORIZED
        url, headers = self._url(), {"Authorization": f"Bearer {token}"}
        try:
            trust = verifying_context(self._authority_file)
            with urllib3.PoolManager(ssl_context=trust, retries=False, timeout=self._timeout) as pool:
                answer = pool.request("POST", url, json={"spec": self._attributes}, headers=headers)
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise UnavailableError(f"the API server did not answer: {error}") from error
        if answer.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return HTTPStatus(answer.status)
        if answer.status != HTTPStatus.CREATED:
            raise error_in(answer.status, answer.data)
        return HTTPStatus.OK if answer.json()["status"]["allowed"] else HTTPStatus.FORBIDDEN
