"""The little that a tenant's people may do cluster-wide, and the policies that bind them."""

from collections.abc import Collection

from enforcement.policy.people import people_of
from enforcement.policy.tenant import Tenant
from tenants.cluster.resources import CLUSTER_ROLE_BINDINGS, NAMESPACES, TENANT_ACCESS, TENANTS, Resource
from tenants.labels import Object
from worker.desired.objects import Inventory, binding, inventory
from worker.desired.policies import policy_objects

CREATOR_ROLE = "allotment:namespace-creator"
READER_PREFIX, OWNERS_PREFIX = "allotment:tenant:", "allotment:owners:"
OWNERSHIP_PREFIX = "allotment:owner-of:"
# No such subresource is served. The admission policy on namespaces asks RBAC for it, to learn who owns what.
OWNERSHIP = f"{TENANTS.plural}/namespaces"
SOME_TENANT = "*"


def _read_by_name(resource: Resource, names: Collection[str]) -> list[Object]:
    if not names:  # to RBAC, no names means every name
        return []
    return [
        {
            "apiGroups": [resource.group],
            "resources": [resource.plural],
            "resourceNames": sorted(names),
            "verbs": ["get", "list", "watch"],
        }
    ]


def access_keys(tenant: str) -> list[tuple[Resource, str]]:
    """The readers' role and binding, the same for ownership, and the binding to create namespaces."""
    pairs = [
        (kind, prefix + tenant) for prefix in (READER_PREFIX, OWNERSHIP_PREFIX) for kind in TENANT_ACCESS
    ]
    return [*pairs, (CLUSTER_ROLE_BINDINGS, OWNERS_PREFIX + tenant)]


def access_objects(tenant: Tenant, namespaces: Collection[str]) -> Inventory:
    role, readers, ownership, holders, owners = access_keys(tenant.name)
    # `kubectl delete namespace` watches the name until it is gone, and by then so are its RoleBindings.
    rules = _read_by_name(TENANTS, [tenant.name]) + _read_by_name(NAMESPACES, namespaces)
    people = people_of(tenant.spec)
    owns = {"apiGroups": [TENANTS.group], "resources": [OWNERSHIP], "verbs": ["create"]}
    bodies: Inventory = {
        role: {"rules": rules},
        readers: binding(role[1], people),
        ownership: {"rules": [owns | {"resourceNames": [SOME_TENANT, tenant.name]}]},
        holders: binding(ownership[1], tenant.owners),
        owners: binding(CREATOR_ROLE, tenant.owners),
    }
    return inventory(tenant.name, "", bodies) | policy_objects(tenant)
