"""Finds the live objects that the defaults would refuse if recreated, and the spec that would allow them."""

import time
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import reduce
from typing import NamedTuple

from enforcement.policy.engine import RULES
from enforcement.policy.impact.baseline import beyond_baseline
from enforcement.policy.impact.workloads import ImpactEvaluator, ObjectViolation
from enforcement.policy.rules.base import Case, Findings, Rule
from enforcement.policy.rules.registries import locate
from enforcement.policy.violation import Violation
from tenants.labels import POD_SECURITY_ENFORCE, Object, labels_of, name_of
from tenants.spec.merging import Spec
from tenants.spec.regexes import allowing_regexes, rewrite_regexes
from tenants.spec.tenant import TenantSpec, stored_spec
from worker.tools.upgrade.live_objects import LiveObjects

_LEVEL = "podSecurityLevel"
# For each default rule, the list in the spec that can allow what the rule refuses.
_LISTS = {
    "systemPriorityClasses": "priorityClasses.allowed",
    "externalIPs": "serviceOptions.externalIPs.allowed",
    "hostOwnership": "ingressOptions.sharedHostnames",
}
_CLASS_LISTS = {
    "ingressOptions": "ingressOptions.allowedClasses",
    "gatewayOptions": "gatewayOptions.allowedClasses",
}


class Refusals(NamedTuple):
    objects: list[tuple[str, ObjectViolation]]
    """Pairs of a namespace and a violation."""
    remedies: dict[str, object]
    """Values for the spec, by their dotted paths."""


def _check_level(case: Case) -> Findings:
    mode = case.spec.mode_of("podSecurity", case.namespace, time.time())
    if case.spec.pod_security_level(mode) is None and (uses := beyond_baseline(case.obj)):
        yield _LEVEL, f"Pod Security baseline forbids {', '.join(uses)}"


def _violations(
    live: LiveObjects, tenant: str, spec: Spec, namespaces: Sequence[Object]
) -> dict[tuple[str, ObjectViolation], None]:
    rules = (*RULES, Rule(_LEVEL, ("pods",), lambda _: True, _check_level))
    evaluator = ImpactEvaluator(tenant, stored_spec(spec), live.facts, live.tenant_of, live.holders, rules)
    return {
        (name_of(namespace), each): None
        for namespace in namespaces
        for each in evaluator.violations(live.objects[name_of(namespace)])
        if each.violation.mode == "Enforce"
        and not (
            each.violation.rule == _LEVEL
            and labels_of(namespace).get(POD_SECURITY_ENFORCE) in ("baseline", "restricted")
        )
    }


def _matching_anywhere(spec: Spec) -> Spec:
    """The spec with unanchored regexes, which is how version 0.1.0 and Capsule read them."""
    spec = deepcopy(spec)
    for _, holder, key, _ in allowing_regexes(spec):
        holder[key] = f".*(?:{holder[key]}).*"
    return spec


def _allowing(violation: Violation) -> tuple[str, str]:
    """The path of the list in the spec, and the entry in it, that would allow this violation."""
    if violation.rule in _LISTS:
        return _LISTS[violation.rule], violation.key
    kind, value = violation.key.partition(" ")[0], violation.key.rpartition(" ")[2]
    if violation.rule == "containerRegistries":
        return "containerRegistries.allowed", locate(value)[0]
    if kind == "host":
        return "ingressOptions.allowedHostnames.allowed", value
    return f"{_CLASS_LISTS.get(violation.rule, violation.rule)}.allowed", value


def _remedies(spec: Spec, violations: Sequence[Violation]) -> Iterator[tuple[str, object]]:
    additions: dict[str, list[str]] = {}
    for violation in violations:
        if violation.rule == _LEVEL:
            yield "podSecurity.level", "privileged"
        else:
            path, entry = _allowing(violation)
            additions.setdefault(path, []).append(entry)
    for path, entries in additions.items():
        present = reduce(lambda part, step: part.get(step) or {}, path.split("."), spec)
        yield path, list(dict.fromkeys([*present, *entries]))
    if "priorityClasses.allowed" in additions and "priorityClasses" not in spec:
        yield "priorityClasses.allowedRegex", ".*"  # or the list would shut out every other class


def find_refusals(
    live: LiveObjects, tenant: str, spec: TenantSpec, namespaces: Sequence[Object], *, is_migrated: bool
) -> Refusals:
    """`is_migrated` says that the upgrade rewrites the spec's regexes, as it does in the database."""
    written, rewritten = spec.as_written(), spec.as_written()
    rewrites = rewrite_regexes(rewritten)
    today = _violations(live, tenant, _matching_anywhere(written), namespaces)
    # Compare without the message: it lists what is allowed, and so changes with the regex.
    known = {
        (where, *each[:2], *each.violation[:2])
        for where, each in today
        if each.violation.rule not in (_LEVEL, *_LISTS)
    }

    def new_under(proposed: Spec) -> list[tuple[str, ObjectViolation]]:
        found = _violations(live, tenant, proposed, namespaces)
        return [
            (where, each) for where, each in found if (where, *each[:2], *each.violation[:2]) not in known
        ]

    remaining = new_under(rewritten)
    remedies = dict(_remedies(written, [each.violation for _, each in remaining]))
    if is_migrated or not rewrites:
        return Refusals(remaining, remedies)
    return Refusals(
        new_under(written), {field.removeprefix("spec."): new for field, _, new in rewrites} | remedies
    )
