"""Reads everything that a plan needs from the cluster."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tenants.capsule.replication import KINDS
from tenants.cluster import resources as kinds
from tenants.cluster.client import Cluster
from tenants.cluster.resources import Resource
from tenants.labels import CAPSULE_GROUP, CAPSULE_TENANT, Object, name_of
from worker.desired.copies import OBJECTS_ROLE
from worker.install.copier import offers_in

Found = tuple[Resource, Object]

_PROVISIONER = "capsule-namespace-provisioner"
_WORKER_ROLE = "allotment:worker"


@dataclass(frozen=True)
class Snapshot:
    capsule: list[Found] = field(default_factory=list)
    """Every object of every one of Capsule's kinds."""
    namespaces: list[Object] = field(default_factory=list)
    contents: list[Found] = field(default_factory=list)
    """The metadata of all objects of the kinds that Capsule manages in namespaces."""
    volumes: list[Object] = field(default_factory=list)
    webhooks: list[Found] = field(default_factory=list)
    ours: dict[str, Object] = field(default_factory=dict)
    bindable_roles: list[str] | None = None
    """None when Allotment is not installed."""
    provisioners: list[str] = field(default_factory=list)
    """The ClusterRoleBindings that let Capsule's users create, or patch, any namespace."""
    replicable: list[Found] = field(default_factory=list)
    """The metadata of all objects of the kinds that Capsule is told to replicate."""
    offered: list[str] = field(default_factory=list)
    object_kinds: list[str] = field(default_factory=list)
    """The installation's sourceNamespaces and objectKinds."""

    def of_kind(self, kind: str) -> list[Object]:
        return [obj for resource, obj in self.capsule if resource.kind == kind]


def _objects_of(cluster: Cluster, resources: Iterable[Resource], metadata_only: bool = False) -> list[Found]:
    return [(each, obj) for each in resources for obj in cluster.iterate(each, metadata_only=metadata_only)]


def _as_stored(definition: Object) -> Resource:
    """Reading any other version needs Capsule's conversion webhook, which may be gone."""
    spec = definition["spec"]
    version = next(each["name"] for each in spec["versions"] if each["storage"])
    return Resource(f"{spec['group']}/{version}", spec["names"]["plural"], spec["names"]["kind"])


def _bindable_roles(cluster: Cluster) -> list[str]:
    rules = (cluster.get(kinds.CLUSTER_ROLES, _WORKER_ROLE) or {}).get("rules") or ()
    return [name for rule in rules if "bind" in rule["verbs"] for name in rule.get("resourceNames", ())]


def _provisioners(cluster: Cluster, capsule: list[Found]) -> list[str]:
    """The bindings of Capsule's provisioner role. Newer releases can rename it, and people bind it too."""
    roles = {_PROVISIONER} | {
        ((obj.get("spec") or {}).get("rbac") or {}).get("provisioner")
        for resource, obj in capsule
        if resource.kind == "CapsuleConfiguration"
    }
    return [
        name_of(each)
        for each in cluster.items(kinds.CLUSTER_ROLE_BINDINGS)
        if each["roleRef"]["name"] in roles
    ]


def _object_kinds(cluster: Cluster) -> list[str]:
    rules = (cluster.get(kinds.CLUSTER_ROLES, OBJECTS_ROLE) or {}).get("rules") or ()
    return [f"{rule['resources'][0]}.{rule['apiGroups'][0]}".rstrip(".") for rule in rules]


def _replicated_kinds(cluster: Cluster, capsule: list[Found]) -> Iterator[Resource]:
    specs = (obj.get("spec") or {} for resource, obj in capsule if resource.kind in KINDS)
    parts = [part for spec in specs for part in spec.get("resources") or ()]
    items = (
        item for part in parts for key in ("namespacedItems", "rawItems") for item in part.get(key) or ()
    )
    for version, kind in sorted(
        {(str(each.get("apiVersion") or "v1"), str(each.get("kind"))) for each in items}
    ):
        if resource := cluster.discover_kind(version, kind):
            yield resource


def take_snapshot(cluster: Cluster) -> Snapshot:
    defined = [name_of(each) for each in cluster.iterate(kinds.DEFINITIONS, metadata_only=True)]
    definitions = (
        cluster.get(kinds.DEFINITIONS, name) for name in defined if name.partition(".")[2] == CAPSULE_GROUP
    )
    theirs = [_as_stored(each) for each in definitions if each]
    is_installed = kinds.TENANTS.qualified in defined
    capsule = _objects_of(cluster, theirs)
    return Snapshot(
        capsule=capsule,
        namespaces=cluster.items(kinds.NAMESPACES),
        contents=_objects_of(cluster, kinds.MANAGED_KINDS, metadata_only=True),
        volumes=cluster.items(kinds.VOLUMES, label_selector=CAPSULE_TENANT),
        webhooks=_objects_of(cluster, kinds.WEBHOOK_CONFIGURATIONS),
        ours={name_of(obj): obj for obj in cluster.items(kinds.TENANTS)} if is_installed else {},
        bindable_roles=_bindable_roles(cluster) if is_installed else None,
        provisioners=_provisioners(cluster, capsule),
        replicable=_objects_of(cluster, _replicated_kinds(cluster, capsule), metadata_only=True),
        offered=[obj["metadata"]["namespace"] for _, obj in offers_in(cluster)],
        object_kinds=_object_kinds(cluster),
    )
