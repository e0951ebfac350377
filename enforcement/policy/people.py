"""The users and groups who can see a tenant."""

from enforcement.policy.tenant import Principal
from tenants.spec.people import OWNER_ROLE
from tenants.spec.tenant import TenantSpec

_EVERYONE = {
    ("Group", "system:authenticated"),
    ("Group", "system:unauthenticated"),
    ("Group", "system:serviceaccounts"),
    ("User", "system:anonymous"),
}


def role_holders(spec: TenantSpec) -> list[tuple[Principal, str, list[str] | None]]:
    """Who holds which ClusterRole, and in which namespaces. None stands for all of them.

    Leaves out groups such as system:authenticated, which would show the tenant to everyone.
    """
    return [
        *((each.principal, role, None) for each in spec.owners for role in (OWNER_ROLE, *each.cluster_roles)),
        *((each.principal, each.role, each.namespaces) for each in spec.members),
        *(
            (each.principal, binding.cluster_role_name, None)
            for binding in spec.additional_role_bindings
            for each in binding.subjects
            if each.principal not in _EVERYONE
        ),
    ]


def people_of(spec: TenantSpec) -> set[Principal]:
    """The users and groups who may read the Tenant object and its namespaces."""
    return {principal for principal, _, _ in role_holders(spec)}
