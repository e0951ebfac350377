"""The break-glass switch: while one ClusterRoleBinding exists, the API server does not call the webhook.

Each webhook has a match condition that asks RBAC about a service account that does not exist. So the switch
works while Allotment is down, takes one command, and is not undone by reapplying the installation.
"""

import logging

from tenants.cluster.client import Cluster
from tenants.cluster.resources import CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES
from tenants.labels import GROUP, Object
from worker.desired.objects import binding

log = logging.getLogger(__name__)

SWITCH = "allotment:enforcement-off"

_NAMESPACE, _ACCOUNT = "allotment-switch", "enforcement"
_RESOURCE, _VERB = "enforcement", "switch-off"

OFF_COMMAND = (
    f"kubectl create clusterrolebinding {SWITCH} --clusterrole={SWITCH} "
    f"--serviceaccount={_NAMESPACE}:{_ACCOUNT}"
)
ON_COMMAND = f"kubectl delete clusterrolebinding {SWITCH}"


def _may(verb: str) -> str:
    account = f"authorizer.serviceAccount('{_NAMESPACE}', '{_ACCOUNT}')"
    return f"{account}.group('{GROUP}').resource('{_RESOURCE}').check('{verb}').allowed()"


# The second check stops a wildcard right, granted to all service accounts, from turning enforcement off.
IS_ENFORCING = f"!{_may(_VERB)} || {_may('anything')}"


def switch_role() -> Object:
    rule = {"apiGroups": [GROUP], "resources": [_RESOURCE], "verbs": [_VERB]}
    return {"metadata": {"name": SWITCH}, "rules": [rule]}


def switch_binding() -> Object:
    account = f"system:serviceaccount:{_NAMESPACE}:{_ACCOUNT}"
    return {"metadata": {"name": SWITCH}, **binding(SWITCH, [("User", account)])}


def is_break_glass(found: Object | None) -> bool:
    """Whether `found`, the ClusterRoleBinding named SWITCH if there is one, turns enforcement off."""
    wanted = switch_binding()
    return bool(
        found
        and found["roleRef"] == wanted["roleRef"]
        and wanted["subjects"][0] in (found.get("subjects") or ())
    )


def remove_leftover_switch(cluster: Cluster) -> None:
    """Deletes a switch binding that is older than its role, and so was left by an earlier installation."""
    found = cluster.get(CLUSTER_ROLE_BINDINGS, SWITCH)
    role = cluster.get(CLUSTER_ROLES, SWITCH) if found else None
    if found and role and found["metadata"]["creationTimestamp"] < role["metadata"]["creationTimestamp"]:
        cluster.delete(CLUSTER_ROLE_BINDINGS, SWITCH, uid=found["metadata"]["uid"])
        log.warning("deleted the ClusterRoleBinding %s, which a former installation had left", SWITCH)
