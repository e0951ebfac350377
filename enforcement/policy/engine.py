"""Runs the rules on an object. Used by admission, workload warnings and compliance scans."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from enforcement.policy.rules import (
    backup,
    endpoint_metadata,
    external_ips,
    gateway_classes,
    host_ownership,
    hostnames,
    ingress_classes,
    node_bindings,
    node_labels,
    node_selector,
    pod_metadata,
    pod_security,
    pod_size,
    priority_classes,
    pull_policies,
    registries,
    runtime_classes,
    scheduler,
    service_exposure,
    service_metadata,
    storage_classes,
    system_priority,
    tolerations,
    topology_spread,
    volumes,
)
from enforcement.policy.rules.base import Case, Rule
from enforcement.policy.violation import Violation
from tenants.labels import Object
from tenants.spec.tenant import Ancestor, TenantSpec

# Defaults are filled in this order: topology_spread must see the labels that pod_metadata adds.
RULES = (
    registries.RULE,
    pull_policies.RULE,
    priority_classes.RULE,
    system_priority.RULE,
    runtime_classes.RULE,
    pod_metadata.RULE,
    pod_security.RULE,
    pod_size.RULE,
    node_selector.RULE,
    scheduler.RULE,
    tolerations.RULE,
    node_labels.RULE,
    node_bindings.RULE,
    topology_spread.RULE,
    storage_classes.RULE,
    volumes.RULE,
    backup.RULE,
    service_exposure.RULE,
    external_ips.RULE,
    service_metadata.RULE,
    endpoint_metadata.RULE,
    ingress_classes.RULE,
    gateway_classes.RULE,
    hostnames.RULE,
    host_ownership.RULE,
)


# These read nothing from a spec, so an ancestor's would only repeat the tenant's.
_SAME_FOR_ALL = (pod_size.RULE, volumes.RULE, host_ownership.RULE)


class Engine:
    """The rules that one spec sets, and those of its ancestors."""

    def __init__(self, spec: TenantSpec, rules: Sequence[Rule] = RULES) -> None:
        self._rules: dict[str, dict[str, list[Rule]]] = {}
        """By resource, and then by the ancestor that sets them. The tenant's own have the empty name."""
        self._ancestors = dict(spec.ancestors)
        for name, level in (Ancestor("", spec), *spec.ancestors):
            for rule in rules:
                is_due = rule.is_set(level) and not (name and rule in _SAME_FOR_ALL)
                for resource in rule.resources if is_due else ():
                    self._rules.setdefault(resource, {}).setdefault(name, []).append(rule)

    def checks(self, resource: str) -> bool:
        return resource in self._rules

    def _levels(self, case: Case) -> Iterator[tuple[str, Case, list[Rule]]]:
        for name, rules in self._rules.get(case.resource, {}).items():
            yield name, replace(case, spec=self._ancestors[name]) if name else case, rules

    def filled(self, case: Case) -> Object:
        """A copy of the object with its defaults. They apply in every mode, but not under an exception."""
        case, now = replace(case, obj=msgspec.json.decode(msgspec.json.encode(case.obj))), time.time()
        has_tolerations = False
        for _, level, rules in self._levels(case):
            for rule in rules:
                if not level.spec.mode_of(rule.name, case.namespace, now):
                    continue
                # A child may allow fewer tolerations than its parent, and would refuse the parent's others.
                if rule is tolerations.RULE and has_tolerations:
                    continue
                has_tolerations |= rule is tolerations.RULE
                if (
                    (default := rule.default)
                    and default.is_set(level.spec)
                    and (case.old is None or default.on_update)
                ):
                    default.fill(level)
        return case.obj

    def violations(self, case: Case) -> list[Violation]:
        """For an update, returns only the violations that the old object did not have."""
        found: dict[str, Violation] = {}
        now = time.time()
        for name, level, rules in self._levels(case):
            for rule in rules:
                findings = dict(rule.check(level))
                if not (findings and (mode := level.spec.mode_of(rule.name, case.namespace, now))):
                    continue
                old = None if case.old is None else replace(level, obj=case.old, old=None, conflicts={})
                earlier = dict(rule.check(old)) if old else {}
                for key, message in findings.items():
                    # Two rules can give the same message. Report it once, and prefer the enforced one.
                    is_first = message not in found or mode == "Enforce" != found[message].mode
                    if key not in earlier and is_first:
                        whose = f", by a rule of tenant {name}" if name else ""
                        found[message] = Violation(rule.name, key, message + whose, mode)
        return list(found.values())
