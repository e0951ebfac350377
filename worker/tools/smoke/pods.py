"""Explains why a pod is not Ready."""

from tenants.labels import Object, name_of
from worker.tools.smoke.waiting import NotYetError

_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")


def require_ready(pod: Object) -> None:
    name, node, status = name_of(pod), pod["spec"].get("nodeName"), pod["status"]
    conditions = {each["type"]: each for each in status.get("conditions") or ()}
    if conditions.get("Ready", {}).get("status") == "True":
        return
    if not node:
        reason = conditions.get("PodScheduled", {}).get("message") or "no scheduler has looked at it"
        raise NotYetError(
            f"pod {name} is not scheduled: {reason}",
            "Check that the scheduler runs, and that a Ready node without taints has room.",
        )
    container = (status.get("containerStatuses") or [{}])[0]
    waiting = container.get("state", {}).get("waiting", {})
    if waiting.get("reason") in _PULL_FAILURES:
        raise NotYetError(
            f"{node} cannot pull the image of pod {name}: {waiting.get('message') or waiting['reason']}",
            "Use --image to name an image that the nodes can pull without a pull secret.",
        )
    if ended := container.get("state", {}).get("terminated") or container.get("lastState", {}).get(
        "terminated"
    ):
        raise NotYetError(
            f"the container of pod {name} exited with {ended['exitCode']}",
            "Use --image to name an image that keeps running, without arguments and as any user.",
        )
    raise NotYetError(
        f"pod {name} is not Ready on {node}: {waiting.get('reason') or status.get('phase')}",
        f"Check the kubelet and the network plugin of {node}, or allow more time with --timeout.",
    )
