"""The demo: made-up tenants with workloads, and nodes that offer capacity and run nothing."""

import subprocess
from importlib.resources import files
from typing import Any

import yaml

from portal.cli.sandbox import services
from portal.cli.sandbox.errors import SandboxError
from portal.cli.sandbox.home import Home
from tenants.cluster.client import Cluster
from tenants.cluster.resources import DEPLOYMENTS, NAMESPACES, NODES

_NODES = 4
_NODE_OFFERS = {"cpu": "16", "memory": "64Gi", "pods": "110"}


def read_demo() -> dict[str, Any]:
    return dict(yaml.safe_load((files(__package__) / "demo.yaml").read_bytes()))


def _deployment(workload: dict[str, Any]) -> dict[str, object]:
    name = workload["name"]
    container = {
        "name": name,
        "image": f"registry.example.com/{name}:1",
        "imagePullPolicy": "Always",
        "securityContext": {"runAsNonRoot": True, "allowPrivilegeEscalation": False},
        "resources": {"requests": {"cpu": workload["cpu"], "memory": workload["memory"]}},
    }
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    spec = {
        "replicas": workload["replicas"],
        "selector": {"matchLabels": {"app": name}},
        "template": template,
    }
    return {"metadata": {"name": name, "namespace": workload["namespace"]}, "spec": spec}


def seed(home: Home, cluster: Cluster) -> None:
    """It can run again after an interruption."""
    for name in (f"node-{number + 1}" for number in range(_NODES)):
        if cluster.get(NODES, name) is None:
            status = {"capacity": _NODE_OFFERS, "allocatable": _NODE_OFFERS}
            cluster.create(NODES, {"metadata": {"name": name}, "status": status})
    command = [*services.ALLOTMENT, "shell", "-c", "from portal.cli.sandbox.demo_story import play; play()"]
    done = subprocess.run(command, env=services.environment(home), capture_output=True, text=True)
    if done.returncode:
        raise SandboxError(f"could not make the demo tenants:\n{done.stderr}")
    for workload in read_demo()["workloads"]:
        if "tenant" not in workload:
            cluster.apply(NAMESPACES, {"metadata": {"name": workload["namespace"]}})
        cluster.apply(DEPLOYMENTS, _deployment(workload))
