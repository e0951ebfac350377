"""Creates a volume for each claim of the sandbox's storage classes, and reclaims it. It stores no data."""

from portal.cli.sandbox.nodes.inventory import DOMAIN, SIMULATED, ZONE
from portal.cli.sandbox.nodes.loop import retried_later, start_loop
from tenants.cluster.cache import Cache, slim
from tenants.cluster.client import Cluster
from tenants.cluster.resources import CLAIMS, STORAGE_CLASSES, VOLUMES
from tenants.labels import Object, annotations_of, is_terminating, name_of
from worker.desired.volumes import class_of

# Kubernetes sets the first when no existing volume fits a claim, and the scheduler sets the second.
_WANTED_FROM = "volume.kubernetes.io/storage-provisioner"
_SELECTED_NODE = "volume.kubernetes.io/selected-node"
_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_ZONES = {node.name: node.zone for node in SIMULATED}


def _volume_name(claim: Object) -> str:
    return f"pvc-{claim['metadata']['uid']}"


def _volume(claim: Object, storage_class: Object) -> Object:
    name, asked = _volume_name(claim), claim["spec"]
    spec = {
        "capacity": {"storage": asked["resources"]["requests"]["storage"]},
        "accessModes": asked["accessModes"],
        "volumeMode": asked["volumeMode"],
        "storageClassName": name_of(storage_class),
        "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
        "claimRef": CLAIMS.typed({key: claim["metadata"][key] for key in ("namespace", "name", "uid")}),
        "csi": {"driver": DOMAIN, "volumeHandle": name},
    }
    if zone := _ZONES.get(annotations_of(claim).get(_SELECTED_NODE, "")):
        term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    return {"metadata": {"name": name, "annotations": {_PROVISIONED_BY: DOMAIN}}, "spec": spec}


def _is_due_for_deletion(volume: Object) -> bool:
    return (
        annotations_of(volume).get(_PROVISIONED_BY) == DOMAIN
        and volume["status"].get("phase") == "Released"
        and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
        and not is_terminating(volume)
    )


class Provisioner:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._claims = Cache(cluster, CLAIMS, slim)
        self._volumes = Cache(cluster, VOLUMES, slim)
        self._classes = Cache(cluster, STORAGE_CLASSES, slim)

    def start(self) -> None:
        start_loop(self._sync, self._claims, self._volumes, self._classes)

    def _sync(self) -> None:
        for claim in self._claims.all():
            if annotations_of(claim).get(_WANTED_FROM) == DOMAIN and not claim["spec"].get("volumeName"):
                with retried_later(f"a volume for {claim['metadata']['namespace']}/{name_of(claim)}"):
                    self._provision(claim)
        for volume in filter(_is_due_for_deletion, self._volumes.all()):
            with retried_later(f"the volume {name_of(volume)}"):
                self._cluster.delete(VOLUMES, name_of(volume), uid=volume["metadata"]["uid"])

    def _provision(self, claim: Object) -> None:
        storage_class = self._classes.get(class_of(claim))
        if not storage_class or self._volumes.get(_volume_name(claim)):
            return
        if storage_class["volumeBindingMode"] == "Immediate" or _SELECTED_NODE in annotations_of(claim):
            self._cluster.create(VOLUMES, _volume(claim, storage_class))
