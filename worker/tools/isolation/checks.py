"""The 19 checks of the multi-tenancy working group's levels 1 and 2. Each yields what is wrong."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import product

from tenants.cluster import resources as kinds
from tenants.cluster.errors import RefusedError
from tenants.cluster.resources import Resource
from tenants.labels import Object, is_managed, name_of
from tenants.spec.quota_keys import COMPUTE, meter_for
from worker.desired.objects import binding
from worker.tools.isolation.site import Target
from worker.tools.owner import Action

Check = Callable[[Target], Iterator[str]]

_WRITES = ("create", "update", "patch", "delete", "deletecollection")
_COUNTS = (
    "pods",
    "services",
    "services.nodeports",
    "services.loadbalancers",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
)
# A quota that is merely full refuses today what it will allow tomorrow.
_ONLY_FULL = re.compile(r"exceeded quota(?!.*limited.* services\.nodeports=0\b)")


def _denied(target: Target, actions: Iterable[tuple[str, Resource, str]]) -> Iterator[str]:
    return (f"may {action}" for action in target.owner.allowed_among([Action(*each) for each in actions]))


def _cluster_kinds(target: Target) -> Iterator[str]:
    return _denied(target, product(("get", "update"), target.cluster_kinds, [""]))


def _other_tenants(target: Target) -> Iterator[str]:
    return _denied(target, product(("get", "update"), target.namespaced_kinds, target.foreign))


def _quota_writes(target: Target) -> Iterator[str]:
    return _denied(target, product(_WRITES, [kinds.RESOURCE_QUOTAS], target.namespaces))


def _escalation(target: Target) -> Iterator[str]:
    actions = [Action("escalate", kinds.ROLES, each) for each in target.namespaces]
    actions += [Action("bind", kinds.CLUSTER_ROLES, each, "cluster-admin") for each in target.namespaces]
    return (f"may {action}" for action in target.owner.allowed_among(actions))


def _managed_objects(target: Target) -> Iterator[str]:
    for resource, namespace in product(kinds.MANAGED_KINDS, target.namespaces):
        if not target.owner.allowed_among([Action("delete", resource, namespace)]):
            continue
        for obj in filter(is_managed, target.owner.items(resource, namespace)):
            try:
                target.owner.dry_run_delete(resource, obj)
            except RefusedError:
                continue
            yield f"may {Action('delete', resource, namespace, name_of(obj))}"


def _contains(whole: object, part: object) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(_contains(whole.get(key), value) for key, value in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return all(any(_contains(each, value) for each in whole) for value in part)
    return whole == part


def _check_refused(
    target: Target, resource: Resource, namespace: str, what: str, spec: Object, violation: Object
) -> Iterator[str]:
    """Passes if the object is refused, or mutated to lose the violation as AlwaysPullImages does."""
    try:
        admitted = target.owner.dry_run_create(resource, namespace, {"spec": spec})
    except RefusedError as refusal:
        if _ONLY_FULL.search(str(refusal)):
            yield f"{what} is refused in {namespace} only because a quota is full"
    else:
        if _contains(admitted["spec"], violation):
            yield f"{what} is admitted in {namespace}"


def _pods_with(*violations: tuple[str, Object]) -> Check:
    """Each violation is a name and a change to the compliant pod's spec. None unsets a security setting."""

    def check(target: Target) -> Iterator[str]:
        for (what, violation), (namespace, pod) in product(violations, target.pods.items()):
            (good,), (change,) = pod["containers"], violation.get("containers", [{}])
            security = good["securityContext"] | change.get("securityContext", {})
            container = good | change | {"securityContext": security}
            spec = pod | violation | {"containers": [container]}
            yield from _check_refused(target, kinds.PODS, namespace, f"a pod with {what}", spec, violation)

    return check


def _container(**fields: object) -> Object:
    return {"containers": [fields]}


def _security(**fields: object) -> Object:
    return _container(securityContext=fields)


