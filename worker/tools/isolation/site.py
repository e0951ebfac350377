"""Finds what the checks run against: the namespaces, the served kinds, and a pod that the tenant may run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from enforcement.policy.ancestors import with_all_ancestors
from enforcement.policy.people import people_of
from enforcement.policy.tenant import Principal, Tenant, parse_tenant
from tenants.cluster.client import Cluster
from tenants.cluster.errors import RefusedError
from tenants.cluster.resources import NAMESPACES, PODS, TENANTS, Resource
from tenants.labels import Object, environment_of, name_of
from worker.tools.owner import CannotCheckError, Owner

_MOST_NEIGHBOURS = 3


@dataclass(frozen=True)
class Target:
    owner: Owner
    namespaces: Sequence[str]
    foreign: Sequence[str]
    """Namespaces that the owner should have no access to."""
    cluster_kinds: Sequence[Resource]
    namespaced_kinds: Sequence[Resource]
    pods: Mapping[str, Object]
    """For each of the namespaces, the spec of a pod that is admitted there."""


def _served_kinds(cluster: Cluster) -> Iterator[tuple[Resource, bool]]:
    groups = cluster.request("GET", "/apis")["groups"]
    for version in ("v1", *(each["preferredVersion"]["groupVersion"] for each in groups)):
        for kind in cluster.served(version):
            if "/" not in kind["name"]:
                yield Resource(version, kind["name"], kind["kind"]), kind["namespaced"]


def _all_tenants(cluster: Cluster) -> dict[str, Tenant]:
    try:
        return with_all_ancestors(map(parse_tenant, cluster.items(TENANTS)))
    except RefusedError:  # an owner may not list Tenants
        return {}


def neighbours(tenants: Iterable[Tenant], principals: Set[Principal]) -> list[str]:
    """One namespace each of a few tenants that neither name the owner nor descend from one of theirs."""
    return [
        each.status["namespaces"][0]
        for each in tenants
        if each.status.get("namespaces")
        and principals.isdisjoint(subject.principal for subject in each.reading.spec.subjects())
        and principals.isdisjoint(people_of(each.spec))
    ][:_MOST_NEIGHBOURS]


def _outside_environments(cluster: Cluster, tenant: Tenant, creator: Owner) -> list[str]:
    """The tenant's namespaces that are as foreign to the creator as another tenant's."""
    theirs = tenant.spec.environments_of(creator.principals)
    found = (cluster.get(NAMESPACES, name) for name in tenant.status.get("namespaces") or ())
    return [name_of(each) for each in found if each and environment_of(each) not in theirs]


def _in_all(lists: Sequence[Sequence[str]]) -> list[str]:
    return [each for one in lists[:1] for each in one if all(each in other for other in lists)]


def compliant_pod(tenant: Tenant, image: str) -> Object:
    """A pod as in the benchmarks: no seccomp profile or dropped capabilities, unless they are required."""
    levels = tenant.spec.lineage
    lists = [each.container_registries.allowed for each in levels if each.container_registries]
    registries = _in_all(lists) or next(filter(None, lists), [])
    registry = registries[0] if registries else "registry.k8s.io"
    security: Object = {"runAsNonRoot": True, "allowPrivilegeEscalation": False}
    if any(each.pod_security.level == "restricted" for each in levels):
        security |= {"capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}
    amounts = {"cpu": "100m", "memory": "64Mi", "ephemeral-storage": "64Mi"}
    policies = _in_all([each.image_pull_policies for each in levels if each.image_pull_policies]) or [
        "Always"
    ]
    container = {
        "name": "probe",
        "image": image or f"{registry.rstrip('/')}/pause:3",
        "imagePullPolicy": "Always" if "Always" in policies else policies[0],
        "resources": {"requests": amounts, "limits": amounts},
        "securityContext": security,
    }
    return {"containers": [container]}


def find_site(
    cluster: Cluster,
    name: str,
    *,
    owner: str,
    creator: str,
    image: str,
    namespaces: Sequence[str],
    foreign: Sequence[str],
) -> Target:
    obj = cluster.get(TENANTS, name)
    if obj is None:
        raise CannotCheckError(f"there is no tenant {name}")
    tenants = _all_tenants(cluster)
    tenant = tenants.get(name) or parse_tenant(obj)
    if tenant.ancestry_problem:
        raise CannotCheckError(f"tenant {name} is not in force: {tenant.ancestry_problem}")
    own = tenant.status.get("namespaces") or []
    acting, pods = Owner(cluster, tenant, creator or owner, as_creator=bool(creator)), {}
    siblings = _outside_environments(cluster, tenant, acting) if creator else []
    own = [each for each in own if each not in siblings]
    if not own:
        raise CannotCheckError(f"tenant {name} has no namespace to try things in")
    if unknown := [each for each in namespaces if each not in own]:
        raise CannotCheckError(f"tenant {name} has no namespace {unknown[0]}")
    for namespace in namespaces or own:
        found = cluster.get(NAMESPACES, namespace)
        pods[namespace] = compliant_pod(tenant.in_namespace(found) if found else tenant, image)
        try:
            acting.dry_run_create(PODS, namespace, {"spec": pods[namespace]})
        except RefusedError as refusal:
            raise CannotCheckError(
                f"even a compliant pod is refused in {namespace}, so refusals prove nothing: {refusal}"
            ) from None
    kinds = list(_served_kinds(cluster))
    return Target(
        owner=acting,
        namespaces=namespaces or own,
        foreign=[*(foreign or [*siblings, *neighbours(tenants.values(), acting.principals)]), "kube-system"],
        cluster_kinds=[kind for kind, namespaced in kinds if not namespaced],
        namespaced_kinds=[kind for kind, namespaced in kinds if namespaced],
        pods=pods,
    )
