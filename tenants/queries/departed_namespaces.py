"""Members and caps that name a namespace which the tenant once had."""

from tenants.models import AuditEntry, Tenant
from tenants.spec.people import account_namespace
from tenants.spec.tenant import TenantSpec

LOST_NAMESPACE = "noted the departure of namespace"


def namespaces_named(spec: TenantSpec) -> set[str]:
    named = {name for each in spec.members for name in each.namespaces or ()}
    accounts = {account_namespace(*each.principal) for each in spec.members} - {""}
    return named | accounts | spec.namespace_options.caps.keys()


def left_behind(tenant: Tenant, spec: TenantSpec) -> list[str]:
    """Warnings. A manifest keeps such entries, and a file that is applied again brings them back."""
    departures = AuditEntry.objects.filter(
        tenant=tenant, action=LOST_NAMESPACE, target__in=namespaces_named(spec)
    ).exclude(target__in=tenant.namespaces.values("name"))
    return [
        f"members or a cap still name namespace {name}, which has left the tenant. "
        "They will apply to the next namespace of that name"
        for name in sorted(set(departures.values_list("target", flat=True)))
    ]
