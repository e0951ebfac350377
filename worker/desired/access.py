"""A tenant's cluster-scoped objects: its people's few cluster-wide rights, and its custom rules."""

from collections.abc import Collection, Mapping

from enforcement.policy.people import people_of
from enforcement.policy.tenant import Tenant
from tenants.cluster import resources as kinds
from tenants.cluster.resources import Resource
from tenants.labels import Object
from worker.desired.objects import Inventory, binding, inventory, rbac_rule
from worker.desired.policies import policy_objects

ACCESS_KINDS = (*kinds.TENANT_ACCESS, *kinds.TENANT_POLICIES)
CREATOR_ROLE = "allotment:namespace-creator"
READER_PREFIX, OWNERS_PREFIX = "allotment:tenant:", "allotment:owners:"
OWNERSHIP_PREFIX = "allotment:owner-of:"
# A virtual subresource. The admission policy on namespaces checks it in RBAC to learn who owns a tenant.
OWNERSHIP = f"{kinds.TENANTS.plural}/namespaces"
SOME_TENANT = "*"


def _read_by_name(resource: Resource, names: Collection[str]) -> list[Object]:
    if not names:  # in RBAC, empty resourceNames means every name
        return []
    return [rbac_rule(resource, "get list watch", sorted(names))]


def access_keys(tenant: str) -> list[tuple[Resource, str]]:
    """The readers' role and binding, the ownership role and binding, and the namespace creators' binding."""
    names = (READER_PREFIX + tenant, OWNERSHIP_PREFIX + tenant)
    pairs = [(kind, name) for name in names for kind in kinds.TENANT_ACCESS]
    return [*pairs, (kinds.CLUSTER_ROLE_BINDINGS, OWNERS_PREFIX + tenant)]


def _ownership(*tenants: str) -> Object:
    owns = {"apiGroups": [kinds.TENANTS.group], "resources": [OWNERSHIP], "verbs": ["create"]}
    return owns | {"resourceNames": [SOME_TENANT, *tenants]}


def _creators_access(tenant: Tenant, namespaces: Mapping[str, str]) -> Inventory:
    """They read only their environment's namespaces, and not the Tenant object.

    As owners of no named tenant, they can create no namespace at all during break glass.
    """
    bodies: Inventory = {}
    for environment, spec in tenant.spec.environments.items():
        if spec.creators:
            name = f"{READER_PREFIX}{tenant.name}:{environment}"
            theirs = [namespace for namespace, joined in namespaces.items() if joined == environment]
            rules = [_ownership(), *_read_by_name(kinds.NAMESPACES, theirs)]
            bodies[kinds.CLUSTER_ROLES, name] = {"rules": rules}
            bodies[kinds.CLUSTER_ROLE_BINDINGS, name] = binding(
                name, (one.principal for one in spec.creators)
            )
    return bodies


def access_objects(tenant: Tenant, namespaces: Mapping[str, str]) -> Inventory:
    """`namespaces` gives the environment of each of the tenant's namespaces."""
    role, readers, ownership, holders, owners = access_keys(tenant.name)
    # Cluster-wide, because `kubectl delete namespace` keeps watching after the RoleBindings are gone.
    rules = _read_by_name(kinds.TENANTS, [tenant.name]) + _read_by_name(kinds.NAMESPACES, namespaces)
    people = people_of(tenant.spec)
    creators = [each.principal for _, each in tenant.spec.creators()]
    bodies: Inventory = {
        role: {"rules": rules},
        readers: binding(role[1], people),
        ownership: {"rules": [_ownership(tenant.name)]},
        holders: binding(ownership[1], tenant.owners),
        **_creators_access(tenant, namespaces),
        owners: binding(CREATOR_ROLE, [*tenant.owners, *creators]),
    }
    return inventory(tenant.name, "", bodies) | policy_objects(tenant)
