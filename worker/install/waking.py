"""Undoes what admission did in a sleeping namespace. The worker and the uninstaller both use this."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from enforcement.policy.sleep.pods import GATE, controller_of, is_gated
from tenants.cluster.client import Cluster
from tenants.cluster.errors import NotFoundError
from tenants.cluster.resources import CRON_JOBS, JOBS, NAMESPACES, PODS
from tenants.labels import ASLEEP, SLEEP_RECORD, STAY, TENANT, Object, annotations_of, labels_of, name_of

_STRATEGIC_MERGE = {"Content-Type": "application/strategic-merge-patch+json"}


def gated_pods(pods: Iterable[Object]) -> list[Object]:
    """Also those that someone has left with only the gate, or only its label."""
    return [pod for pod in pods if is_gated(pod) or ASLEEP in labels_of(pod)]


def remove_gate(cluster: Cluster, pod: Object) -> None:
    """A strategic merge leaves other controllers' gates alone, whatever they do meanwhile."""
    gates = {"spec": {"schedulingGates": [GATE | {"$patch": "delete"}]}} if is_gated(pod) else {}
    path, patch = PODS.path(pod["metadata"]["namespace"], name_of(pod)), {"labels": {ASLEEP: None}}
    with suppress(NotFoundError):
        cluster.request("PATCH", path, {"metadata": patch} | gates, _STRATEGIC_MERGE)


def is_skipped(job: Object) -> bool:
    """Of a Job with the label: whether a CronJob made it during a sleep, and nobody has resumed it."""
    is_scheduled = (controller_of(job) or {}).get("kind") == CRON_JOBS.kind
    return is_scheduled and job["spec"].get("suspend", False) and "deletionTimestamp" not in job["metadata"]


def skipped_jobs(cluster: Cluster, namespace: str = "") -> list[Object]:
    return list(filter(is_skipped, cluster.items(JOBS, namespace, ASLEEP)))


def delete_job(cluster: Cluster, job: Object) -> None:
    cluster.delete(JOBS, name_of(job), job["metadata"]["namespace"], uid=job["metadata"]["uid"])


def wake_everything(cluster: Cluster) -> Iterator[str]:
    """Yields progress lines. Call it once nothing gates new pods, and nothing puts a namespace to sleep."""
    patch = {"labels": {ASLEEP: None}, "annotations": dict.fromkeys([STAY, SLEEP_RECORD])}
    for namespace in cluster.items(NAMESPACES, label_selector=TENANT):
        if ASLEEP in labels_of(namespace) or annotations_of(namespace).keys() & patch["annotations"].keys():
            for pod in gated_pods(cluster.items(PODS, name_of(namespace))):
                remove_gate(cluster, pod)
            with suppress(NotFoundError):
                cluster.merge(NAMESPACES, name_of(namespace), {"metadata": patch})
            yield f"woke namespace {name_of(namespace)}"
    for pod in cluster.items(PODS, label_selector=ASLEEP):  # in namespaces that had only begun to wake
        remove_gate(cluster, pod)
    for job in skipped_jobs(cluster):
        delete_job(cluster, job)
