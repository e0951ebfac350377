"""Runs the scheduler for profiles. Its pod is only simulated, so the sandbox starts the real program."""

import json
from pathlib import Path

from portal.cli.sandbox import services
from portal.cli.sandbox.home import Home, write_private
from portal.cli.sandbox.supervisor import Supervisor
from tenants.cluster.cache import Cache
from tenants.cluster.client import Cluster
from tenants.cluster.resources import DEPLOYMENTS
from tenants.config import config
from tenants.labels import SCHEDULER, SCHEDULER_CONFIGURATION, Object, annotations_of


def _deployment() -> Object:
    labels = {"app.kubernetes.io/name": "allotment", "app.kubernetes.io/component": "scheduler"}
    pod = {"containers": [{"name": "scheduler", "image": "kube-scheduler"}]}
    return {
        "metadata": {"name": SCHEDULER, "namespace": config().namespace},
        "spec": {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }


def _configuration(deployment: Object) -> str:
    """Empty while no scheduler should run."""
    spec = deployment["spec"]
    return annotations_of(spec["template"]).get(SCHEDULER_CONFIGURATION, "") if spec["replicas"] else ""


class SecondScheduler:
    def __init__(self, home: Home, tools: Path, cluster: Cluster, supervisor: Supervisor) -> None:
        self._home = home
        self._cluster = cluster
        self._supervisor = supervisor
        self._file = home.path / f"{SCHEDULER}.json"
        self._service = services.second_scheduler(tools, self._file)
        self._wanted = Cache(cluster, DEPLOYMENTS, _configuration, namespace=config().namespace)
        self._running = ""

    def install(self) -> None:
        self._cluster.apply(DEPLOYMENTS, _deployment())
        self._wanted.start()

    def stop_following(self) -> None:
        self._wanted.stop()

    def follow_its_deployment(self) -> bool:
        """Returns whether it has started or stopped the program."""
        wanted = self._wanted.get(SCHEDULER, config().namespace) or ""
        if wanted == self._running:
            return False
        self._supervisor.remove(self._service.name)
        if wanted:
            # In a pod, it would find its service account by itself.
            credentials = {"clientConnection": {"kubeconfig": str(self._home.kubeconfig(SCHEDULER))}}
            write_private(self._file, json.dumps(json.loads(wanted) | credentials, indent=2))
            self._supervisor.start(self._service)
        self._running = wanted
        return True
