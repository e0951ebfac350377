"""The scheduling gate, and which pods may be removed from a namespace that falls asleep."""

from datetime import datetime

from enforcement.policy.managed_metadata import merge_into
from tenants.labels import ASLEEP, Object, annotations_of, labels_of

GATE = {"name": ASLEEP}

# The cluster autoscaler's annotations, with which many charts already say that their emptyDirs are scratch.
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_SAFE_VOLUMES = f"{SAFE_TO_EVICT}-local-volumes"


def is_gated(pod: Object) -> bool:
    return GATE in (pod["spec"].get("schedulingGates") or ())


def add_gate(pod: Object) -> None:
    """The label lets the watcher follow the gated pods without watching all others."""
    if not is_gated(pod):
        pod["spec"]["schedulingGates"] = [*(pod["spec"].get("schedulingGates") or ()), GATE]
    merge_into(pod, {"labels": {ASLEEP: "true"}})


def controller_of(obj: Object) -> Object | None:
    return next(
        (each for each in obj["metadata"].get("ownerReferences") or () if each.get("controller")), None
    )


def workload_of(pod: Object) -> str:
    """`<kind>/<name>` of what makes the pod. For a Deployment's pod, that is the Deployment."""
    owner = controller_of(pod) or {"kind": "Pod", "name": pod["metadata"]["name"]}
    suffix = f"-{labels_of(pod).get('pod-template-hash')}"
    if owner["kind"] == "ReplicaSet" and owner["name"].endswith(suffix):
        return f"Deployment/{owner['name'].removesuffix(suffix)}"
    return f"{owner['kind']}/{owner['name']}"


def created_at(obj: Object) -> float:
    return datetime.fromisoformat(obj["metadata"]["creationTimestamp"]).timestamp()


def _names_its_node(pod: Object) -> bool:
    """A scheduler's binding leaves no manager of the field, and the pod's author does."""
    managed = (each.get("fieldsV1") or {} for each in pod["metadata"].get("managedFields") or ())
    return any("f:nodeName" in each.get("f:spec", ()) for each in managed)


def _volumes_with_data(pod: Object) -> list[str]:
    """The volumes on disk that are deleted with the pod, except those that are declared to be scratch."""
    annotations = annotations_of(pod)
    if annotations.get(SAFE_TO_EVICT) == "true":
        return []
    scratch = [each.strip() for each in annotations.get(_SAFE_VOLUMES, "").split(",")]
    return [
        each["name"]
        for each in pod["spec"].get("volumes") or ()
        if each["name"] not in scratch
        and ("ephemeral" in each or ("emptyDir" in each and each["emptyDir"].get("medium") != "Memory"))
    ]


def why_kept(pod: Object) -> str:
    """Why removing the pod would lose something, or gain nothing. Empty if it may be removed."""
    owner = controller_of(pod)
    if owner is None or owner["kind"] == "Node":
        return "no controller would replace it"
    if pod["spec"].get("restartPolicy", "Always") != "Always":
        return "it runs until it has finished"
    if _names_its_node(pod):
        return "it names its node, so its replacement could not be held back"
    if annotations_of(pod).get(SAFE_TO_EVICT) == "false":
        return f"it has the annotation {SAFE_TO_EVICT}=false"
    if volumes := _volumes_with_data(pod):
        remedy = f"If that does no harm, give its template the annotation {SAFE_TO_EVICT}=true"
        return f"the data in its volume {' and '.join(volumes)} would be lost. {remedy}"
    return ""
