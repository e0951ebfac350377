"""Tells whether a change to a spec could refuse what is running, and so needs a preview."""

from enforcement.policy.impact.limits import lowers_a_limit
from tenants.spec.rollout import RULES_WITH_MODES
from tenants.spec.tenant import TenantSpec

_RULE_FIELDS = (*RULES_WITH_MODES, "ruleModes", "exceptions", "customRules", "limitRanges")


def needs_preview(before: TenantSpec, after: TenantSpec) -> bool:
    old, new = before.as_written(), after.as_written()
    return (
        any(old.get(field) != new.get(field) for field in _RULE_FIELDS)
        or before.pod_security_level(None) != after.pod_security_level(None)  # set as a label
        or lowers_a_limit(before, after)
    )
