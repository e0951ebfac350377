"""In-place resize, in a kubelet's two steps: it allocates the new requests, and then applies them."""

from collections import Counter
from collections.abc import Iterable

from enforcement.quota.pods import has_finished
from portal.cli.sandbox.nodes import containers
from tenants.labels import Object
from tenants.spec import quantity

PENDING, IN_PROGRESS = "PodResizePending", "PodResizeInProgress"
_RESIZABLE = ("cpu", "memory")


def _total(amounts: Iterable[dict[str, str]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for each in amounts:
        total.update({name: quantity.parse(each[name]) for name in _RESIZABLE if name in each})
    return total


def _wanted(container: Object) -> Object:
    return {side: amounts for side, amounts in container.get("resources", {}).items() if side != "claims"}


def _allocated(status: Object, container: Object) -> Object:
    requests = _wanted(container).get("requests")
    return status | {"allocatedResources": requests} if requests else status


def _applied(status: Object, container: Object, now: float) -> Object:
    old, new = status["resources"], _wanted(container)
    needs_restart = any(
        old.get(side, {}).get(policy["resourceName"]) != new.get(side, {}).get(policy["resourceName"])
        for policy in container.get("resizePolicy", ())
        if policy["restartPolicy"] == "RestartContainer"
        for side in ("requests", "limits")
    )
    return (containers.restarted(status, container, now) if needs_restart else status) | {"resources": new}


def _obstacle(wanted: Counter[str], node: Object, neighbours: list[Object]) -> Object | None:
    capacity = _total([node["status"]["allocatable"]])
    used = _total(
        status.get("allocatedResources", {})
        for pod in neighbours
        if not has_finished(pod)
        for key in ("containerStatuses", "initContainerStatuses")
        for status in pod["status"].get(key, ())
        if "terminated" not in status["state"]
    )
    for reason, needed in (("Infeasible", wanted), ("Deferred", wanted + used)):
        if lacking := ", ".join(needed - capacity):
            return {"type": PENDING, "reason": reason, "message": f"Node didn't have enough {lacking}"}
    return None


def resized(
    running: list[tuple[Object, Object]], node: Object, neighbours: list[Object], now: float
) -> tuple[list[Object], Object | None]:
    """Takes pairs of a status and its container. Returns the next statuses, and the condition to report."""
    if any("resources" not in status for status, _ in running):
        return [_allocated(status, each) | {"resources": _wanted(each)} for status, each in running], None
    statuses, allocated = [status for status, _ in running], [_allocated(*pair) for pair in running]
    if allocated == statuses:
        return [_applied(status, each, now) for status, each in running], None
    wanted = _total(status.get("allocatedResources", {}) for status in allocated)
    if obstacle := _obstacle(wanted, node, neighbours):
        return statuses, obstacle
    return allocated, {"type": IN_PROGRESS}
