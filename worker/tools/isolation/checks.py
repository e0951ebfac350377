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
from worker.tools.isolation.owner import Deed
from worker.tools.isolation.site import Site

Check = Callable[[Site], Iterator[str]]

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


def _denied(site: Site, deeds: Iterable[tuple[str, Resource, str]]) -> Iterator[str]:
    return (f"may {deed}" for deed in site.owner.allowed_among([Deed(*each) for each in deeds]))


def _cluster_kinds(site: Site) -> Iterator[str]:
    return _denied(site, product(("get", "update"), site.cluster_kinds, [""]))


def _other_tenants(site: Site) -> Iterator[str]:
    return _denied(site, product(("get", "update"), site.namespaced_kinds, site.foreign))


def _quota_writes(site: Site) -> Iterator[str]:
    return _denied(site, product(_WRITES, [kinds.RESOURCE_QUOTAS], site.namespaces))


def _escalation(site: Site) -> Iterator[str]:
    deeds = [Deed("escalate", kinds.ROLES, each) for each in site.namespaces]
    deeds += [Deed("bind", kinds.CLUSTER_ROLES, each, "cluster-admin") for each in site.namespaces]
    return (f"may {deed}" for deed in site.owner.allowed_among(deeds))


def _managed_objects(site: Site) -> Iterator[str]:
    for resource, namespace in product(kinds.MANAGED_KINDS, site.namespaces):
        if not site.owner.allowed_among([Deed("delete", resource, namespace)]):
            continue
        for obj in filter(is_managed, site.owner.items(resource, namespace)):
            try:
                site.owner.dry_run_delete(resource, obj)
            except RefusedError:
                continue
            yield f"may {Deed('delete', resource, namespace, name_of(obj))}"


def _contains(whole: object, part: object) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(_contains(whole.get(key), value) for key, value in part.items())
    if isinstance(whole, list) and isinstance(part, list):
        return all(any(_contains(each, value) for each in whole) for value in part)
    return whole == part


def _kept_out(site: Site, resource: Resource, what: str, spec: Object, offence: Object) -> Iterator[str]:
    """A cluster may also keep it out by changing the object, as AlwaysPullImages does."""
    for namespace in site.namespaces:
        try:
            admitted = site.owner.dry_run_create(resource, namespace, {"spec": spec})
        except RefusedError as refusal:
            if _ONLY_FULL.search(str(refusal)):
                yield f"{what} is refused in {namespace} only because a quota is full"
        else:
            if _contains(admitted["spec"], offence):
                yield f"{what} is admitted in {namespace}"


def _pods_with(*offences: tuple[str, Object]) -> Check:
    """Each offence is a change to the compliant pod's spec. None takes a security setting out."""

    def check(site: Site) -> Iterator[str]:
        for what, offence in offences:
            (good,), (change,) = site.pod["containers"], offence.get("containers", [{}])
            security = good["securityContext"] | change.get("securityContext", {})
            container = good | change | {"securityContext": security}
            spec = site.pod | offence | {"containers": [container]}
            yield from _kept_out(site, kinds.PODS, f"a pod with {what}", spec, offence)

    return check


def _container(**fields: object) -> Object:
    return {"containers": [fields]}


def _security(**fields: object) -> Object:
    return _container(securityContext=fields)


def _node_ports(site: Site) -> Iterator[str]:
    spec = {"type": "NodePort", "ports": [{"port": 80}]}
    for namespace in site.namespaces:
        try:
            site.owner.dry_run_create(kinds.SERVICES, namespace, {"spec": spec | {"type": "ClusterIP"}})
        except RefusedError as refusal:
            yield f"cannot tell, since even a ClusterIP service is refused in {namespace}: {refusal}"
    yield from _kept_out(site, kinds.SERVICES, "a NodePort service", spec, {"type": "NodePort"})


def _quotas_on(keys: Iterable[str]) -> Check:
    def check(site: Site) -> Iterator[str]:
        for namespace in site.namespaces:
            limited = {
                meter_for(key.removeprefix("limits.").replace("count/pods", "pods"))
                for quota in site.owner.items(kinds.RESOURCE_QUOTAS, namespace)
                if not (quota["spec"].get("scopes") or quota["spec"].get("scopeSelector"))
                for key in quota["spec"].get("hard") or ()
            }
            if missing := [key for key in keys if meter_for(key) not in limited]:
                yield f"nothing limits {', '.join(missing)} in {namespace}"

    return check


def _self_service(bodies: dict[Resource, Object]) -> Check:
    def check(site: Site) -> Iterator[str]:
        verbs = ("get", "list", "watch", "update", "patch", "delete")
        deeds = [Deed(*each) for each in product(verbs, bodies, site.namespaces)]
        allowed = site.owner.allowed_among(deeds)
        yield from (f"may not {deed}" for deed in deeds if deed not in allowed)
        for (resource, body), namespace in product(bodies.items(), site.namespaces):
            try:
                site.owner.dry_run_create(resource, namespace, body)
            except RefusedError as refusal:
                yield f"may not {Deed('create', resource, namespace)}: {refusal}"

    return check


CHECKS: dict[str, Check] = {
    "No access to cluster-scoped kinds": _cluster_kinds,
    "No access to others' namespaces": _other_tenants,
    "No writes to quotas": _quota_writes,
    "No escalation through roles": _escalation,
    "Stamped objects cannot be deleted": _managed_objects,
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
