"""What must hold before a run creates anything."""

from tenants.cluster.client import Cluster
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import (
    CLUSTER_ROLE_BINDINGS,
    NAMESPACES,
    TENANTS,
    VALIDATING_WEBHOOKS,
    Resource,
)
from tenants.labels import WEBHOOK_CONFIGURATION
from worker.tools.owner import Action, Actor, CannotCheckError

RIGHTS = (
    Action("impersonate", Resource("v1", "users", "User")),
    *(Action(verb, TENANTS) for verb in ("create", "get", "list", "delete")),
    # The right to update namespaces is what makes someone a cluster operator, who may delete a tenant's.
    *(Action(verb, NAMESPACES) for verb in ("create", "get", "update", "delete")),
    Action("get", VALIDATING_WEBHOOKS),
    Action("get", CLUSTER_ROLE_BINDINGS),
)


def require_rights(cluster: Cluster) -> None:
    try:
        allowed = Actor(cluster).allowed_among(RIGHTS)
    except ClusterError as error:
        raise CannotCheckError(
            f"cannot use the cluster at {cluster.host}: {error}. "
            "Check that kubectl works with the same kubeconfig and context"
        ) from None
    if missing := [str(each) for each in RIGHTS if each not in allowed]:
        raise CannotCheckError(f"you may not {', '.join(missing)}. Use a cluster admin's kubeconfig")


def require_installation(cluster: Cluster) -> None:
    if cluster.get(VALIDATING_WEBHOOKS, WEBHOOK_CONFIGURATION) is None:
        raise CannotCheckError(
            f"it is not installed at {cluster.host}. Install the chart, or choose a cluster with --context"
        )
