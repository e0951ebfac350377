"""A pod of a system-* class preempts every other pod, the platform's too. No mode or exception lifts this."""

from enforcement.policy.rules.base import Case, Findings, Rule
from tenants.spec.errors import echo
from tenants.spec.pods import SYSTEM_PRIORITY_PREFIX


def _check(case: Case) -> Findings:
    name = case.body.get("priorityClassName") or ""
    if name.startswith(SYSTEM_PRIORITY_PREFIX) and name not in case.spec.system_priority_classes:
        yield (
            name,
            f"the priority class {echo(name)} is reserved for the cluster's own pods "
            "(an admin can name it in priorityClasses.allowed)",
        )


RULE = Rule("systemPriorityClasses", ("pods",), lambda _: True, _check)
