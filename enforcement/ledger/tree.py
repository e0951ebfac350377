"""The tree of tenants, as the ledger stores it."""

from collections import defaultdict
from collections.abc import Collection

import msgspec

from enforcement.policy.tenant import Tenant
from enforcement.quota.limits import guarantees


def tree_nodes(tenants: Collection[Tenant]) -> dict[str, str]:
    """A JSON node for each tenant that has a parent or a child. scripts/totals.lua describes one."""
    children = {tenant.name: tenant for tenant in tenants if tenant.ancestors}
    guaranteed = {
        name: {each.counter: str(each.hard) for each in guarantees((tenant.alone or tenant).spec)}
        for name, tenant in children.items()
    }
    holds_back: defaultdict[str, set[str]] = defaultdict(set)
    for name, tenant in children.items():
        holds_back[tenant.parent].update(guaranteed[name])

    def node(name: str) -> str:
        fields = {
            "parent": children[name].parent if name in children else "",
            "guaranteed": guaranteed.get(name, {}),
            "holds_back": dict.fromkeys(holds_back.get(name, ()), True),
            "has_children": name in holds_back,
        }
        return msgspec.json.encode(fields, order="sorted").decode()

    return {name: node(name) for name in children.keys() | holds_back.keys()}
