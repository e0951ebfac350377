"""Admission in a sleeping namespace: new pods get the gate, and keep it."""

from collections.abc import Iterator
from datetime import datetime

from enforcement.admission.cache import AdmissionCache
from enforcement.admission.request import Request
from enforcement.policy.managed_metadata import merge_into
from enforcement.policy.sleep.pods import add_gate, controller_of, is_gated
from enforcement.policy.sleep.schedule import ASLEEP, AWAKE
from tenants import labels
from tenants.cluster.resources import JOBS, PODS
from tenants.labels import STAY, Object, annotations_of
from tenants.spec.errors import echo


def wake_command(namespace: str) -> str:
    return f"kubectl annotate namespace {namespace} {STAY}={AWAKE} --overwrite"


def asleep_message(namespace: str) -> str:
    return f"namespace {namespace} is asleep, so new pods wait. To wake it: {wake_command(namespace)}"


def _belongs_to_running_job(cache: AdmissionCache, request: Request, pod: Object, since: int) -> bool:
    """Such a Job may need more pods to finish, and could pass its deadline while they wait."""
    owner = controller_of(pod)
    if owner is None or (owner["apiVersion"], owner["kind"]) != (JOBS.api_version, JOBS.kind):
        return False
    job = cache.read_job(request.namespace, owner["name"])
    started = job["status"].get("startTime") if job else None
    return bool(started) and datetime.fromisoformat(str(started)).timestamp() < since


def hold_back(cache: AdmissionCache, request: Request, obj: Object) -> list[str]:
    """Changes a new object so that it takes no node while its namespace sleeps. Returns warnings."""
    if request.old is not None or not (since := cache.asleep_since(request.namespace)):
        return []
    if request.resource == JOBS.qualified:
        # Only CronJobs' Jobs are sent here, and the worker deletes them. A refusal would make the controller
        # back off for up to 17 minutes, and then make up for the run.
        obj["spec"]["suspend"] = True
        merge_into(obj, {"labels": {labels.ASLEEP: "true"}})
    # Kubernetes refuses a pod that has both a node and a gate.
    can_wait = request.resource == PODS.qualified and not obj["spec"].get("nodeName")
    if not can_wait or _belongs_to_running_job(cache, request, obj, since):
        return []
    add_gate(obj)
    return [asleep_message(request.namespace)]


def removes_gate(cache: AdmissionCache, request: Request) -> bool:
    """Whether someone who may not is letting a pod run in a sleeping namespace."""
    if request.resource != PODS.qualified or request.old is None or request.obj is None:
        return False
    is_removed = is_gated(request.old) and not is_gated(request.obj)
    return (
        is_removed and bool(cache.asleep_since(request.namespace)) and not cache.is_operator(request.caller)
    )


def invalid_override(new: Object, old: Object | None) -> Iterator[str]:
    """Only the worker adds the time at which an override ends."""
    value = annotations_of(new).get(STAY)
    if value not in (None, ASLEEP, AWAKE, old and annotations_of(old).get(STAY)):
        yield f"the annotation {STAY} must be {AWAKE} or {ASLEEP}, not {echo(value)}"
