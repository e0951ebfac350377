"""The effects of an edit on people's access that its diff does not show."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tenants.models import AuditEntry, Tenant
from tenants.queries.people import accounts_named
from tenants.spec.people import Subject, account_namespace
from tenants.spec.tenant import TenantSpec

REMOVED_PERSON = "removed person"

Principal = tuple[str, str]


@dataclass(frozen=True)
class AccessChange:
    tenant: str
    leaving: list[Principal]
    """Who loses their last role, or all but a creator's. Empty if the tenant has no namespaces."""
    is_orphaned: bool
    """Whether the tenant loses its last owner."""
    returning: list[str]
    """The removed people who gain a role."""

    def warnings(self) -> Iterator[str]:
        if self.is_orphaned:
            yield f"leaves tenant {self.tenant} with no owner, so only admins can manage it"
        yield from map(removed_warning, self.returning)


def removed_warning(name: str) -> str:
    return f"gives access to {name}, who has been removed"


def removed_among(names: Iterable[str]) -> list[str]:
    """The names that an admin has removed. For someone who never logged in, only the audit log knows."""
    asked = set(names)
    if not asked:
        return []
    accounts = list(accounts_named(*asked))
    unknown = asked - {each.handle for each in accounts}
    logged = AuditEntry.objects.filter(action=REMOVED_PERSON, target__in=unknown)
    switched_off = {each.handle for each in accounts if not each.is_active}
    return sorted(switched_off.union(logged.values_list("target", flat=True)))


def principals(subjects: Iterable[Subject]) -> set[Principal]:
    return {each.principal for each in subjects}


def access_change(tenant: Tenant, before: TenantSpec) -> AccessChange:
    """Compares `before` with the tenant's current spec."""
    after = tenant.spec
    kept, namespaces = principals(after.subjects()), set(tenant.namespaces.values_list("name", flat=True))
    # Someone who is only a creator from now on must not keep the bindings that they made in prod.
    gone = principals((*before.owners, *before.members)) - principals(after.subjects(of_creators=False))
    gone |= principals(each for _, each in before.creators()) - kept
    leaving = [
        (kind, name)
        for kind, name in sorted(gone)
        # Workloads rely on bindings for the tenant's own service accounts and for system: groups.
        if namespaces
        and account_namespace(kind, name) not in namespaces
        and not (kind == "Group" and name.startswith("system:"))
    ]
    coming = (name for kind, name in kept - principals(before.subjects()) if kind == "User")
    return AccessChange(tenant.name, leaving, bool(before.owners and not after.owners), removed_among(coming))
