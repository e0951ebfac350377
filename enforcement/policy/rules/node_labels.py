"""Steers a tenant's pods to or from nodes by the labels that they have, whatever the value."""

from enforcement.policy.rules.base import Case, Default, Findings, Rule
from tenants.labels import Object

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_WEIGHT = 50


def _expressions(present: list[str], absent: list[str]) -> list[Object]:
    keys = (("Exists", present), ("DoesNotExist", absent))
    return [{"key": key, "operator": operator} for operator, listed in keys for key in listed]


def _check(case: Case) -> Findings:
    labels = case.spec.scheduling.node_labels
    affinity = (case.body.get("affinity") or {}).get("nodeAffinity") or {}
    terms = (affinity.get(_REQUIRED) or {}).get("nodeSelectorTerms") or [{}]
    for each in _expressions(labels.present, labels.absent):
        if not all(each in (term.get("matchExpressions") or ()) for term in terms):
            requirement = f"{each['key']} {each['operator']}"
            yield requirement, f"each term of the required node affinity must have {requirement}"


def _fill(case: Case) -> None:
    labels = case.spec.scheduling.node_labels
    affinity = case.body.setdefault("affinity", {}).setdefault("nodeAffinity", {})
    if required := _expressions(labels.present, labels.absent):
        selector = affinity.setdefault(_REQUIRED, {})
        selector["nodeSelectorTerms"] = selector.get("nodeSelectorTerms") or [{}]
        # A node need match only one term, so ours go into each.
        for term in selector["nodeSelectorTerms"]:
            given = term.get("matchExpressions") or []
            term["matchExpressions"] = given + [each for each in required if each not in given]
    for each in _expressions(labels.prefer_present, labels.prefer_absent):
        preference = {"weight": _WEIGHT, "preference": {"matchExpressions": [each]}}
        if preference not in affinity.setdefault(_PREFERRED, []):
            affinity[_PREFERRED].append(preference)


RULE = Rule(
    "scheduling",
    ("pods",),
    lambda spec: spec.scheduling.node_labels.model_fields_set,
    _check,
    Default(lambda spec: spec.scheduling.node_labels.model_fields_set, _fill),
)
