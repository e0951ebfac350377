"""Read-only checks of the state of an installation."""

from datetime import UTC, datetime, timedelta

from tenants.cluster.client import Cluster
from tenants.cluster.errors import ClusterError, UnavailableError, VerdictError
from tenants.cluster.resources import CLUSTER_ROLE_BINDINGS, DEPLOYMENTS, LEASES, NAMESPACES
from tenants.labels import TENANT, WATCHER_LEASE
from worker.install.break_glass import SWITCH, is_break_glass

NOT_ASKED = "the API server did not ask the webhook"
OPENSHIFT_PROJECTS = "project.openshift.io"
NOT_ON_OPENSHIFT = (
    "OpenShift is not supported: it creates each requested project with a privileged account, "
    "so anyone could have namespaces outside their tenant's limits"
)

_CHARTS_WORKER = "app.kubernetes.io/name=allotment,app.kubernetes.io/component=worker"
# Generous, because the Lease's time is compared with this machine's clock.
_MAX_LEASE_AGE = timedelta(seconds=30)


def _probe(cluster: Cluster) -> ClusterError | None:
    """Sends a dry run that only the webhook refuses."""
    namespace = {"metadata": {"generateName": "probe-", "labels": {TENANT: "No-Tenant"}}}
    try:
        cluster.request("POST", NAMESPACES.path(), namespace, dryRun="All")
    except ClusterError as error:
        return error
    return None


def admission_trouble(cluster: Cluster) -> str:
    """Empty if the webhook refuses the probe, and otherwise what happened."""
    error = _probe(cluster)
    return "" if isinstance(error, VerdictError) else str(error or NOT_ASKED)


def is_admission_down(cluster: Cluster) -> bool:
    """Whether the API server cannot get a verdict. False during break glass, when it needs none."""
    return isinstance(_probe(cluster), UnavailableError)


def is_switched_off(cluster: Cluster) -> bool:
    return is_break_glass(cluster.get(CLUSTER_ROLE_BINDINGS, SWITCH))


def installed_namespace(cluster: Cluster) -> str | None:
    """The namespace of the worker's service account, according to its ClusterRoleBinding."""
    binding = cluster.get(CLUSTER_ROLE_BINDINGS, "allotment:worker") or {}
    return next((each.get("namespace") for each in binding.get("subjects") or ()), None)


def is_from_the_chart(cluster: Cluster) -> bool:
    return bool(cluster.items(DEPLOYMENTS, label_selector=_CHARTS_WORKER))


def has_leading_watcher(cluster: Cluster, namespace: str) -> bool:
    renewed = (cluster.get(LEASES, WATCHER_LEASE, namespace) or {}).get("spec", {}).get("renewTime")
    return bool(renewed) and datetime.fromisoformat(renewed) > datetime.now(UTC) - _MAX_LEASE_AGE


def is_openshift(cluster: Cluster) -> bool:
    return any(each["name"] == OPENSHIFT_PROJECTS for each in cluster.request("GET", "/apis")["groups"])
