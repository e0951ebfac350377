"""The warning, before an adoption, that the tenant's network policies may block traffic."""

from enforcement.policy.tenant import Tenant


def traffic_warning(tenant: Tenant) -> str:
    policies, cuts = tenant.spec.network_policies, []
    if policies.isolates_by_default:
        but = f" than {', '.join(policies.allowed_tenants)}" if policies.allowed_tenants else ""
        cuts.append(f"other tenants{but} will not reach its pods")
        cuts.append("outside traffic will reach only what it publishes")
    if policies.items:
        cuts.append("it gets the tenant's network policies")
    cuts.append(f"it will not reach a tenant that does not let {tenant.name} in")
    return f"adoption can cut traffic: {'; '.join(cuts)}"
