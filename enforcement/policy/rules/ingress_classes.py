"""An ingress class decides which controller serves an Ingress, and so whether the internet can reach it."""

from enforcement.policy.rules.base import Case, Findings
from enforcement.policy.rules.classes import check_class, class_rule, fill_class
from tenants.cluster.resources import INGRESS_CLASSES, INGRESSES
from tenants.labels import annotations_of

_LEGACY = "kubernetes.io/ingress.class"


def _check(case: Case) -> Findings:
    # Controllers disagree on which of the two wins, so both must be allowed.
    names = {case.body.get("ingressClassName") or "", annotations_of(case.obj).get(_LEGACY, "")} - {""}
    allowed = case.spec.ingress_options.allowed_classes
    for name in sorted(names) or [""]:
        yield from check_class(case, allowed, INGRESS_CLASSES, name, required=True)


def _fill(case: Case) -> None:
    # `kubectl replace` sends the Ingress again without the class that we filled in. One that never
    # had a class stays with the controller that serves it now.
    dropped = case.old and "ingressClassName" in case.old["spec"] and "ingressClassName" not in case.body
    if (case.old is None or dropped) and _LEGACY not in annotations_of(case.obj):
        fill_class(case, case.spec.ingress_options.allowed_classes, INGRESS_CLASSES, "ingressClassName")


RULE = class_rule("ingressOptions", INGRESSES.qualified, INGRESS_CLASSES, _check, _fill, on_update=True)
