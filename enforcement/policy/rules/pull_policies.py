"""Without `Always`, a pod can run a private image that another tenant has pulled to the node."""

from enforcement.policy.rules.base import Case, Findings, Rule, images


def _check(case: Case) -> Findings:
    allowed = case.spec.image_pull_policies or []
    for user, _, policy in images(case.body):
        if policy not in allowed:
            yield (
                f"{user} {policy}",
                f"{user}: the pull policy {policy} is not allowed (allowed: {', '.join(allowed) or 'none'})",
            )


RULE = Rule("imagePullPolicies", ("pods",), lambda spec: spec.image_pull_policies is not None, _check)
