"""The cluster facts that rules read: classes from a cache, volumes and nodes from the API server."""

from enforcement.policy.rules.base import ClassFacts, NodeFacts
from tenants.cluster import resources as kinds
from tenants.cluster.cache import Cache
from tenants.cluster.client import Cluster
from tenants.cluster.resources import Resource
from tenants.labels import Object, annotations_of, labels_of, name_of, tenant_of
from tenants.spec.scalars import check_dns_subdomain

_DEFAULT_MARKS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
    "ingressclass.kubernetes.io/is-default-class",
)


def _class_facts(obj: Object) -> ClassFacts:
    is_default = obj.get("globalDefault") or "true" in map(annotations_of(obj).get, _DEFAULT_MARKS)
    return ClassFacts(name_of(obj), labels_of(obj), bool(is_default))


class ClusterFacts:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._classes = {kind: Cache(cluster, kind, _class_facts) for kind in kinds.CLASSES}
        # Not every cluster has the Gateway API, and Gateways are few, so their classes are read when needed.
        self._watched = [cache for kind, cache in self._classes.items() if kind != kinds.GATEWAY_CLASSES]

    def follow(self) -> None:
        for cache in self._watched:
            cache.start()

    def read_once(self) -> None:
        for cache in self._watched:
            cache.relist(iter(self._cluster.items(cache.resource)))

    def class_named(self, kind: Resource, name: str) -> ClassFacts | None:
        cache = self._classes[kind]
        return cache.get(name) or (cache.fetch(name) if _can_exist(name) else None)

    def default_class(self, kind: Resource) -> str | None:
        return next((each.name for each in self._classes[kind].all() if each.is_default), None)

    def tenant_of_volume(self, name: str) -> str | None:
        volume = self._cluster.get(kinds.VOLUMES, name) if _can_exist(name) else None
        if volume is None or tenant_of(volume):
            return tenant_of(volume) if volume else None
        # The worker labels a volume a moment after it is bound.
        claimed_in = (volume["spec"].get("claimRef") or {}).get("namespace")
        namespace = self._cluster.get(kinds.NAMESPACES, claimed_in) if claimed_in else None
        return tenant_of(namespace) if namespace else None

    def node(self, name: str) -> NodeFacts | None:
        node = self._cluster.get(kinds.NODES, name) if _can_exist(name) else None
        if node is None:
            return None
        capacity = (node.get("status") or {}).get("capacity") or {}
        return NodeFacts(labels_of(node), (node.get("spec") or {}).get("taints") or (), capacity.keys())


def _can_exist(name: str) -> bool:
    """Names come from users' objects. An invalid one could cause an API error, or address another path."""
    try:
        return bool(check_dns_subdomain(name))
    except ValueError:
        return False
