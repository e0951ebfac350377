"""Tells whether a change to a spec revokes anyone's access."""

from itertools import product
from typing import Any, NamedTuple

from tenants.spec.people import OWNER_ROLE, RoleAssignment, account_namespace
from tenants.spec.tenant import TenantSpec

_CANNOT_BIND = ("view", "edit")


class _Access(NamedTuple):
    principal: tuple[str, str]
    role: str
    namespace: str = ""
    environment: str = ""
    """With neither, the role is held in all of the tenant's namespaces."""


def _parts(assignment: RoleAssignment) -> list[_Access]:
    principal, role, namespaces, environments = assignment
    places = product(namespaces or [""], environments or [""])
    return [_Access(principal, role, *place) for place in places]


def _all(spec: TenantSpec) -> set[_Access]:
    return {access for each in spec.role_assignments() for access in _parts(each)}


def _stays(assignment: RoleAssignment, kept: set[_Access]) -> bool:
    return _Access(assignment.principal, assignment.role) in kept or kept.issuperset(_parts(assignment))


def takes_access_away(before: TenantSpec, after: TenantSpec) -> bool:
    kept = _all(after)
    all_stay = all(_stays(each, kept) for each in before.role_assignments())
    return (after.cordoned and not before.cordoned) or not all_stay


def left_behind(spec: TenantSpec, namespace: str, before: str, after: str) -> set[tuple[str, str]]:
    """Who loses a role with which they could bind themselves, when a namespace changes its environment."""
    old, new = (
        {(each.principal, each.role) for each in spec.role_assignments() if each.covers(namespace, name)}
        for name in (before, after)
    )
    losing = {principal for principal, role in old - new if role not in _CANNOT_BIND}
    return {
        (kind, name)
        for kind, name in losing - {each.principal for each in spec.owners}
        # Workloads rely on bindings for the namespace's own service accounts and for system: groups.
        if account_namespace(kind, name) != namespace and not (kind == "Group" and name.startswith("system:"))
    }


def with_only_revocations(before: TenantSpec, after: TenantSpec) -> dict[str, Any]:
    """The spec `before`, with only the revocations and the cordon of `after` applied to it."""
    kept = _all(after)
    left: dict[str, Any] = {
        "owners": [
            each.as_written()
            for each in before.owners
            if all(_Access(each.principal, role) in kept for role in (OWNER_ROLE, *each.cluster_roles))
        ],
        "members": [
            each.as_written()
            for each in before.members
            if _stays(RoleAssignment(each.principal, each.role, each.namespaces, each.environments), kept)
        ],
        "additionalRoleBindings": [
            each.as_written()
            | {
                "subjects": [
                    one.as_written()
                    for one in each.subjects
                    if _stays(
                        RoleAssignment(one.principal, each.cluster_role_name, None, each.environments), kept
                    )
                ]
            }
            for each in before.additional_role_bindings
        ],
    }
    written = before.as_written()
    for name, environment in before.environments.items():
        if environment.creators:
            written["environments"][name]["creators"] = [
                each.as_written()
                for each in environment.creators
                if all(
                    _stays(RoleAssignment(each.principal, role, None, [name]), kept)
                    for role in (OWNER_ROLE, *each.cluster_roles)
                )
            ]
    return (
        written
        | {key: left[key] for key in left.keys() & written.keys()}
        | ({"cordoned": True} if after.cordoned else {})
    )
