"""The Lease that names the one ledger in use, and lists the webhook processes that may have used any.

It is in the cluster, because Redis can be lost, or have two primaries. Both facts are in one object, so a
process is either listed before a new ledger is named, or learns of that ledger when it lists itself.
"""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from tenants.cluster.client import Cluster
from tenants.cluster.errors import ConflictError, NotFoundError
from tenants.cluster.resources import LEASES
from tenants.labels import GROUP, LEDGER_LEASE, Object, annotations_of

# A process may reserve for this long after it began its last renewal.
DURATION_SECONDS = 8
# Stands for the processes that ran before the Lease was created. It never answers.
_UNLISTED = "unlisted"
_MEMBER = f"webhook.{GROUP}/"


class LeaseState(NamedTuple):
    ledger: str
    """Empty until a watcher names one."""
    members: dict[str, str]
    """Each process, with a value that changes at every renewal."""
    version: str


def _state(lease: Object) -> LeaseState:
    members = {
        key.removeprefix(_MEMBER): value
        for key, value in annotations_of(lease).items()
        if key.startswith(_MEMBER)
    }
    ledger = (lease.get("spec") or {}).get("holderIdentity") or ""
    return LeaseState(ledger, members, lease["metadata"]["resourceVersion"])


class LedgerLease:
    """The methods raise ClusterError."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self._cluster = cluster
        self._namespace = namespace

    def read(self) -> LeaseState | None:
        lease = self._cluster.get(LEASES, LEDGER_LEASE, self._namespace)
        return _state(lease) if lease else None

    def read_or_create(self, *, is_first: bool = False) -> LeaseState:
        """`is_first` says that no process can have reserved anything."""
        if state := self.read():
            return state
        annotations = {} if is_first else {_MEMBER + _UNLISTED: secrets.token_hex(4)}
        metadata = {"name": LEDGER_LEASE, "namespace": self._namespace, "annotations": annotations}
        return _state(self._cluster.create(LEASES, {"metadata": metadata}))

    def _merge(self, patch: Object) -> LeaseState:
        return _state(self._cluster.merge(LEASES, LEDGER_LEASE, patch, self._namespace))

    def name(self, ledger: str) -> None:
        """Never name a ledger twice: a process that has left it must not return to it."""
        self._merge({"spec": {"holderIdentity": ledger}})

    def renew(self, member: str) -> str | None:
        """Lists the process, and returns the ledger that is named at that moment. None without a Lease."""
        with suppress(NotFoundError):
            return self._merge({"metadata": {"annotations": {_MEMBER + member: secrets.token_hex(4)}}}).ledger
        return None

    def remove(self, members: Iterable[str], version: str = "") -> None:
        """With `version`, does nothing if the Lease has changed since."""
        precondition = {"resourceVersion": version} if version else {}
        annotations = dict.fromkeys(_MEMBER + each for each in members)
        with suppress(ConflictError, NotFoundError):
            self._merge({"metadata": {"annotations": annotations, **precondition}})
