"""Rewrites Capsule's allow lists, whose entries are plain text and whose regexes match anywhere."""

from tenants.capsule.findings import Findings
from tenants.spec.errors import validate
from tenants.spec.regexes import rewrite_regexes
from tenants.spec.tenant import TenantSpec


def matching_whole_values(spec: TenantSpec, findings: Findings) -> TenantSpec:
    written = spec.as_written()
    for field, old, new in rewrite_regexes(written):
        findings.warn(field, f"rewritten from {old} to {new}, since here a regex must match the whole value")
    return validate(TenantSpec, written, "spec")


def no_wider(spec: TenantSpec, findings: Findings) -> TenantSpec:
    for index, entry in enumerate(spec.container_registries.allowed if spec.container_registries else ()):
        if "/" in entry:
            findings.warn(
                f"spec.containerRegistries.allowed[{index}]",
                f"allows the images under {entry}. Capsule compares only the host, so there it allowed none",
            )
    hosts = spec.ingress_options.allowed_hostnames
    wildcards = [each for each in hosts.allowed if each.startswith("*")] if hosts else []
    if hosts is None or not wildcards:
        return spec
    findings.warn(
        "spec.ingressOptions.allowedHostnames.allowed",
        f"moved to allowedRegex: {', '.join(wildcards)}. As under Capsule, "
        "that allows the wildcard itself, and not the hosts that it stands for",
    )
    literal = ["^" + each.replace(".", r"\.").replace("*", r"\*") + "$" for each in wildcards]
    written = spec.as_written()
    written["ingressOptions"]["allowedHostnames"] = {
        "allowed": [each for each in hosts.allowed if each not in wildcards],
        "allowedRegex": "|".join(filter(None, (*literal, hosts.allowed_regex))),
    }
    return validate(TenantSpec, written, "spec")
