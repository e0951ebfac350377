"""The Tenant objects in memory, for the webhook, the gateway and the watcher."""

from collections.abc import Callable, Iterable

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
    def __init__(self, cluster: Cluster, index: Callable[[Tenant], Iterable[str]] = _index_keys) -> None:
        super().__init__(cluster, TENANTS, self._parse, index)

    def _parse(self, obj: Object) -> Tenant:
        return parse_tenant(obj, self.get(name_of(obj)))

    def under_any(self, principals: frozenset[Principal]) -> list[Tenant]:
        """With the default index, the tenants in which any of these users and groups creates namespaces."""
        found = {tenant.name: tenant for each in principals for tenant in self.under(":".join(each))}
        return [found[name] for name in sorted(found)]

    def with_accounts_in(self, namespace: str) -> list[Tenant]:
        """The tenants that give access to a service account of that namespace."""
        return self.under(f"Namespace:{namespace}")
