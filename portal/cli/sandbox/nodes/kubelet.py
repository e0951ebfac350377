"""Reports the status of one node's pods, and removes the deleted ones once they have stopped."""

import time
from ipaddress import ip_network

from enforcement.quota.pods import has_finished
from portal.cli.sandbox.home import HOST
from portal.cli.sandbox.nodes.inventory import Node
from portal.cli.sandbox.nodes.loop import retried_later, start_loop
from portal.cli.sandbox.nodes.node_status import NodeStatus
from portal.cli.sandbox.nodes.pod_status import next_status
from tenants.cluster.cache import Cache, slim
from tenants.cluster.client import Cluster
from tenants.cluster.resources import PODS
from tenants.labels import Object, name_of


class Kubelet:
    def __init__(self, cluster: Cluster, node: Node) -> None:
        self._cluster = cluster
        self._node_status = NodeStatus(cluster, node)
        self._pods = Cache(cluster, PODS, slim, fieldSelector=f"spec.nodeName={node.name}")
        self._addresses = [str(each) for each in ip_network(node.pod_cidr).hosts()]
        # By UID. The cache lags behind these writes, and an older API server drops some of their fields.
        self._written: dict[str, Object] = {}

    def start(self, port: int) -> None:
        self._node_status.start(port)
        start_loop(self._sync, self._pods)

    def _sync(self) -> None:
        if not (node := self._node_status.if_alive()):
            return
        pods = {pod["metadata"]["uid"]: pod for pod in self._pods.all()}
        self._written = {uid: written for uid, written in self._written.items() if uid in pods}
        for pod in pods.values():
            with retried_later(f"the pod {pod['metadata']['namespace']}/{name_of(pod)}"):
                if not has_finished(pod):
                    self._report(pod, node, [each for each in pods.values() if each is not pod])
                elif pod["metadata"].get("deletionGracePeriodSeconds"):
                    self._remove(pod)

    def _report(self, pod: Object, node: Object, neighbours: list[Object]) -> None:
        uid = pod["metadata"]["uid"]
        address = self._written.get(uid, pod)["status"].get("podIP") or self._free_address(neighbours)
        addresses = {"hostIP": HOST, "hostIPs": [{"ip": HOST}], "podIP": address, "podIPs": [{"ip": address}]}
        reported = pod | {"status": next_status(pod, node, neighbours, time.time()) | addresses}
        if reported not in (pod, self._written.get(uid)):
            self._cluster.replace(PODS, reported, "status")
            self._written[uid] = reported

    def _free_address(self, neighbours: list[Object]) -> str:
        latest = (self._written.get(each["metadata"]["uid"], each) for each in neighbours)
        taken = {each["status"].get("podIP") for each in latest if not has_finished(each)}
        return next(each for each in self._addresses if each not in taken)

    def _remove(self, pod: Object) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        self._cluster.request("DELETE", PODS.path(pod["metadata"]["namespace"], name_of(pod)), options)
