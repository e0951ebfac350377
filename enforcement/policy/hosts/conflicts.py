"""Finds the hosts that someone else owns, and the paths that collide within the tenant's scope."""

from collections.abc import Callable, Iterator

from enforcement.policy.hosts.addresses import WITH_LISTENERS
from enforcement.policy.hosts.claims import Claims, Holders
from tenants.spec.networking import IngressOptions


def _covering(host: str) -> Iterator[str]:
    """The host, and each wildcard that would serve it, the most specific first."""
    yield host
    labels = host.split(".")
    yield from (".".join(["*", *labels[start:]]) for start in range(1, len(labels)))


class HostConflicts:
    """`tenant_of` gives a namespace's tenant, or an empty name if it is outside the tenants."""

    def __init__(self, tenant: str, options: IngressOptions, tenant_of: Callable[[str], str]) -> None:
        self._tenant = tenant
        self._scope = options.hostname_collision_scope
        self._shared = {each.lower() for each in options.shared_hostnames}
        self._tenant_of = tenant_of

    def keys(self, claims: Claims) -> set[str]:
        """The index keys whose holders must be passed to `of`."""
        hosts = {name for host in claims.hosts for name in _covering(host)}
        return hosts if self._scope == "Disabled" else hosts | claims.addresses

    def of(self, claims: Claims, holders: Holders) -> dict[str, str]:
        """Maps a taken host to the name or wildcard that covers it, and a taken path to its user."""
        found = {host: self._taken_as(host, holders) for host in claims.hosts}
        if self._scope != "Disabled":
            found |= {address: self._user_of(address, claims, holders) for address in claims.addresses}
        return {key: conflict for key, conflict in found.items() if conflict}

    def _taken_as(self, host: str, holders: Holders) -> str:
        for name in _covering(host):
            users = {
                tenant
                for holder in holders.get(name, ())
                # The platform's listeners offer their hosts to the tenants' routes.
                if (tenant := self._tenant_of(holder.namespace)) or holder.kind not in WITH_LISTENERS.values()
            }
            if users:
                return "" if self._tenant in users or not self._shared.isdisjoint((name, host)) else name
        return ""

    def _user_of(self, address: str, claims: Claims, holders: Holders) -> str:
        """Another tenant's objects are never named."""
        me, conflict = claims.holder, ""
        for holder in sorted(holders.get(address, ())):
            if holder == me or (self._scope == "Namespace" and holder.namespace != me.namespace):
                continue
            if self._tenant_of(holder.namespace) == self._tenant:
                return f"{holder.kind} {holder.namespace}/{holder.name}"
            if self._scope == "Cluster":
                conflict = "someone outside the tenant"
        return conflict
