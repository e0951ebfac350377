"""One replica of the webhook: watches the certificate's Secret, and reloads the server when it changes."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator

from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from enforcement.webhook.certificate import BadCertificateError, Certificate, bundles_of
from enforcement.webhook.workers import Workers
from tenants.cluster.client import Cluster
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import SECRETS, WEBHOOK_CONFIGURATIONS
from tenants.config import config
from tenants.labels import CERTIFICATE_SECRET, WEBHOOK_CONFIGURATION, Object
from tenants.runtime.monitoring import Address, serve_monitoring

log = logging.getLogger(__name__)

_IDLE_SECONDS, _BUSY_SECONDS = 2, 0.2
_CLUSTER_TIMEOUT_SECONDS = 3
# Long enough for every API server to read a new CA bundle.
_SETTLE_SECONDS = 3


class Replica:
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        # Not the shared client, whose connections the forked workers would inherit.
        self._api = Cluster(config().kubeconfig, _CLUSTER_TIMEOUT_SECONDS)
        self._stopping = threading.Event()
        self._secret_data: Object | None = None
        self._newest: Certificate | None = None
        self._trusted_since: float | None = None
        """When the webhook configurations were first seen to trust the newest certificate."""
        self._served: Certificate | None = None
        self._is_served_trusted = False
        self._is_reloading = False
        self._last_error = ""

    def run(self, monitoring: Address | None) -> None:
        """Returns after SIGINT or SIGTERM."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stopping.set())
        serve_monitoring(monitoring, ready=self._why_unready, gauges=self._gauges)
        try:
            while not self._stopping.is_set():
                if self._served and not self._workers.is_alive():
                    sys.exit(1)
                if not self._is_reloading:
                    self._poll()
                if self._newest:
                    self._serve(self._newest)
                is_idle = self._served and self._served == self._newest and self._trusted_since
                self._stopping.wait(_IDLE_SECONDS if is_idle else _BUSY_SECONDS)
        finally:
            if self._served:
                self._workers.stop()

    def _poll(self) -> None:
        try:
            self._read_secret()
            if self._newest and self._trusted_since is None and self._is_trusted(self._newest):
                self._trusted_since = time.monotonic()
            self._last_error = ""
        except (ClusterError, BadCertificateError) as error:
            if type(error).__name__ != self._last_error:
                log.warning("no certificate from the Secret %s: %s", CERTIFICATE_SECRET, error)
            self._last_error = type(error).__name__

    def _read_secret(self) -> None:
        secret = self._api.get(SECRETS, CERTIFICATE_SECRET, config().namespace)
        if secret is None:
            raise BadCertificateError("it does not exist yet")
        if secret.get("data") != self._secret_data:
            self._newest, self._trusted_since = Certificate.in_secret(secret), None
            self._secret_data = secret["data"]

    def _is_trusted(self, certificate: Certificate) -> bool:
        found = (self._api.get(resource, WEBHOOK_CONFIGURATION) for resource in WEBHOOK_CONFIGURATIONS)
        return all(each and bundles_of(each) and certificate.is_trusted_by(each) for each in found)

    def _serve(self, newest: Certificate) -> None:
        if self._served is None:
            self._workers.start(newest)
            self._served = newest
        if self._is_reloading:
            if not self._workers.is_reloading():
                self._served, self._is_served_trusted, self._is_reloading = newest, True, False
                log.info("serving a new certificate, valid until %s", newest.expires_at.isoformat())
        elif self._trusted_since is not None:
            has_settled = time.monotonic() > self._trusted_since + _SETTLE_SECONDS
            if self._served == newest:
                self._is_served_trusted = True
            elif has_settled and not newest.has_expired and self._workers.is_synced():
                self._workers.reload(newest)
                self._is_reloading = True
        self._workers.may_be_ready.value = self._is_served_trusted and not self._served.has_expired

    def _why_unready(self) -> str:
        if self._stopping.is_set():
            return "stopping"
        if self._served is None:
            return "waiting for a certificate"
        if self._served.has_expired:
            return "the certificate has expired"
        if not self._is_served_trusted:
            return "the API server does not trust the certificate yet"
        return "" if self._workers.is_synced() else "still reading tenants and namespaces"

    def _gauges(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "allotment_webhook_ready", "1 while this replica is ready.", int(not self._why_unready())
        )
        if self._served:
            yield GaugeMetricFamily(
                "allotment_certificate_expiry_timestamp_seconds",
                "When the certificate that this replica serves expires.",
                self._served.expires_at.timestamp(),
            )
