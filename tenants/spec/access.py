"""Tells whether a change to a spec revokes anyone's access."""

from typing import Any, NamedTuple

from tenants.spec.people import OWNER_ROLE, Member
from tenants.spec.tenant import TenantSpec


class _Access(NamedTuple):
    principal: tuple[str, str]
    role: str
    namespace: str | None = None
    """None stands for all of the tenant's namespaces."""


def _of_member(member: Member) -> list[_Access]:
    everywhere = _Access(member.principal, member.role)
    return [everywhere._replace(namespace=each) for each in member.namespaces or ()] or [everywhere]


def _all(spec: TenantSpec) -> set[_Access]:
    return {
        *(
            _Access(each.principal, role)
            for each in spec.owners
            for role in (OWNER_ROLE, *each.cluster_roles)
        ),
        *(access for each in spec.members for access in _of_member(each)),
        *(
            _Access(subject.principal, each.cluster_role_name)
            for each in spec.additional_role_bindings
            for subject in each.subjects
        ),
    }


def _stays(access: _Access, kept: set[_Access]) -> bool:
    return access in kept or access._replace(namespace=None) in kept


def takes_access_away(before: TenantSpec, after: TenantSpec) -> bool:
    kept = _all(after)
    return (after.cordoned and not before.cordoned) or not all(_stays(each, kept) for each in _all(before))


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
            if all(_stays(access, kept) for access in _of_member(each))
        ],
        "additionalRoleBindings": [
            each.as_written()
            | {
                "subjects": [
                    one.as_written()
                    for one in each.subjects
                    if _Access(one.principal, each.cluster_role_name) in kept
                ]
            }
            for each in before.additional_role_bindings
        ],
    }
    written = before.as_written()
    return (
        written
        | {key: left[key] for key in left.keys() & written.keys()}
        | ({"cordoned": True} if after.cordoned else {})
    )
