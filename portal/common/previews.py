"""Decides which changes get a scan of the live objects before they are saved."""

from collections.abc import Iterable, Mapping

from django.db.models import Q

from enforcement.policy.impact.changes import needs_preview
from tenants.actions.lookups import preview_change
from tenants.models import Namespace, Operation, Tenant
from tenants.permissions import Actor


def is_risky(tenant: Tenant, proposed: Tenant) -> bool:
    if tenant.spec.parent != proposed.spec.parent:
        return True
    covered = Namespace.objects.filter(Q(tenant=tenant) | Q(tenant__in=Tenant.objects.below(tenant)))
    return needs_preview(tenant.spec, proposed.spec) and covered.exists()


def scan_risky(actor: Actor, proposed: Iterable[Tenant], diffs: Mapping[str, str]) -> dict[str, Operation]:
    """Starts a scan for each tenant that a dry run changed in a risky way. Returns them by tenant name."""
    stored = Tenant.objects.in_bulk(list(diffs), field_name="name")
    return {
        each.name: preview_change(actor, stored[each.name], each, diffs[each.name])
        for each in proposed
        if each.name in stored and is_risky(stored[each.name], each)
    }
