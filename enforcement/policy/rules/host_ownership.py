"""A host belongs to whoever used it first, since a second user would take its traffic. It has no modes."""

from enforcement.policy.hosts.addresses import WITH_HOSTNAMES, claimed_hosts
from enforcement.policy.rules.base import Case, Findings, Rule
from tenants.spec.errors import echo


def _check(case: Case) -> Findings:
    for host in sorted(claimed_hosts(case.resource, case.body) & case.conflicts.keys()):
        taken = case.conflicts[host]
        if host == "*":
            cause = "a hostname must be set, since someone outside the tenant has an Ingress without one"
        else:
            under = "" if taken == host else f", who has {echo(taken)}"
            cause = f"the hostname {echo(host)} belongs to someone outside the tenant{under}"
        yield host, f"{cause} (an admin can add {echo(host)} to ingressOptions.sharedHostnames)"


RULE = Rule("hostOwnership", WITH_HOSTNAMES, lambda _: True, _check)
