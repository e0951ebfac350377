"""The workloads that lack pods, according to their own status."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tenants.cluster.client import Cluster
from tenants.cluster.reflector import Reflector
from tenants.cluster.resources import DAEMON_SETS, JOBS, STATEFUL_SETS, Resource
from tenants.labels import Object, is_terminating, name_of
from worker.provision.retry import WorkloadName

_JOB_CONTROLLER = "kubernetes.io/job-controller"
_JOB_ENDS = {"Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"}
_KEPT_FIELDS = ("template", "volumeClaimTemplates", "ordinals")


class Shortfall(NamedTuple):
    pods: int
    """How many it has."""
    looks_refused: bool
    """False if its controller may be waiting on purpose."""


class Workload(NamedTuple):
    name: WorkloadName
    version: tuple[str, int]
    spec: Object
    shortfall: Shortfall


def _conditions(status: Object) -> Iterator[Object]:
    return (each for each in status.get("conditions") or () if each["status"] == "True")


def _of_replica_set(spec: Object, status: Object) -> Shortfall | None:
    has_failed = any(each["type"] == "ReplicaFailure" for each in _conditions(status))
    pods = status.get("replicas", 0)
    return Shortfall(pods, True) if has_failed and pods < spec["replicas"] else None


def _of_stateful_set(spec: Object, status: Object) -> Shortfall | None:
    pods = status.get("replicas", 0)
    may_go_on = spec.get("podManagementPolicy") == "Parallel" or status.get("availableReplicas", 0) >= pods
    return Shortfall(pods, may_go_on) if pods < spec["replicas"] else None


def _of_daemon_set(spec: Object, status: Object) -> Shortfall | None:
    wanted, pods = status.get("desiredNumberScheduled", 0), status.get("currentNumberScheduled", 0)
    if pods < wanted:
        return Shortfall(pods, True)
    # The status counts one pod for each node, so it does not show whether a surge's pod exists.
    surge = ((spec.get("updateStrategy") or {}).get("rollingUpdate") or {}).get("maxSurge")
    updated = status.get("updatedNumberScheduled", 0)
    return Shortfall(pods + updated, False) if updated < wanted and surge not in (None, 0, "0%") else None


def _of_job(spec: Object, status: Object) -> Shortfall | None:
    has_ended = any(each["type"] in _JOB_ENDS for each in _conditions(status))
    if has_ended or spec.get("suspend") or spec.get("managedBy", _JOB_CONTROLLER) != _JOB_CONTROLLER:
        return None
    uncounted = status.get("uncountedTerminatedPods") or {}
    succeeded, failed = (
        status.get(each, 0) + len(uncounted.get(each) or ()) for each in ("succeeded", "failed")
    )
    wanted = spec.get("parallelism", 1)
    if "completions" in spec:
        wanted = min(wanted, spec["completions"] - succeeded)
    elif succeeded:  # the work queue is empty
        return None
    pods = status.get("active", 0)
    if spec.get("podReplacementPolicy") == "Failed":
        pods += status.get("terminating", 0)
    # After a pod has failed, the controller pauses before it makes another.
    return Shortfall(pods + succeeded + failed, not failed) if pods < wanted else None


_SHORTFALLS: dict[Resource, Callable[[Object, Object], Shortfall | None]] = {
    STATEFUL_SETS: _of_stateful_set,
    DAEMON_SETS: _of_daemon_set,
    JOBS: _of_job,
}


def shortfall_of(resource: Resource, obj: Object) -> Shortfall | None:
    if is_terminating(obj):
        return None
    return _SHORTFALLS.get(resource, _of_replica_set)(obj["spec"], obj.get("status") or {})


class ShortWorkloads(Reflector):
    """Watches one kind, and keeps only the workloads that lack pods."""

    def __init__(self, cluster: Cluster, resource: Resource) -> None:
        super().__init__(cluster, resource)
        self._short: dict[WorkloadName, Workload] = {}

    def all(self) -> list[Workload]:
        return list(self._short.copy().values())

    def relist(self, objects: Iterator[Object]) -> None:
        self._short = {each.name: each for each in map(self._if_short, objects) if each}

    def on_event(self, obj: Object, *, deleted: bool) -> None:
        if not deleted and (workload := self._if_short(obj)):
            self._short[workload.name] = workload
        else:
            self._short.pop(self._name_of(obj), None)

    def _name_of(self, obj: Object) -> WorkloadName:
        return WorkloadName(self.resource.plural, obj["metadata"]["namespace"], name_of(obj))

    def _if_short(self, obj: Object) -> Workload | None:
        if (shortfall := shortfall_of(self.resource, obj)) is None:
            return None
        spec = {field: obj["spec"][field] for field in _KEPT_FIELDS if field in obj["spec"]}
        version = obj["metadata"]["uid"], obj["metadata"].get("generation", 0)
        return Workload(self._name_of(obj), version, spec, shortfall)
