"""The demo: made-up tenants with workloads."""

from importlib.resources import files
from typing import Any

import yaml

from portal.cli.sandbox import services
from portal.cli.sandbox.home import Home
from tenants.cluster.client import Cluster
from tenants.cluster.resources import DEPLOYMENTS, NAMESPACES, SECRETS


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
    """Idempotent, so that an interrupted start can be repeated."""
    demo = read_demo()
    for secret in demo["secrets"]:
        if cluster.get(NAMESPACES, secret["metadata"]["namespace"]):  # the settings may offer others
            cluster.apply(SECRETS, secret)
    services.run_in_django(home, "demo_story", "play()")
    for workload in demo["workloads"]:
        if "tenant" not in workload:
            cluster.apply(NAMESPACES, {"metadata": {"name": workload["namespace"]}})
        cluster.apply(DEPLOYMENTS, _deployment(workload))
