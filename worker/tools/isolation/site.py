"""Finds what the checks run against: the namespaces, the served kinds, and a pod that the tenant may run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from enforcement.policy.tenant import Tenant, parse_tenant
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


def _neighbours(cluster: Cluster, owner: Owner) -> list[str]:
    """One namespace each of a few tenants that do not name the owner."""
    try:
        tenants = [parse_tenant(each) for each in cluster.items(TENANTS)]
    except RefusedError:  # an owner may not list Tenants
        return []
    return [
        each.status["namespaces"][0]
        for each in tenants
        if each.status.get("namespaces")
        and owner.principals.isdisjoint(subject.principal for subject in each.spec.subjects())
    ][:_MOST_NEIGHBOURS]


def _outside_environments(cluster: Cluster, tenant: Tenant, creator: Owner) -> list[str]:
    """The tenant's namespaces that are as foreign to the creator as another tenant's."""
    theirs = tenant.spec.environments_of(creator.principals)
    found = (cluster.get(NAMESPACES, name) for name in tenant.status.get("namespaces") or ())
    return [name_of(each) for each in found if each and environment_of(each) not in theirs]


def _compliant_pod(tenant: Tenant, image: str) -> Object:
    """A pod as in the benchmarks: no seccomp profile or dropped capabilities, unless they are required."""
    spec = tenant.spec
    registries = spec.container_registries.allowed if spec.container_registries else []
    registry = registries[0] if registries else "registry.k8s.io"
    security: Object = {"runAsNonRoot": True, "allowPrivilegeEscalation": False}
    if spec.pod_security.level == "restricted":
        security |= {"capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}
    amounts = {"cpu": "100m", "memory": "64Mi", "ephemeral-storage": "64Mi"}
    policies = spec.image_pull_policies or ["Always"]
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
    tenant = parse_tenant(obj)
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
        pods[namespace] = _compliant_pod(tenant.in_namespace(found) if found else tenant, image)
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
        foreign=[*(foreign or [*siblings, *_neighbours(cluster, acting)]), "kube-system"],
        cluster_kinds=[kind for kind, namespaced in kinds if not namespaced],
        namespaced_kinds=[kind for kind, namespaced in kinds if namespaced],
        pods=pods,
    )
