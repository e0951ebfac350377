"""Workloads of one pod, and a way to put their controllers into a long back-off."""

from tenants.cluster import resources as kinds
from tests.support.objects import replicated, unique
from tests.support.waiting import eventually
from tests.support.workloads import job

# A back-off starts at 5 ms and doubles, so this makes it 5 minutes. A Job's starts at 1 s, and ends at 60 s.
_FAILURES, _JOB_FAILURES = 17, 7


def workload(kind, namespace):
    name = kind.kind.lower()
    if kind is kinds.JOBS:
        return job(namespace, name)
    obj = replicated(namespace, name, 1, {"cpu": "100m"})
    if kind is kinds.REPLICATION_CONTROLLERS:
        obj["spec"]["selector"] = {"app": name}
    elif kind is kinds.DAEMON_SETS:
        del obj["spec"]["replicas"]
        obj["spec"]["template"]["spec"]["nodeSelector"] = {"kubernetes.io/hostname": "node-1"}
    return obj


def pod_owners(admin, namespaces):
    return [
        (kind, obj) for each in namespaces for kind in kinds.POD_OWNERS for obj in admin.items(kind, each)
    ]


def deepen_back_off(admin, namespaces, count):
    """Edits the `count` workloads there until their controllers have been refused often enough."""

    def fail_again():
        events = [event for each in namespaces for event in admin.items(kinds.EVENTS, each)]
        owners, is_deep = pod_owners(admin, namespaces), True
        for kind, obj in owners:
            own = (each for each in events if each["involvedObject"].get("uid") == obj["metadata"]["uid"])
            failures = sum(each["count"] for each in own if each["reason"] == "FailedCreate")
            if failures < (_JOB_FAILURES if kind is kinds.JOBS else _FAILURES):
                admin.patch(kind, obj, {"metadata": {"annotations": {"edit": unique("")}}})
                is_deep = False
        return is_deep and len(owners) == count

    eventually(fail_again, interval=0.2)
