"""Registers a node, and keeps it Ready by renewing its Lease."""

import time
from datetime import UTC, datetime

from portal.cli.sandbox.home import HOST
from portal.cli.sandbox.nodes.annotations import is_lost
from portal.cli.sandbox.nodes.inventory import CAPACITY, Node
from portal.cli.sandbox.nodes.loop import retried_later, start_loop
from portal.cli.sandbox.nodes.times import timestamp
from tenants.cluster.cache import Cache, slim
from tenants.cluster.client import Cluster
from tenants.cluster.resources import LEASES, NODES
from tenants.labels import Object

_RENEW_SECONDS = 2
_CONDITIONS = (
    ("MemoryPressure", "False", "KubeletHasSufficientMemory"),
    ("DiskPressure", "False", "KubeletHasNoDiskPressure"),
    ("PIDPressure", "False", "KubeletHasSufficientPID"),
    ("Ready", "True", "KubeletReady"),
)


def is_ready(node: Object) -> bool:
    conditions = node["status"].get("conditions", ())
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)


def _healthy() -> list[Object]:
    now = timestamp(time.time())
    common = {"lastHeartbeatTime": now, "lastTransitionTime": now, "message": "The node is simulated."}
    return [{"type": kind, "status": status, "reason": why, **common} for kind, status, why in _CONDITIONS]


class NodeStatus:
    def __init__(self, cluster: Cluster, node: Node) -> None:
        self._cluster = cluster
        self._node = node
        self._cache = Cache(cluster, NODES, slim, fieldSelector=f"metadata.name={node.name}")
        self._renew_at = 0.0

    def start(self, port: int) -> None:
        self._register(port)
        start_loop(self._report, self._cache)

    def if_alive(self) -> Object | None:
        """The Node, unless it is lost or deleted. As with a kubelet, only a restart registers it again."""
        node = self._cache.get(self._node.name)
        return None if node is None or is_lost(node) else node

    def _register(self, port: int) -> None:
        name, version = self._node.name, self._cluster.request("GET", "/version")["gitVersion"]
        metadata = {"name": name, "labels": self._node.labels}
        node = self._cluster.apply(NODES, {"metadata": metadata, "spec": {"podCIDR": self._node.pod_cidr}})
        status = {
            "capacity": CAPACITY,
            "allocatable": CAPACITY,
            # With no host name here, the API server looks up nothing when it asks for a pod's log.
            "addresses": [{"type": "InternalIP", "address": HOST}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
            "nodeInfo": {
                "kubeletVersion": version,
                "operatingSystem": "linux",
                "architecture": "amd64",
                "osImage": "Simulated",
                "containerRuntimeVersion": "simulated://1",
            },
        }
        self._write(status if is_lost(node) else status | {"conditions": _healthy()})

    def _write(self, status: Object) -> None:
        path = f"{NODES.path(name=self._node.name)}/status"
        headers = {"Content-Type": "application/strategic-merge-patch+json"}
        self._cluster.request("PATCH", path, {"status": status}, headers)

    def _report(self) -> None:
        if node := self.if_alive():
            with retried_later(self._node.name):
                if time.monotonic() >= self._renew_at:
                    self._renew_lease(node)
                if not is_ready(node):
                    self._write({"conditions": _healthy()})

    def _renew_lease(self, node: Object) -> None:
        name = self._node.name
        owner = NODES.typed({"name": name, "uid": node["metadata"]["uid"]})
        renewed = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        lease = {
            "metadata": {"name": name, "namespace": "kube-node-lease", "ownerReferences": [owner]},
            "spec": {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": renewed},
        }
        self._cluster.apply(LEASES, lease)
        self._renew_at = time.monotonic() + _RENEW_SECONDS
