"""Whoever leaves a tenant also leaves the RoleBindings that they or others made in its namespaces."""

from dataclasses import dataclass

from tenants.actions.base import Actor
from tenants.actions.operations import order
from tenants.models import Operation, Tenant
from tenants.queries.access_changes import AccessChange, access_change
from tenants.spec.tenant import TenantSpec


@dataclass(frozen=True)
class Access:
    change: AccessChange
    unbinding: Operation | None
    """After a dry run, its row has been rolled back."""


def settle_access(actor: Actor, tenant: Tenant, before: TenantSpec, *, keep_bindings: bool) -> Access:
    """For other actions, once they have revised the tenant."""
    change = access_change(tenant, before)
    if keep_bindings or not change.leaving or actor.user is None:
        return Access(change, None)
    names, arguments = ", ".join(name for _, name in change.leaving), {"subjects": change.leaving}
    return Access(change, order(actor, Operation.Kind.UNBIND_MEMBERS, tenant, names, arguments=arguments))
