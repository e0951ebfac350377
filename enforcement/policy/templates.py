"""The pods and claims that a workload would make."""

import re
from collections.abc import Iterator

from enforcement.policy.rules.base import Facts, containers
from tenants.cluster.resources import PRIORITY_CLASSES, STORAGE_CLASSES
from tenants.labels import Object

# The suffix that a CronJob or a Deployment adds to the names of its Jobs or ReplicaSets.
_GENERATED = re.compile(r"-[0-9bcdfghjklmnpqrstvwxz]{7,10}$")


def pod_from(workload: Object, facts: Facts) -> Object:
    """The workload's pod, as the webhook would receive it."""
    spec = workload["spec"]
    template = (spec["jobTemplate"]["spec"] if "jobTemplate" in spec else spec)["template"]
    body = dict(template["spec"])
    if not body.get("priorityClassName") and (default := facts.default_class(PRIORITY_CLASSES)):
        body["priorityClassName"] = default
    return {"metadata": template.get("metadata") or {}, "spec": body}


def with_requests(pod: Object) -> Object:
    """Applies the API server's defaults: a missing request equals its limit, and the QoS class is set."""
    spec = dict(pod["spec"])
    for kind in ("containers", "initContainers"):
        resources = [(each, each.get("resources") or {}) for each in spec.get(kind) or ()]
        spec[kind] = [
            each | {"resources": stated | {"requests": stated.get("limits", {}) | stated.get("requests", {})}}
            for each, stated in resources
        ]
    requested = {name for each in containers(spec) for name in each["resources"]["requests"]}
    is_best_effort = requested.isdisjoint(("cpu", "memory")) and not spec.get("resources")
    return pod | {"spec": spec, "status": {"qosClass": "BestEffort" if is_best_effort else "Burstable"}}


def claims_from(workload: Object, pod: Object, facts: Facts) -> Iterator[Object]:
    """The claims that each of the workload's pods gets, as the webhook would receive them."""
    ephemeral = (
        each["ephemeral"]["volumeClaimTemplate"]
        for each in pod["spec"].get("volumes") or ()
        if "ephemeral" in each
    )
    for template in (*(workload["spec"].get("volumeClaimTemplates") or ()), *ephemeral):
        default = facts.default_class(STORAGE_CLASSES)
        spec = ({"storageClassName": default} if default else {}) | template["spec"]
        yield {"metadata": template.get("metadata") or {}, "spec": spec}


def stable_name(metadata: Object) -> str:
    """The name without its generated suffix, so that all the pods of one controller share it."""
    if prefix := metadata.get("generateName"):
        return _GENERATED.sub("", prefix.removesuffix("-")) + "-*"
    return str(metadata.get("name", ""))
