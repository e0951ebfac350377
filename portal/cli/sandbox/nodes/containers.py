"""The life of a simulated container: each function takes its status, and returns the next one."""

from portal.cli.sandbox.nodes.annotations import Behaviour
from portal.cli.sandbox.nodes.times import seconds_of, timestamp
from tenants.labels import Object

_MAX_BACKOFF_SECONDS = 300


def _in_state(status: Object, name: str, details: Object) -> Object:
    is_running = name == "running"
    return status | {"state": {name: details}, "ready": is_running, "started": is_running}


def started(container: Object, now: float) -> Object:
    status = {"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0}
    return _in_state(status | {"lastState": {}}, "running", {"startedAt": timestamp(now)})


def exited(status: Object, exit_code: int, now: float) -> Object:
    if "terminated" in status["state"]:
        return status
    if "waiting" in status["state"]:
        return _in_state(status, "terminated", status["lastState"]["terminated"])
    details = {
        "exitCode": exit_code,
        "reason": "Error" if exit_code else "Completed",
        "startedAt": status["state"]["running"]["startedAt"],
        "finishedAt": timestamp(now),
    }
    return _in_state(status, "terminated", details)


def restarted(status: Object, container: Object, now: float) -> Object:
    again = {"restartCount": status["restartCount"] + 1, "lastState": exited(status, 0, now)["state"]}
    return status | started(container, now) | again


def advanced(status: Object, container: Object, behaviour: Behaviour, policy: str, now: float) -> Object:
    state = status["state"]
    if "terminated" in state:
        return status
    if status["image"] != container["image"]:
        return restarted(status, container, now)
    if "waiting" in state:
        backoff = min(2 ** status["restartCount"], _MAX_BACKOFF_SECONDS)
        is_due = now >= seconds_of(status["lastState"]["terminated"]["finishedAt"]) + backoff
        return restarted(status, container, now) if is_due else status
    if now < seconds_of(state["running"]["startedAt"]) + behaviour.run_seconds:
        return status
    ended = exited(status, behaviour.exit_code, now)
    if policy == "Always" or (policy == "OnFailure" and behaviour.exit_code):
        return _in_state(status | {"lastState": ended["state"]}, "waiting", {"reason": "CrashLoopBackOff"})
    return ended
