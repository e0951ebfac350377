"""Storage classes differ in price, and in where the data lives."""

from enforcement.policy.rules.base import Case, Findings
from enforcement.policy.rules.classes import check_class, class_rule, fill_class
from tenants.cluster.resources import STORAGE_CLASSES
from tenants.labels import LEGACY_STORAGE_CLASS, annotations_of


def _check(case: Case) -> Findings:
    # As for Kubernetes, the annotation wins over the field.
    name = annotations_of(case.obj).get(LEGACY_STORAGE_CLASS, case.body.get("storageClassName"))
    return check_class(case, case.spec.storage_classes, STORAGE_CLASSES, name, required=True)


def _fill(case: Case) -> None:
    if LEGACY_STORAGE_CLASS not in annotations_of(case.obj):
        fill_class(case, case.spec.storage_classes, STORAGE_CLASSES, "storageClassName")


RULE = class_rule("storageClasses", "persistentvolumeclaims", STORAGE_CLASSES, _check, _fill)
