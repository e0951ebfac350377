"""Tells whether a change to a spec could refuse or delete what is running, and so needs a preview."""

from pydantic.alias_generators import to_snake

from enforcement.policy.impact.copies import changes_entries
from enforcement.policy.impact.limits import lowers_a_limit
from tenants.spec.rollout import RULES_WITH_MODES
from tenants.spec.tenant import TenantSpec

_RULE_FIELDS = {*map(to_snake, RULES_WITH_MODES), "rule_modes", "exceptions", "custom_rules", "limit_ranges"}


def _changes_rules(before: TenantSpec, after: TenantSpec) -> bool:
    if before.pod_security_level(None) != after.pod_security_level(None):  # set as a label
        return True
    old, new = (each.model_dump(by_alias=True, include=_RULE_FIELDS) for each in (before, after))
    return old != new


def needs_preview(before: TenantSpec, after: TenantSpec) -> bool:
    names = {"", *before.environments, *after.environments}
    return (
        before.parent != after.parent
        or any(_changes_rules(before.in_environment(name), after.in_environment(name)) for name in names)
        or not before.environments.keys() <= after.environments.keys()
        or any(
            before.environment(name).awake != after.environment(name).awake for name in before.environments
        )
        or any(
            each.seconds_to_live not in (0, before.environment(name).seconds_to_live)
            for name, each in after.environments.items()
        )
        or lowers_a_limit(before, after)
        or changes_entries(before, after)
    )
