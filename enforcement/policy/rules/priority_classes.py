"""A high priority lets a pod evict other tenants' pods."""

from enforcement.policy.rules.base import Case, Findings
from enforcement.policy.rules.classes import check_class, class_rule, fill_class
from tenants.cluster.resources import PRIORITY_CLASSES
from tenants.spec.pods import SYSTEM_PRIORITY_PREFIX


def _check(case: Case) -> Findings:
    name = case.body.get("priorityClassName") or ""
    if not name.startswith(SYSTEM_PRIORITY_PREFIX):  # those have a rule of their own
        yield from check_class(case, case.spec.priority_classes, PRIORITY_CLASSES, name)


def _fill(case: Case) -> None:
    if fill_class(case, case.spec.priority_classes, PRIORITY_CLASSES, "priorityClassName"):
        # The API server took these from the earlier class, and fills them again after any mutation.
        case.body.pop("priority", None)
        case.body.pop("preemptionPolicy", None)


RULE = class_rule("priorityClasses", "pods", PRIORITY_CLASSES, _check, _fill)
