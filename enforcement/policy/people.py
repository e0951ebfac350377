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


def role_holders(spec: TenantSpec) -> list[RoleAssignment]:
    """Leaves out bindings to groups such as system:authenticated, which would show everyone the tenant."""
    hidden = _EVERYONE - {each.principal for each in (*spec.owners, *spec.members)}
    return [each for each in spec.role_assignments() if each.principal not in hidden]


def people_of(spec: TenantSpec) -> set[Principal]:
    """The users and groups who may read the Tenant object and its namespaces."""
    return {each.principal for each in role_holders(spec)}
