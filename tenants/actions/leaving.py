"""Removes people who leave a tenant from the RoleBindings that its users made in its namespaces."""

from dataclasses import dataclass

from tenants.actions.operations import submit_operation
from tenants.models import Operation, Tenant
from tenants.models.operation_kinds import Kind
from tenants.permissions import Actor
from tenants.queries.access_changes import AccessChange, access_change
from tenants.spec.tenant import TenantSpec


@dataclass(frozen=True)
class Access:
    change: AccessChange
    unbinding: Operation | None
    """The operation that clears the bindings. After a dry run, its row has been rolled back."""


def unbind_leavers(actor: Actor, tenant: Tenant, before: TenantSpec, *, keep_bindings: bool) -> Access:
    """Call this after revising the tenant. `before` is the spec that it had until then."""
    change = access_change(tenant, before)
    if keep_bindings or not change.leaving:
        return Access(change, None)
    names, arguments = ", ".join(name for _, name in change.leaving), {"subjects": change.leaving}
    return Access(change, submit_operation(actor, Kind.UNBIND_MEMBERS, tenant, names, arguments=arguments))
