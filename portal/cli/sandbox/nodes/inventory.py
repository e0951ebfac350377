"""The sandbox's nodes and storage, as the objects that describe them."""

from typing import NamedTuple

from tenants.labels import Object

DOMAIN = "sandbox.allotment.dev"
ZONE = "topology.kubernetes.io/zone"
# Any two nodes can hold the whole demo, so that it survives a drain.
CAPACITY = {"cpu": "24", "memory": "96Gi", "ephemeral-storage": "500Gi", "pods": "110"}

PROVISIONER = "provisioner"
STORAGE_CLASS: Object = {
    "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": DOMAIN,
    "volumeBindingMode": "WaitForFirstConsumer",
}
CSI_DRIVER: Object = {"metadata": {"name": DOMAIN}, "spec": {"attachRequired": False}}


class Node(NamedTuple):
    name: str
    zone: str
    pod_cidr: str

    @property
    def labels(self) -> dict[str, str]:
        return {
            "kubernetes.io/hostname": self.name,
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
            "node.kubernetes.io/instance-type": "simulated",
            "topology.kubernetes.io/region": "sandbox",
            ZONE: self.zone,
        }


SIMULATED = (
    Node("node-1", "zone-a", "10.244.1.0/24"),
    Node("node-2", "zone-a", "10.244.2.0/24"),
    Node("node-3", "zone-b", "10.244.3.0/24"),
)
