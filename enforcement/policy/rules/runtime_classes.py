"""A runtime class decides how well a pod is sandboxed, and can unlock special nodes."""

from enforcement.policy.rules.base import Case, Default, Findings, Rule
from enforcement.policy.rules.classes import check_class, fill_class
from tenants.cluster.resources import RUNTIME_CLASSES


def _check(case: Case) -> Findings:
    return check_class(case, case.spec.runtime_classes, RUNTIME_CLASSES, case.body.get("runtimeClassName"))


def _fill(case: Case) -> None:
    fill_class(case, case.spec.runtime_classes, RUNTIME_CLASSES, "runtimeClassName")


RULE = Rule(
    "runtimeClasses",
    ("pods",),
    lambda spec: spec.runtime_classes,
    _check,
    Default(lambda spec: spec.runtime_classes and spec.runtime_classes.default, _fill),
)
