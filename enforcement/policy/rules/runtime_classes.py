"""A runtime class decides how well a pod is sandboxed, and can unlock special nodes."""

from enforcement.policy.rules.base import Case, Findings
from enforcement.policy.rules.classes import check_class, class_rule, fill_class
from tenants.cluster.resources import RUNTIME_CLASSES


def _check(case: Case) -> Findings:
    return check_class(case, case.spec.runtime_classes, RUNTIME_CLASSES, case.body.get("runtimeClassName"))


def _fill(case: Case) -> None:
    fill_class(case, case.spec.runtime_classes, RUNTIME_CLASSES, "runtimeClassName")


RULE = class_rule("runtimeClasses", "pods", RUNTIME_CLASSES, _check, _fill)
