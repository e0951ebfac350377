"""Which changes get a scan of the live objects before they are saved."""

from collections.abc import Iterable, Mapping

from enforcement.policy.impact.changes import may_hurt
from tenants.actions.base import Actor
from tenants.actions.scans import preview_change
from tenants.models import Operation, Tenant


def is_risky(tenant: Tenant, dry_ran: Tenant) -> bool:
    return may_hurt(tenant.spec, dry_ran.spec) and tenant.namespaces.exists()


def scan_risky(actor: Actor, dry_ran: Iterable[Tenant], diffs: Mapping[str, str]) -> dict[str, Operation]:
    """After a dry run that reached these tenants. The scans are by the tenants' names."""
    stored = Tenant.objects.in_bulk(list(diffs), field_name="name")
    return {
        each.name: preview_change(actor, stored[each.name], each, diffs[each.name])
        for each in dry_ran
        if each.name in stored and is_risky(stored[each.name], each)
    }
