"""Merges the rules of a tenant's environments onto those of its plan's.

An environment's rules are a patch themselves. So a null in them always means that the environment has no such
rule, whether the value that it clears is the tenant's or the plan's.
"""

from tenants.declared.patches import overrides
from tenants.spec.environments import rules_in
from tenants.spec.merging import Spec, combined, merged


def with_combined_rules(spec: Spec, plan: Spec, own: Spec) -> Spec:
    """Puts back, in place, the nulls that merging `own` onto `plan` took out of the environments' rules."""
    of_plan = dict(rules_in(plan))
    for name, rules in rules_in(own):
        spec["environments"][name]["rules"] = combined(of_plan.get(name, {}), rules)
    return spec


def rule_overrides(own: Spec, plan: Spec, wanted: Spec, earlier: Spec) -> Spec:
    """Corrects the patch `own` in place, where an environment drops a rule that it has in the plan.

    It then follows the tenant's rule, which the patch must repeat, since a null would clear that too.
    """
    before, after = dict(rules_in(earlier)), dict(rules_in(wanted))
    for name, of_plan in rules_in(plan):
        patch = (own.get("environments") or {}).get(name)
        if patch and patch.get("rules"):
            rules = after.get(name, {})
            fields = {key: wanted[key] for key in wanted.keys() & (of_plan.keys() | rules.keys())}
            patch["rules"] = overrides(merged(fields, of_plan), merged(fields, rules), before.get(name, {}))
    return own
