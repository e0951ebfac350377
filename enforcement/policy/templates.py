"""The pods and claims that a workload would make."""

import re
from collections.abc import Iterator

from enforcement.policy.rules.base import Facts, containers
from tenants.cluster.resources import PRIORITY_CLASSES, STORAGE_CLASSES
from tenants.labels import Object

# The suffix that a CronJob or a Deployment adds to the names of its Jobs or ReplicaSets.
_GENERATED = re.compile(r"-[0-9bcdfghjklmnpqrstvwxz]{7,10}$")


def pod_from(workload: Object, facts: Facts) -> Object:
    """As it would reach our webhook."""
    spec = workload["spec"]
    template = (spec["jobTemplate"]["spec"] if "jobTemplate" in spec else spec)["template"]
    body = dict(template["spec"])
    if not body.get("priorityClassName") and (default := facts.default_class(PRIORITY_CLASSES)):
        body["priorityClassName"] = default
    return {"metadata": template.get("metadata") or {}, "spec": body}


def with_requests(pod: Object) -> Object:
    """As the API server completes it: a limit stands for its request, and the two decide its class."""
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
    """Those of each of its pods, as they would reach our webhook."""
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
    """The same for each pod that a controller tries to make."""
    if prefix := metadata.get("generateName"):
        return _GENERATED.sub("", prefix.removesuffix("-")) + "-*"
    return str(metadata.get("name", ""))
