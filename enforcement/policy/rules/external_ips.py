"""Every node sends an external IP's traffic to whoever names it. No mode or exception lifts this."""

from ipaddress import ip_address, ip_network

from enforcement.policy.rules.base import Case, Findings, Rule
from tenants.cluster.resources import GATEWAYS
from tenants.labels import Object
from tenants.spec.errors import echo


def external_ips_of(spec: Object) -> list[str]:
    """Of a Service or a Gateway. Some controllers copy a Gateway's addresses to a Service's externalIPs."""
    addresses = (each for each in spec.get("addresses") or () if each.get("type", "IPAddress") == "IPAddress")
    return [*(spec.get("externalIPs") or ()), *(each["value"] for each in addresses if each.get("value"))]


def _is_within(address: str, networks: list[str]) -> bool:
    try:
        return any(ip_address(address) in ip_network(each, strict=False) for each in networks)
    except ValueError:  # such as leading zeros, which programs read in different ways
        return False


def _check(case: Case) -> Findings:
    allowed = case.spec.service_options.external_ips.allowed
    for address in external_ips_of(case.body):
        if not _is_within(address, allowed):
            listed = ", ".join(allowed) or "none"
            yield address, f"the external IP {echo(address)} is not allowed (allowed: {listed})"


RULE = Rule("externalIPs", ("services", GATEWAYS.qualified), lambda _: True, _check)
