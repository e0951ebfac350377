"""The users and groups who can see a tenant."""

from enforcement.policy.tenant import Principal
from tenants.spec.people import RoleAssignment
from tenants.spec.tenant import TenantSpec

_EVERYONE = {
    ("Group", "system:authenticated"),
    ("Group", "system:unauthenticated"),
    ("Group", "system:serviceaccounts"),
    ("User", "system:anonymous"),
}


def role_holders(spec: TenantSpec, *, of_creators: bool = True) -> list[RoleAssignment]:
    """Leaves out bindings to groups such as system:authenticated, which would show everyone the tenant."""
    creators = [each for _, each in spec.creators() if of_creators]
    hidden = _EVERYONE - {each.principal for each in (*spec.owners, *spec.members, *creators)}
    return [each for each in spec.role_assignments(of_creators=of_creators) if each.principal not in hidden]


def people_of(spec: TenantSpec) -> set[Principal]:
    """Who may read the Tenant object and all its namespaces. Its ancestors' owners may, and creators not."""
    above = {owner.principal for _, ancestor in spec.ancestors for owner in ancestor.owners}
    return above.union(each.principal for each in role_holders(spec, of_creators=False))
