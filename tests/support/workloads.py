"""Workloads for the simulated nodes, and what became of them."""

import pytest

from portal.cli.sandbox.nodes.inventory import DOMAIN
from portal.cli.sandbox.tools import kubernetes_version
from tenants.cluster.resources import EVENTS, PODS
from tests.support.objects import named, pod, replicated
from tests.support.waiting import eventually

HOSTNAME = "kubernetes.io/hostname"

needs_resize = pytest.mark.skipif(
    int(kubernetes_version().split(".")[1]) < 33, reason="Kubernetes resizes pods in place from 1.33"
)


def behaving(obj, **behaviour):
    """Annotates a pod, or a workload's template: `run_seconds=1` sets sandbox.allotment.dev/run-seconds."""
    annotations = {f"{DOMAIN}/{name.replace('_', '-')}": str(value) for name, value in behaviour.items()}
    obj["spec"].get("template", obj).setdefault("metadata", {})["annotations"] = annotations
    return obj


def deployment(namespace, name, replicas, cpu="100m", **pod_spec):
    obj = replicated(namespace, name, replicas, {"cpu": cpu})
    obj["spec"]["template"]["spec"] |= pod_spec
    return obj


def job(namespace, name, restart_policy="Never", **spec):
    template = {"spec": pod(requests={"cpu": "100m"}, restartPolicy=restart_policy)["spec"]}
    return named(namespace, name, spec={"template": template, **spec})


def conditions(obj):
    """The conditions that are true, each with its reason."""
    listed = obj["status"].get("conditions", ())
    return {each["type"]: each.get("reason") for each in listed if each["status"] == "True"}


def reread(cluster, kind, obj):
    return cluster.get(kind, obj["metadata"]["name"], obj["metadata"].get("namespace", ""))


def wait_for_condition(cluster, kind, obj, condition):
    return eventually(lambda: condition in conditions(found := reread(cluster, kind, obj)) and found)


def ready_pods(team):
    ready = (each for each in team.pods() if "Ready" in conditions(each))
    return [each for each in ready if "deletionTimestamp" not in each["metadata"]]


def wait_for_ready_pods(team, count):
    return eventually(lambda: len(found := ready_pods(team)) == count and found)


def wait_for_refusal(team, reason):
    """Waits until a controller reports that Allotment has refused its pod or its claim."""
    admin, text = team.platform.admin, f"tenant {team.name}: exceeded quota: {reason}"
    eventually(
        lambda: any(
            text in event["message"] for each in team.namespaces for event in admin.items(EVENTS, each)
        )
    )


def resize(cluster, obj, cpu):
    patch = {"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": cpu}}}]}}
    return cluster.patch(PODS, obj, patch, "resize", "strategic-merge-patch")
