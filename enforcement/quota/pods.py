"""What a pod uses, by the rules of Kubernetes' own quota."""

from collections.abc import Collection, Iterator
from datetime import datetime

from tenants.labels import Object
from tenants.spec import quantity
from tenants.spec.quota_keys import COMPUTE, is_device

Amounts = dict[str, int]

_MUST_BE_STATED = ("requests.cpu", "requests.memory", "limits.cpu", "limits.memory")


def _parsed(values: dict[str, str] | None) -> Amounts:
    return {name: quantity.parse(str(text)) for name, text in values.items()} if values else {}


def stated(holder: Object, side: str) -> Amounts:
    return _parsed((holder.get("resources") or {}).get(side))


def _sum(one: Amounts, other: Amounts) -> Amounts:
    if not (one and other):  # as for nearly every pod
        return one | other
    return one | {name: one.get(name, 0) + amount for name, amount in other.items()}


def larger(one: Amounts, other: Amounts) -> Amounts:
    if not (one and other):
        return one | other
    return one | {name: max(one.get(name, 0), amount) for name, amount in other.items()}


def _held(status: Object, side: str) -> Amounts:
    """The resources that the node has allocated or applied, from a container's or a pod's status."""
    allocated = _parsed(status.get("allocatedResources")) if side == "requests" else {}
    return larger(stated(status, side), allocated)


def _container(container: Object, statuses: dict[str, Object], side: str) -> Amounts:
    """During a resize, the larger of what is wanted and what is still held.

    Native quota forgives a resize that the node calls infeasible. We do not: that mark can go away
    without admission, and the usage would then jump past the limit.
    """
    amounts, status = stated(container, side), statuses.get(container["name"])
    return larger(amounts, _held(status, side)) if status else amounts


def _effective(pod: Object, side: str) -> Amounts:
    spec, status = pod["spec"], pod.get("status") or {}
    reported = (status.get("containerStatuses") or []) + (status.get("initContainerStatuses") or [])
    statuses = {each["name"]: each for each in reported}
    running: Amounts = {}
    starting: Amounts = {}
    for container in spec.get("initContainers") or ():
        if container.get("restartPolicy") == "Always":
            running = _sum(running, _container(container, statuses, side))
        else:  # it runs alone, beside the sidecars that started before it
            starting = larger(starting, _sum(running, _container(container, statuses, side)))
    for container in spec["containers"]:
        running = _sum(running, _container(container, statuses, side))
    pod_level = stated(spec, side)
    total = larger(running, starting) | pod_level
    overhead = _parsed(spec.get("overhead"))
    if side == "limits":  # overhead is added only to a limit that is set
        overhead = {name: amount for name, amount in overhead.items() if total.get(name)}
    total = _sum(total, overhead)
    if pod_level:  # the pod's own status shows a pod-level resize, and includes the overhead
        total = larger(total, {name: held for name, held in _held(status, side).items() if name in pod_level})
    return total


def stops_counting_at(pod: Object) -> float | None:
    """A deleted pod stops counting when its grace period ends, even if a lost node keeps it around."""
    metadata = pod["metadata"]
    if "deletionTimestamp" not in metadata or "deletionGracePeriodSeconds" not in metadata:
        return None
    grace: int = metadata["deletionGracePeriodSeconds"]
    return datetime.fromisoformat(metadata["deletionTimestamp"]).timestamp() + grace


def is_about_to_go(pod: Object) -> bool:
    """The API server removes a pod in two writes, and the first only marks it like this."""
    metadata = pod["metadata"]
    return metadata.get("deletionGracePeriodSeconds") == 0 and not metadata.get("finalizers")


def has_finished(pod: Object) -> bool:
    return (pod.get("status") or {}).get("phase") in ("Succeeded", "Failed")


def pod_amounts(pod: Object, now: float) -> Amounts:
    end = stops_counting_at(pod)
    if has_finished(pod) or (end is not None and now > end):
        return {}
    amounts = {"pods": quantity.ONE}
    for name, amount in _effective(pod, "requests").items():
        if name in COMPUTE or name.startswith("hugepages-") or is_device(name):
            amounts[f"requests.{name}"] = amount
    for name, amount in _effective(pod, "limits").items():
        if name in COMPUTE:
            amounts[f"limits.{name}"] = amount
    return amounts


def _affinity_terms(spec: Object) -> Iterator[Object]:
    for kind in ("podAffinity", "podAntiAffinity"):
        affinity = (spec.get("affinity") or {}).get(kind) or {}
        yield from affinity.get("requiredDuringSchedulingIgnoredDuringExecution") or ()
        for weighted in affinity.get("preferredDuringSchedulingIgnoredDuringExecution") or ():
            yield weighted["podAffinityTerm"]


def pod_class(pod: Object) -> str:
    spec = pod["spec"]
    # The API server has set qosClass before validating admission, and it never changes.
    best_effort = (pod.get("status") or {}).get("qosClass") == "BestEffort"
    tags = [
        "NotTerminating" if spec.get("activeDeadlineSeconds") is None else "Terminating",
        "BestEffort" if best_effort else "NotBestEffort",
    ]
    if spec.get("priorityClassName"):
        tags.append(f"PriorityClass={spec['priorityClassName']}")
    if any(
        term.get("namespaces") or term.get("namespaceSelector") is not None for term in _affinity_terms(spec)
    ):
        tags.append("CrossNamespacePodAffinity")
    return ",".join(tags)


def unstated(pod: Object, limited: Collection[str]) -> dict[str, list[str]]:
    """Per limited counter, the containers that leave it out. Native quota refuses such a pod."""
    spec = pod["spec"]
    if stated(spec, "requests") or stated(spec, "limits"):
        return {}
    missing: dict[str, list[str]] = {}
    for counter in _MUST_BE_STATED:
        if counter in limited:
            side, _, name = counter.partition(".")
            for container in spec["containers"] + (spec.get("initContainers") or []):
                if name not in ((container.get("resources") or {}).get(side) or ()):
                    missing.setdefault(counter, []).append(container["name"])
    return missing
