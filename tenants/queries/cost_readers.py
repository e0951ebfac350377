"""Whose costs a person may read."""

from collections.abc import Callable, Iterable

from django.db.models import QuerySet

from tenants import permissions
from tenants.models import BillingAccount, Tenant, User


def accounts_of(tenants: QuerySet[Tenant] | list[Tenant]) -> set[int]:
    return set(BillingAccount.objects.filter(tenant__in=tenants).values_list("pk", flat=True))


class Reader:
    """Owners also read what was below their tenant at the time, even after it is moved or deleted."""

    def __init__(self, user: User | None = None) -> None:
        """None stands for Allotment."""
        self._user = user = None if user is None or user.sees_all else user
        self.visible = accounts_of(Tenant.objects.visible_to(user)) if user else None
        """None for all accounts."""
        owned = Tenant.objects.open_to_children_of(user) if user else Tenant.objects.none()
        self._owned = set(owned.values_list("pk", flat=True))

    def sees(self, account: BillingAccount) -> bool:
        """Whether they can open the account's tenant now."""
        return account.tenant_id is not None and (self.visible is None or account.pk in self.visible)

    def reads_all_under(self, accounts: Iterable[BillingAccount]) -> bool:
        return self._user is None or any(each.tenant_id in self._owned for each in accounts)

    def cover(self, tenant: Tenant | None) -> Callable[[str, str], bool] | None:
        """Tells which namespaces they read, by name and environment. None if they read all."""
        if self._user is None or tenant is None or tenant.pk in self._owned:
            return None
        return permissions.role_cover(self._user, tenant)
