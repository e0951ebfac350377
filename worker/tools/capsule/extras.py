"""Reports objects of Capsule's other kinds: pools, and any that a release adds."""

from collections.abc import Iterable, Sequence

from tenants.capsule.findings import Findings
from tenants.capsule.replication import KINDS, selects
from tenants.labels import CAPSULE_TENANT, Object, labels_of, name_of
from tenants.spec.tenant import TenantSpec
from worker.tools.capsule.marks import owning_tenants
from worker.tools.capsule.snapshot import Found

# Kinds that are handled elsewhere, or that only hold Capsule's bookkeeping.
_NO_EXTRA = ("Tenant", "TenantOwner", "CapsuleConfiguration", "RuleStatus", "QuantityLedger", *KINDS)
_ONLY_GRANTS = ("ProxySetting", "GlobalProxySettings")
_POOLS = (
    "its quota goes with Capsule. Put the limits in the tenant's resourceQuotas and namespaceOptions.caps"
)
_REASONS = {
    "ResourcePool": _POOLS,
    "ResourcePoolClaim": _POOLS,
    "GlobalResourceQuota": _POOLS,
}


def _applies_to(extra: Object, tenant: Object, namespaces: Sequence[Object], future: dict[str, str]) -> bool:
    if namespace := extra["metadata"].get("namespace"):
        return namespace in map(name_of, namespaces)
    spec = extra.get("spec") or {}
    if "tenantSelector" in spec:
        return selects(spec["tenantSelector"], labels_of(tenant))
    selectors = spec.get("selectors") or spec.get("namespaceSelectors")
    # An object with no selector that we know may apply to any tenant.
    return not selectors or any(
        selects(each, labels) for each in selectors for labels in (future, *map(labels_of, namespaces))
    )


def check_extras(
    found: Iterable[Found],
    tenant: Object,
    spec: TenantSpec | None,
    namespaces: Sequence[Object],
    findings: Findings,
) -> None:
    # A pool also applies to the tenant's future namespaces, which would have these labels.
    added = (spec or TenantSpec()).namespace_options.additional_metadata.labels
    future_labels = added | {CAPSULE_TENANT: name_of(tenant)}
    for resource, extra in found:
        # An object that a Tenant owns is generated from its spec, which is checked separately.
        is_handled = resource.kind in _NO_EXTRA or owning_tenants(extra)
        if is_handled or not _applies_to(extra, tenant, namespaces, future_labels):
            continue
        name = "/".join(filter(None, (extra["metadata"].get("namespace"), name_of(extra))))
        if resource.kind in _ONLY_GRANTS:
            findings.warn(f"{resource.kind} {name}", "left out: grant cluster-wide reads with a ClusterRole")
        else:
            reason = _REASONS.get(resource.kind, "Allotment has nothing with the same meaning")
            findings.lose(f"{resource.kind} {name}", reason)
