"""The Tenant objects in memory, for the webhook, the gateway and the watcher."""

from collections.abc import Callable, Iterable, Iterator

from enforcement.policy.ancestors import with_ancestors
from enforcement.policy.tenant import Principal, Tenant, parse_tenant
from tenants.cluster.cache import Cache
from tenants.cluster.client import Cluster
from tenants.cluster.resources import TENANTS
from tenants.labels import Object, name_of
from tenants.spec.people import account_namespace


def _index_keys(tenant: Tenant) -> set[str]:
    namespaces = {account_namespace(*each.principal) for each in tenant.spec.subjects()} - {""}
    may_create = tenant.owners.union(each.principal for _, each in tenant.spec.creators())
    return {*map(":".join, may_create), *(f"Namespace:{each}" for each in namespaces)}


class TenantCache(Cache[Tenant]):
    """Holds each tenant under its ancestors, so a change to a tenant also replaces its descendants."""

    def __init__(self, cluster: Cluster, index: Callable[[Tenant], Iterable[str]] = _index_keys) -> None:
        super().__init__(cluster, TENANTS, self._parse, lambda each: [*index(each), f"Parent:{each.parent}"])
        self._listed: dict[str, Tenant] | None = None
        """During a list, in which a child may come before its parent: all of its tenants."""

    def _alone(self, obj: Object) -> Tenant:
        known = self.get(name_of(obj))
        return parse_tenant(obj, known and (known.alone or known))

    def _parse(self, obj: Object) -> Tenant:
        find = self.get if self._listed is None else self._listed.get
        return with_ancestors(self._alone(obj), find, self.get(name_of(obj)))

    def fetch(self, name: str, namespace: str = "") -> Tenant | None:
        def read(name: str) -> Tenant | None:
            obj = self.cluster.get(TENANTS, name)
            return None if obj is None else self._alone(obj)

        tenant = read(name)
        return tenant and with_ancestors(tenant, read, self.get(name))

    def relist(self, objects: Iterator[Object]) -> None:
        listed = list(objects)
        self._listed = {name_of(each): self._alone(each) for each in listed}
        try:
            super().relist(iter(listed))
        finally:
            self._listed = None

    def _stored(self, old: Tenant | None, new: Tenant | None) -> None:
        if (old and (old.versions, old.error)) != (new and (new.versions, new.error)) and (
            either := new or old
        ):
            for child in self.descendants_of(either.name):
                self.put(child.name, with_ancestors(child.alone or child, self.get, child))

    def children_of(self, name: str) -> list[Tenant]:
        return self.under(f"Parent:{name}")

    def descendants_of(self, name: str) -> list[Tenant]:
        found: dict[str, Tenant] = {}
        level = self.children_of(name)
        while level := [each for each in level if each.name != name and each.name not in found]:
            found |= {each.name: each for each in level}
            level = [child for each in level for child in self.children_of(each.name)]
        return list(found.values())

    def under_any(self, principals: frozenset[Principal]) -> list[Tenant]:
        """With the default index, the tenants in which any of these users and groups creates namespaces."""
        found = {tenant.name: tenant for each in principals for tenant in self.under(":".join(each))}
        return [found[name] for name in sorted(found)]

    def with_accounts_in(self, namespace: str) -> list[Tenant]:
        """The tenants that give access to a service account of that namespace."""
        return self.under(f"Namespace:{namespace}")
