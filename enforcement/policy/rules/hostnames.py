"""A tenant that may name any host can take another tenant's traffic."""

from enforcement.policy.hosts.addresses import ANY_HOST, WITH_HOSTNAMES, addresses_of, hostnames_of
from enforcement.policy.rules.base import Case, Findings, Rule
from tenants.spec.allow_lists import HostnameList
from tenants.spec.errors import echo


def _is_allowed(allowed: HostnameList, host: str) -> bool:
    spellings = (host, f"*.{host.partition('.')[2]}")
    if any(entry.lower() in spellings for entry in allowed.allowed):
        return True
    return allowed.matches(host)


def _check(case: Case) -> Findings:
    options = case.spec.ingress_options
    allowed = options.allowed_hostnames
    for host in hostnames_of(case.resource, case.body):
        if host == ANY_HOST:
            if allowed is not None:
                yield (
                    "any host",
                    f"a hostname must be set, or this would serve every host ({allowed.describe()})",
                )
            continue
        if host.startswith("*") and not options.allow_wildcard_hostnames:
            yield (
                f"wildcard {host}",
                f"the hostname {echo(host)} is a wildcard, and wildcards are not allowed",
            )
        if allowed is not None and not _is_allowed(allowed, host):
            yield f"host {host}", f"the hostname {echo(host)} is not allowed ({allowed.describe()})"
    for address in sorted(addresses_of(case.resource, case.body) & case.conflicts.keys()):
        yield (
            f"taken {address}",
            f"the host and path {echo(address)} are already used by {case.conflicts[address]}",
        )


RULE = Rule("ingressOptions", WITH_HOSTNAMES, lambda _: True, _check)
