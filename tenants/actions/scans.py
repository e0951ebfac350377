"""Asks the worker to hold a tenant's live objects to its spec, or to one that is not saved yet."""

from collections.abc import Iterable

from tenants.actions.base import Actor, require_admin
from tenants.actions.lookups import look_up
from tenants.models import Operation, Tenant
from tenants.spec.errors import FieldError


def scan_compliance(actor: Actor, tenant: Tenant) -> Operation:
    assert actor.user is not None
    only = tenant.limited_view_of(actor.user)
    return look_up(actor, Operation.Kind.SCAN, tenant, tenant.name, spec=tenant.effective, only=only)


def preview_change(
    actor: Actor, tenant: Tenant, dry_ran: Tenant, diff: str, warnings: Iterable[FieldError] = ()
) -> Operation:
    """`rehearsed` is the tenant as a dry run would have saved it."""
    require_admin(actor, "preview a change")
    proposal = {"spec": dry_ran.effective, "diff": diff, "warnings": list(map(str, warnings))}
    return look_up(actor, Operation.Kind.SCAN, tenant, tenant.name, **proposal)
