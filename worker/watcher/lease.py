"""Leader election on a Lease. It only keeps one watcher active: the ledger fences off old leaders itself.

Not the kubernetes package's LeaderElection, which cannot be stopped and never releases the Lease.
"""

import logging
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

from tenants.cluster.client import Cluster
from tenants.cluster.errors import ClusterError, ConflictError
from tenants.cluster.resources import LEASES
from tenants.labels import WATCHER_LEASE, Object

log = logging.getLogger(__name__)

DURATION_SECONDS = 8
_RENEW_SECONDS = 2
_RETRY_SECONDS = 0.5


class Lease:
    def __init__(self, cluster: Cluster, namespace: str, identity: str) -> None:
        self.is_first = False
        """Whether this process created the Lease. If so, no watcher ran before, and nothing is reserved."""
        self._cluster = cluster
        self._namespace = namespace
        self._identity = identity
        self._held_until = 0.0
        # Expiry is measured on our own clock, from the Lease's last change, since the holder's may differ.
        self._seen_version, self._seen_at = "", 0.0

    def is_held(self) -> bool:
        return time.monotonic() < self._held_until

    def run(self, stopped: threading.Event) -> None:
        """Acquires and renews the Lease until stopped, then releases it."""
        failing = False
        while not stopped.is_set():
            try:
                self._acquire_or_renew()
                failing = False
            except ConflictError:
                pass
            except ClusterError as error:
                if not failing:
                    log.warning("cannot acquire or renew the lease: %s", error)
                failing = True
            stopped.wait(_RENEW_SECONDS if self.is_held() and not failing else _RETRY_SECONDS)
        self._held_until = 0
        with suppress(ClusterError):
            lease = self._read()
            if lease and lease["spec"].get("holderIdentity") == self._identity:
                self._cluster.replace(LEASES, lease | {"spec": {}})

    def _read(self) -> Object | None:
        return self._cluster.get(LEASES, WATCHER_LEASE, self._namespace)

    def _acquire_or_renew(self) -> None:
        started, lease = time.monotonic(), self._read()
        spec = {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": DURATION_SECONDS,
            "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }
        if lease is None:
            self._cluster.create(
                LEASES, {"metadata": {"name": WATCHER_LEASE, "namespace": self._namespace}, "spec": spec}
            )
            self.is_first = not self._seen_version
        else:
            if lease["metadata"]["resourceVersion"] != self._seen_version:
                self._seen_version, self._seen_at = lease["metadata"]["resourceVersion"], time.monotonic()
            holder = (lease.get("spec") or {}).get("holderIdentity")
            if holder and holder != self._identity:
                self._held_until, self.is_first = 0, False
                if time.monotonic() < self._seen_at + DURATION_SECONDS:
                    return
            self._cluster.replace(LEASES, lease | {"spec": spec})
        if not self.is_held():
            log.info("leading as %s", self._identity)
        self._held_until = started + DURATION_SECONDS
