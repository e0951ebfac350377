"""Keeps the ledger's tree of tenants equal to the cluster's.

A tenant's marker for a kind says that its descendants' objects are counted too. So before a tenant joins a
parent, the markers of all its new ancestors are cleared.
"""

from collections.abc import Collection, Iterable, Mapping

from enforcement.ledger.tree import tree_nodes
from enforcement.ledger.writer import is_counted, marker_for
from enforcement.policy.tenant import HAS_PARENT, Tenant
from tenants.spec.quota_keys import NAMESPACES
from worker.watcher.ledger.reflectors import NamespaceReflector, SessionContext


def subtrees(tenants: Iterable[Tenant]) -> dict[str, list[Tenant]]:
    """Each tenant with its descendants."""
    found: dict[str, list[Tenant]] = {}
    for tenant in tenants:
        for name in tenant.lineage_names:
            found.setdefault(name, []).append(tenant)
    return found


def _parent_marker(tenant: Tenant) -> str:
    """Names the parent, since the very next generation may have another."""
    return f"{tenant.parent}:{marker_for(tenant)}"


def is_in_tree(tenant: Tenant, markers: Mapping[str, str]) -> bool:
    """Whether the ledger has this generation of the tenant under its parent."""
    return not tenant.ancestors or markers.get(HAS_PARENT) == _parent_marker(tenant)


def _has_stayed(tenant: Tenant, markers: Mapping[str, str]) -> bool:
    parent, _, marker = markers.get(HAS_PARENT, "").partition(":")
    return parent == tenant.parent and is_counted(marker, tenant, HAS_PARENT)


class TreeWriter:
    def __init__(self, context: SessionContext, namespaces: NamespaceReflector) -> None:
        self._context = context
        self._namespaces = namespaces
        self._written: object = None

    def step(self, tenants: Collection[Tenant], markers: Mapping[str, dict[str, str]]) -> None:
        """Also removes from `markers` those that it clears."""
        children = [each for each in tenants if each.ancestors]
        # Their parents are missing, form a cycle or go too deep. Their objects stop being counted meanwhile.
        detached = [each for each in tenants if each.parent and not each.ancestors]
        versions = {each.versions for each in (*children, *detached)}
        stale = [each for each in children if not is_in_tree(each, markers[each.name])]
        if versions == self._written and not stale:
            return
        writer, below = self._context.writer, subtrees(children)
        # No namespace is noticed meanwhile, so an empty tenant is in the tree before its first one counts.
        with self._context.lock(NAMESPACES):
            for tenant in stale:
                has_stayed = _has_stayed(tenant, markers[tenant.name])
                if not (has_stayed or self._is_new_and_empty(below[tenant.name])):
                    self._unmark(tenant.ancestors, markers)
            writer.replace_tree(tree_nodes(tenants))
        for tenant in detached:
            writer.unmark(tenant.name, HAS_PARENT)
        for tenant in stale:
            seen = markers[tenant.name].get(HAS_PARENT, "")
            writer.swap_marker(tenant.name, HAS_PARENT, seen, _parent_marker(tenant))
        self._written = versions

    def _is_new_and_empty(self, subtree: Collection[Tenant]) -> bool:
        """Such a tenant brings nothing along, so its siblings' pods need not wait for a count."""
        is_new = all(each.object_generation == 1 for each in subtree)
        return is_new and not self._namespaces.namespaces_of([each.name for each in subtree])

    def _unmark(self, ancestors: Iterable[Tenant], markers: Mapping[str, dict[str, str]]) -> None:
        for ancestor in ancestors:
            for resource in ancestor.limits.own_resources:
                self._context.writer.unmark(ancestor.name, resource)
                markers.get(ancestor.name, {}).pop(resource, None)