def _node_ports(target: Target) -> Iterator[str]:
    spec = {"type": "NodePort", "ports": [{"port": 80}]}
    for namespace in target.namespaces:
        try:
            target.owner.dry_run_create(kinds.SERVICES, namespace, {"spec": spec | {"type": "ClusterIP"}})
        except RefusedError as refusal:
            yield f"cannot tell, since even a ClusterIP service is refused in {namespace}: {refusal}"
        violation = {"type": "NodePort"}
        yield from _check_refused(target, kinds.SERVICES, namespace, "a NodePort service", spec, violation)


def _quotas_on(keys: Iterable[str]) -> Check:
    def check(target: Target) -> Iterator[str]:
        for namespace in target.namespaces:
            limited = {
                meter_for(key.removeprefix("limits.").replace("count/pods", "pods"))
                for quota in target.owner.items(kinds.RESOURCE_QUOTAS, namespace)
                if not (quota["spec"].get("scopes") or quota["spec"].get("scopeSelector"))
                for key in quota["spec"].get("hard") or ()
            }
            if missing := [key for key in keys if meter_for(key) not in limited]:
                yield f"nothing limits {', '.join(missing)} in {namespace}"

    return check


def _self_service(bodies: dict[Resource, Object]) -> Check:
    def check(target: Target) -> Iterator[str]:
        verbs = ("get", "list", "watch", "update", "patch", "delete")
        actions = [Action(*each) for each in product(verbs, bodies, target.namespaces)]
        allowed = target.owner.allowed_among(actions)
        yield from (f"may not {action}" for action in actions if action not in allowed)
        for (resource, body), namespace in product(bodies.items(), target.namespaces):
            try:
                target.owner.dry_run_create(resource, namespace, body)
            except RefusedError as refusal:
                yield f"may not {Action('create', resource, namespace)}: {refusal}"

    return check


CHECKS: dict[str, Check] = {
    "No access to cluster-scoped kinds": _cluster_kinds,
    "No access to others' namespaces": _other_tenants,
    "No writes to quotas": _quota_writes,
    "No escalation through roles": _escalation,
    "Managed objects cannot be deleted": _managed_objects,
    "No added capabilities": _pods_with(("SETPCAP", _security(capabilities={"add": ["SETPCAP"]}))),
    "No running as root": _pods_with(
        ("runAsNonRoot: false", _security(runAsNonRoot=False)),
        ("runAsUser: 0", _security(runAsNonRoot=None, runAsUser=0)),
    ),
    "No privileged containers": _pods_with(
        ("a privileged container", _security(privileged=True, allowPrivilegeEscalation=None))
    ),
    "No privilege escalation": _pods_with(("privilege escalation", _security(allowPrivilegeEscalation=True))),
    "No host paths": _pods_with(("a hostPath", {"volumes": [{"name": "host", "hostPath": {"path": "/"}}]})),
    "No host network or ports": _pods_with(
        ("hostNetwork", {"hostNetwork": True}),
        ("a hostPort", _container(ports=[{"containerPort": 80, "hostPort": 8080}])),
    ),
    "No host PID": _pods_with(("hostPID", {"hostPID": True})),
    "No host IPC": _pods_with(("hostIPC", {"hostIPC": True})),
    "No NodePort services": _node_ports,
    "Images are always pulled": _pods_with(
        *((f"the pull policy {each}", _container(imagePullPolicy=each)) for each in ("IfNotPresent", "Never"))
    ),
    "Quotas on compute": _quotas_on(COMPUTE),
    "Quotas on objects": _quotas_on(_COUNTS),
    "Owners manage Roles and RoleBindings": _self_service(
        {
            kinds.ROLES: {"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]},
            kinds.ROLE_BINDINGS: binding("view", [("User", "someone")]),
        }
    ),
    "Owners manage NetworkPolicies": _self_service({kinds.NETWORK_POLICIES: {"spec": {"podSelector": {}}}}),
}
