"""Finds members and caps that still name a namespace which has left the tenant."""

from tenants.models import AuditEntry, Tenant
from tenants.spec.people import account_namespace
from tenants.spec.tenant import TenantSpec

LOST_NAMESPACE = "noted the departure of namespace"


def namespaces_named(spec: TenantSpec) -> set[str]:
    named = {name for each in spec.members for name in each.namespaces or ()}
    accounts = {account_namespace(*each.principal) for each in spec.members} - {""}
    return named | accounts | spec.namespace_options.caps.keys()


def left_behind(tenant: Tenant, spec: TenantSpec) -> list[str]:
    """Warns of such entries. They cannot be dropped from a manifest, and applying a file restores them."""
    departures = AuditEntry.objects.filter(
        tenant=tenant, action=LOST_NAMESPACE, target__in=namespaces_named(spec)
    ).exclude(target__in=tenant.namespaces.values("name"))
    return [
        f"members or a cap still name namespace {name}, which has left the tenant. "
        "They will apply to the next namespace of that name"
        for name in sorted(set(departures.values_list("target", flat=True)))
    ]
