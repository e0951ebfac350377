"""Reads the live objects of the tenants' namespaces. Nothing here writes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from enforcement.cache.facts import ClusterFacts
from enforcement.policy.hosts.addresses import WITH_HOSTNAMES
from enforcement.policy.hosts.claims import Holder, Holders, claims_of
from tenants.cluster.cache import slim
from tenants.cluster.client import Cluster
from tenants.cluster.errors import NotFoundError
from tenants.cluster.resources import NETWORK_POLICIES, SCANNED, Resource
from tenants.labels import Object


def everywhere(cluster: Cluster, resource: Resource) -> Iterator[Object]:
    with suppress(NotFoundError):  # a cluster without the Gateway API
        yield from map(slim, cluster.iterate(resource))


class LiveObjects:
    """`tenants` gives the tenant of each namespace that has one."""

    def __init__(self, cluster: Cluster, tenants: Mapping[str, str]) -> None:
        self.cluster = cluster
        self.tenants = tenants
        self.facts = ClusterFacts(cluster)
        self.facts.read_once()
        self.objects: dict[str, dict[Resource, list[Object]]] = {name: defaultdict(list) for name in tenants}
        self._holders: dict[str, set[Holder]] = defaultdict(set)
        known = {each.qualified for each in SCANNED}
        others = filter(None, (cluster.discover(each) for each in WITH_HOSTNAMES if each not in known))
        for resource in (*SCANNED, *others, NETWORK_POLICIES):
            for obj in everywhere(cluster, resource):
                self._add(resource, obj)

    def _add(self, resource: Resource, obj: Object) -> None:
        if (namespace := obj["metadata"]["namespace"]) in self.objects:
            self.objects[namespace][resource].append(obj)
        if resource.qualified in WITH_HOSTNAMES:
            for key, holder in claims_of(resource.qualified, obj).by_key().items():
                self._holders[key].add(holder)

    def tenant_of(self, namespace: str) -> str:
        return self.tenants.get(namespace, "")

    def holders(self, keys: Collection[str]) -> Holders:
        return {key: self._holders.get(key, set()) for key in keys}
