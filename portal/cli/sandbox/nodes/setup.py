"""What the sandbox does to the cluster before its nodes start, and how it knows that they have."""

from contextlib import suppress

from portal.cli.sandbox.nodes.annotations import is_lost
from portal.cli.sandbox.nodes.inventory import CSI_DRIVER, PROVISIONER, SIMULATED, STORAGE_CLASS
from portal.cli.sandbox.nodes.node_status import is_ready
from tenants.cluster.client import Cluster
from tenants.cluster.errors import ConflictError
from tenants.cluster.resources import CLUSTER_ROLE_BINDINGS, NODES, STORAGE_CLASSES, Resource
from tenants.labels import Object, labels_of, name_of
from worker.desired.objects import binding

_CSI_DRIVERS = Resource("storage.k8s.io/v1", "csidrivers", "CSIDriver")
# The demo of version 0.1.0 made four nodes that only offered capacity. The other three are taken over.
_LEFT_OVER = "node-4"
_UNHEALTHY = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def _simulated(cluster: Cluster) -> list[Object]:
    return [node for each in SIMULATED if (node := cluster.get(NODES, each.name))]


def prepare_for_nodes(cluster: Cluster) -> None:
    if (old := cluster.get(NODES, _LEFT_OVER)) and not labels_of(old):
        cluster.delete(NODES, _LEFT_OVER, uid=old["metadata"]["uid"])
    rights = binding("system:persistent-volume-provisioner", [("User", PROVISIONER)])
    cluster.apply(CLUSTER_ROLE_BINDINGS, {"metadata": {"name": f"sandbox-{PROVISIONER}"}, **rights})
    cluster.apply(_CSI_DRIVERS, CSI_DRIVER)
    with suppress(ConflictError):  # the user may have made another class the default
        cluster.create(STORAGE_CLASSES, STORAGE_CLASS)


def remove_nodes(cluster: Cluster) -> None:
    """Kubernetes then deletes their pods, which would otherwise seem to run, and could never terminate."""
    for node in _simulated(cluster):
        cluster.delete(NODES, name_of(node), uid=node["metadata"]["uid"])


def nodes_take_pods(cluster: Cluster) -> bool:
    """A new node is tainted until the controller manager has seen that it is Ready."""
    return all(
        is_ready(node) and not any(taint["key"] in _UNHEALTHY for taint in node["spec"].get("taints", ()))
        for node in _simulated(cluster)
        if not is_lost(node)
    )
