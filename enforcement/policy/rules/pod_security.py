"""Three steps from `baseline` toward `restricted`, for workloads that cannot take all of it yet."""

from enforcement.policy.rules.base import Case, Findings, Rule, containers
from tenants.spec.tenant import TenantSpec


def _is_set(spec: TenantSpec) -> bool:
    rules = spec.pod_security
    return rules.require_non_root or rules.forbid_privilege_escalation or rules.forbid_added_capabilities


def _check(case: Case) -> Findings:
    rules = case.spec.pod_security
    # The API server refuses allowPrivilegeEscalation on a Windows pod.
    is_linux = (case.body.get("os") or {}).get("name") != "windows"
    forbids_escalation = rules.forbid_privilege_escalation and is_linux
    for container in containers(case.body):
        who, own = f"container {container['name']}", container.get("securityContext") or {}
        effective = (case.body.get("securityContext") or {}) | own
        user = effective.get("runAsUser")
        if rules.require_non_root and not (effective.get("runAsNonRoot") if user is None else user):
            yield f"{who} root", f"{who}: it may run as root (set runAsNonRoot: true, and no runAsUser of 0)"
        if forbids_escalation and own.get("allowPrivilegeEscalation") is not False:
            yield (
                f"{who} escalation",
                f"{who}: privilege escalation is not allowed (set allowPrivilegeEscalation: false)",
            )
        if rules.forbid_added_capabilities:
            for capability in (own.get("capabilities") or {}).get("add") or ():
                yield f"{who} {capability}", f"{who}: adding the capability {capability} is not allowed"


RULE = Rule("podSecurity", ("pods",), _is_set, _check)
