"""Probes and Prometheus metrics, on a port of their own. The metrics name tenants, so they need a token."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_LATEST
from prometheus_client.metrics_core import Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from tenants.cluster.client import Cluster
from tenants.cluster.errors import ClusterError
from tenants.cluster.reviews import Reviewer, SelfReviewer, TokenReviewer
from tenants.config import ConfigError, config
from tenants.labels import METRICS_PATH, METRICS_ROLE

log = logging.getLogger(__name__)

_CLUSTER_TIMEOUT_SECONDS = 3
_REFUSALS = {
    HTTPStatus.UNAUTHORIZED: "send a bearer token that the API server accepts",
    HTTPStatus.FORBIDDEN: f"this token may not get {METRICS_PATH}; bind the ClusterRole {METRICS_ROLE}",
}

Address = tuple[str, int]
Probe = Callable[[], str]
"""Returns why the probe fails, or an empty string."""


class _Gauges(Collector):
    """Computes gauges at each scrape, so they cost nothing in between and a deleted tenant's disappear."""

    def __init__(self, read: Callable[[], Iterable[Metric]]) -> None:
        self._read = read

    def collect(self) -> Iterable[Metric]:
        return self._read()


class _Server(ThreadingHTTPServer):
    def __init__(
        self, address: Address, probes: dict[str, Probe], registry: CollectorRegistry, reviewer: Reviewer
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self.probes = probes
        self.registry = registry
        self.reviewer = reviewer
        super().__init__(address, _Handler)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # without the reverse lookup, which can take seconds


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def handle(self) -> None:
        with suppress(ConnectionError):  # a scraper or a probe that gave up waiting
            super().handle()

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == METRICS_PATH:
            self._send_metrics()
        elif path not in self.server.probes:
            self._send(HTTPStatus.NOT_FOUND, b"not found\n")
        elif problem := self.server.probes[path]():
            self._send(HTTPStatus.SERVICE_UNAVAILABLE, f"{problem}\n".encode())
        else:
            self._send(HTTPStatus.OK, b"ok\n")

    def _send_metrics(self) -> None:
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        try:
            status = self.server.reviewer.status_for(token.strip() if scheme.lower() == "bearer" else "")
        except ClusterError as error:
            log.warning("cannot review a token for %s: %s", METRICS_PATH, error)
            self._send(HTTPStatus.SERVICE_UNAVAILABLE, b"the API server could not review the token\n")
            return
        if status is HTTPStatus.OK:
            self._send(status, generate_latest(self.server.registry), CONTENT_TYPE_LATEST)
        else:
            self._send(status, f"{_REFUSALS[status]}\n".encode())

    def _send(self, status: HTTPStatus, body: bytes, kind: str = "text/plain; charset=utf-8") -> None:
        self.send_response(status)
        if status is HTTPStatus.UNAUTHORIZED:
            self.send_header("WWW-Authenticate", "Bearer")
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def _reviewer(*, has_account: bool) -> Reviewer:
    if not has_account:
        return SelfReviewer(config().cluster_ca_file, METRICS_PATH, _CLUSTER_TIMEOUT_SECONDS)
    # Not the shared client, whose connections forked children would inherit.
    return TokenReviewer(Cluster(config().kubeconfig, _CLUSTER_TIMEOUT_SECONDS), METRICS_PATH)


def serve_monitoring(
    address: Address | None,
    *,
    health: Probe = str,
    ready: Probe | None = None,
    gauges: Callable[[], Iterable[Metric]] = tuple,
    has_account: bool = True,
) -> None:
    """Starts the server in a background thread, unless there is no address.

    A process that answers the probes on its main port gives no `ready`, and serves only metrics here.
    """
    if address is None:
        return
    probes = {"/health": health, "/ready": ready} if ready else {}
    registry = CollectorRegistry()
    registry.register(_Gauges(gauges))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    try:
        server = _Server(address, probes, registry, _reviewer(has_account=has_account))
    except (OSError, OverflowError) as error:
        raise ConfigError(f"cannot listen on {address[0]}:{address[1]}: {error}") from None
    # A forked child that outlived this process would otherwise keep the port from the next one.
    os.register_at_fork(after_in_child=server.socket.close)
    threading.Thread(target=server.serve_forever, args=(60,), name="monitoring", daemon=True).start()
