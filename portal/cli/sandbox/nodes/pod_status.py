"""The status that a kubelet would report next for a pod, as a pure function."""

import math

from enforcement.quota.pods import has_finished
from portal.cli.sandbox.nodes import containers, resize
from portal.cli.sandbox.nodes.annotations import Behaviour, behaviour_of
from portal.cli.sandbox.nodes.times import seconds_of, timestamp
from tenants.labels import Object, is_terminating

_SIGTERM, _SIGKILL = 143, 137
_KEEPS_RUNNING, _ENDS_AT_ONCE = Behaviour(math.inf, 0, 0), Behaviour(0, 0, 0)
_STATUS_KEYS = {
    "initContainers": "initContainerStatuses",
    "containers": "containerStatuses",
    "ephemeralContainers": "ephemeralContainerStatuses",
}
_DEADLINE_EXCEEDED = {
    "phase": "Failed",
    "reason": "DeadlineExceeded",
    "message": "Pod was active on the node longer than the specified deadline",
}

Statuses = dict[str, Object]
"""Containers' statuses, by name."""


def _advanced(pod: Object, now: float) -> Statuses:
    known = {each["name"]: each for key in _STATUS_KEYS.values() for each in pod["status"].get(key, ())}
    statuses = {}
    for key in _STATUS_KEYS:
        for container in pod["spec"].get(key, ()):
            if key == "containers":
                behaviour, policy = behaviour_of(pod), pod["spec"]["restartPolicy"]
            elif key == "initContainers" and container.get("restartPolicy") != "Always":
                behaviour, policy = _ENDS_AT_ONCE, "Never"
            else:
                behaviour, policy = _KEEPS_RUNNING, "Never"
            status = known.get(container["name"]) or containers.started(container, now)
            statuses[container["name"]] = containers.advanced(status, container, behaviour, policy, now)
    return statuses


def _exit_code_after_deletion(pod: Object, now: float) -> int | None:
    """None while the containers are still running."""
    if not is_terminating(pod):
        return None
    grace = pod["metadata"].get("deletionGracePeriodSeconds", 0)
    stop_seconds = behaviour_of(pod).stop_seconds
    if now < seconds_of(pod["metadata"]["deletionTimestamp"]) - grace + min(stop_seconds, grace):
        return None
    if stop_seconds > grace:
        return _SIGKILL
    # A server shuts down cleanly. A Job must not take its interrupted pod for a success.
    return 0 if pod["spec"]["restartPolicy"] == "Always" else _SIGTERM


def _phase(pod: Object, statuses: Statuses) -> str:
    states = [statuses[each["name"]]["state"] for each in pod["spec"]["containers"]]
    if not all("terminated" in state for state in states):
        return "Running"
    return "Failed" if any(state["terminated"]["exitCode"] for state in states) else "Succeeded"


def _readiness(pod: Object, phase: str, statuses: Statuses) -> list[Object]:
    true = {each["type"] for each in pod["status"].get("conditions", ()) if each["status"] == "True"}
    reason = {"Succeeded": "PodCompleted", "Failed": "PodFailed"}.get(phase, "")
    if not all(statuses[each["name"]]["ready"] for each in pod["spec"]["containers"]):
        reason = reason or "ContainersNotReady"
    is_gated = any(gate["conditionType"] not in true for gate in pod["spec"].get("readinessGates", ()))
    reasons = {"ContainersReady": reason, "Ready": reason or ("ReadinessGatesNotReady" if is_gated else "")}
    return [
        {"type": "PodScheduled"},
        {"type": "PodReadyToStartContainers", "status": str(phase == "Running")},
        {"type": "Initialized"},
        *(
            {"type": kind} | ({"status": "False", "reason": why} if why else {})
            for kind, why in reasons.items()
        ),
    ]


def _merged(pod: Object, ours: list[Object], now: float) -> list[Object]:
    """Keeps the conditions that others have set, and the time of each that has not changed."""
    old = {each["type"]: each for each in pod["status"].get("conditions", ())}
    merged = {kind: each for kind, each in old.items() if kind not in (resize.PENDING, resize.IN_PROGRESS)}
    for given in ours:
        condition, before = {"status": "True", "lastProbeTime": None} | given, old.get(given["type"], {})
        since = before.get("lastTransitionTime") if before.get("status") == condition["status"] else None
        merged[given["type"]] = condition | {"lastTransitionTime": since or timestamp(now)} | _observed(pod)
    return list(merged.values())


def _observed(pod: Object) -> Object:
    generation = pod["metadata"].get("generation")
    return {"observedGeneration": generation} if generation else {}


def next_status(pod: Object, node: Object, neighbours: list[Object], now: float) -> Object:
    """`neighbours` are the node's other pods."""
    spec = pod["spec"]
    status: Object = {"startTime": timestamp(now)} | pod["status"]
    if has_finished(pod):
        return dict(pod["status"])
    statuses = _advanced(pod, now)
    is_overdue = now >= seconds_of(status["startTime"]) + spec.get("activeDeadlineSeconds", math.inf)
    exit_code = _SIGTERM if is_overdue else _exit_code_after_deletion(pod, now)
    if exit_code is None and _phase(pod, statuses) != "Running":
        exit_code = 0  # for the sidecars
    if exit_code is not None:
        statuses = {name: containers.exited(each, exit_code, now) for name, each in statuses.items()}
    status |= _DEADLINE_EXCEEDED if is_overdue else {"phase": _phase(pod, statuses)}

    pairs = (
        (statuses[each["name"]], each) for each in (*spec.get("initContainers", ()), *spec["containers"])
    )
    running = [pair for pair in pairs if "terminated" not in pair[0]["state"]]
    changed, resizing = resize.resized(running, node, neighbours, now)
    statuses |= {each["name"]: each for each in changed}

    for key, status_key in _STATUS_KEYS.items():
        if spec.get(key):
            status[status_key] = [statuses[each["name"]] for each in spec[key]]
    conditions = _readiness(pod, status["phase"], statuses) + ([resizing] if resizing else [])
    return status | {"conditions": _merged(pod, conditions, now)} | _observed(pod)
