"""One replica of the webhook: it follows the certificate, hands over between shifts, and drains."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator

from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from enforcement.webhook.certificate import BadCertificateError, Certificate, bundles_of
from enforcement.webhook.shift import Post, Shift
from tenants.cluster.client import Cluster
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import SECRETS, WEBHOOK_CONFIGURATIONS
from tenants.config import config
from tenants.labels import CERTIFICATE_SECRET, WEBHOOK_CONFIGURATION, Object
from tenants.runtime.monitoring import Address, serve_monitoring

log = logging.getLogger(__name__)

_IDLE_SECONDS, _BUSY_SECONDS = 2, 0.2
_CLUSTER_TIMEOUT_SECONDS = 3
# For every API server to have read a new CA bundle.
_SETTLE_SECONDS = 3
# For busy connections to have moved to the new shift.
_HANDOVER_SECONDS = 2
_RELIEF_TIMEOUT_SECONDS = 120


class Replica:
    def __init__(self, post: Post) -> None:
        self._post = post
        # Not the shared client, whose connections the shifts would inherit.
        self._api = Cluster(config().kubeconfig, _CLUSTER_TIMEOUT_SECONDS)
        self._stopping = threading.Event()
        self._secret_data: Object | None = None
        self._newest: Certificate | None = None
        self._trusted_since: float | None = None
        """When the registrations were first seen to trust the newest certificate."""
        self._shift: Shift | None = None
        self._is_shift_trusted = False
        self._complaint = ""

    def run(self, monitoring: Address | None) -> None:
        """Returns after SIGINT or SIGTERM."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stopping.set())
        serve_monitoring(monitoring, ready=self._trouble, gauges=self._gauges)
        try:
            while not self._stopping.is_set():
                if self._shift and not self._shift.is_alive():
                    sys.exit(1)
                self._look()
                self._serve_newest()
                is_idle = self._shift and self._shift.certificate == self._newest and self._trusted_since
                self._stopping.wait(_IDLE_SECONDS if is_idle else _BUSY_SECONDS)
        finally:
            if self._shift:
                # The API server keeps calling until it hears that this pod is going.
                self._shift.set_fit(False)
                self._shift.retire(config().webhook_drain_seconds)

    def _look(self) -> None:
        try:
            self._read_secret()
            if self._newest and self._trusted_since is None and self._is_trusted(self._newest):
                self._trusted_since = time.monotonic()
            self._complaint = ""
        except (ClusterError, BadCertificateError) as error:
            if type(error).__name__ != self._complaint:
                log.warning("no certificate from the Secret %s: %s", CERTIFICATE_SECRET, error)
            self._complaint = type(error).__name__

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

    def _serve_newest(self) -> None:
        if self._newest is None:
            return
        if self._shift is None:
            self._shift = Shift(self._post, self._newest, relieves=False)
        if self._trusted_since is not None:
            if self._shift.certificate == self._newest:
                self._is_shift_trusted = True
            elif not self._newest.has_expired and time.monotonic() > self._trusted_since + _SETTLE_SECONDS:
                self._hand_over(self._shift, Shift(self._post, self._newest, relieves=True))
        self._shift.set_fit(self._is_shift_trusted and not self._shift.certificate.has_expired)

    def _hand_over(self, old: Shift, new: Shift) -> None:
        while not new.is_synced():
            is_overdue = time.monotonic() > new.started + _RELIEF_TIMEOUT_SECONDS
            if self._stopping.wait(_BUSY_SECONDS) or is_overdue or not new.is_alive():
                log.warning("the processes for the new certificate did not start; keeping the old one")
                new.retire(0)
                return
        self._shift, self._is_shift_trusted = new, True
        old.retire(_HANDOVER_SECONDS)
        log.info("serving a new certificate, valid until %s", new.certificate.expires_at.isoformat())

    def _trouble(self) -> str:
        if self._stopping.is_set():
            return "stopping"
        if self._shift is None:
            return "waiting for a certificate"
        if self._shift.certificate.has_expired:
            return "the certificate has expired"
        if not self._is_shift_trusted:
            return "the API server does not trust the certificate yet"
        return "" if self._shift.is_synced() else "still reading tenants and namespaces"

    def _gauges(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "allotment_webhook_ready", "1 while this replica is ready.", int(not self._trouble())
        )
        if self._shift:
            yield GaugeMetricFamily(
                "allotment_certificate_expiry_timestamp_seconds",
                "When the certificate that this replica serves expires.",
                self._shift.certificate.expires_at.timestamp(),
            )
