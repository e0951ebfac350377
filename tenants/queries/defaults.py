"""The protections that every tenant has by default, and how its spec has changed each."""

from tenants.queries.lookups import Record
from tenants.spec.inheritance import Lineage
from tenants.spec.network_policies import ALL_TENANTS
from tenants.spec.pods import DEFAULT_POD_SECURITY, STRICTNESS
from tenants.spec.tenant import TenantSpec


class Protection(Record):
    what: str
    in_force: str
    is_default: bool
    environments: list[tuple[str, str]] = []
    """What is in force in each environment that differs."""


def _traffic(spec: TenantSpec) -> str:
    policies = spec.network_policies
    if policies.decide_for_every_pod:
        return "As its network policies say"
    if ALL_TENANTS in policies.allowed_tenants:
        return "From anywhere"
    others = "".join(f"{name}, " for name in policies.allowed_tenants)
    return f"From its own namespaces, {others}the platform's, and outside to what it publishes"


def _protections(spec: TenantSpec) -> list[Protection]:
    levels = [each.pod_security_level(each.rule_modes.get("podSecurity", "Enforce")) for each in spec.lineage]
    level = max(levels, key=lambda each: STRICTNESS.get(each or DEFAULT_POD_SECURITY, len(STRICTNESS)))
    system_classes = [
        name
        for name in spec.system_priority_classes
        if all(name in each.system_priority_classes for each in spec.lineage)
    ]
    addresses = [each.service_options.external_ips.allowed for each in spec.lineage]
    policies, shared = spec.network_policies, ", ".join(spec.ingress_options.shared_hostnames)
    has_own_traffic = policies.allowed_tenants or policies.decide_for_every_pod
    changed = {
        "Pod Security": (level, DEFAULT_POD_SECURITY),
        "System priority classes": (", ".join(system_classes), "None"),
        "External IPs": (", ".join(addresses[0]) if all(addresses) else "", "None"),
        "Hostnames that others use": (shared, "None"),
        "Incoming traffic": (_traffic(spec) if has_own_traffic else "", _traffic(spec)),
    }
    return [
        Protection(what=what, in_force=own or default, is_default=not own)
        for what, (own, default) in changed.items()
    ]


def protections(lineage: Lineage) -> list[Protection]:
    found = _protections(lineage.in_environment())
    for name in sorted(lineage.own.environments):
        for own, there in zip(found, _protections(lineage.in_environment(name)), strict=True):
            if there.in_force != own.in_force:
                own.environments.append((name, there.in_force))
    return found
