"""Runs the rules on an object. Used by admission, workload warnings and compliance scans."""

import time
from collections.abc import Iterable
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
from tenants.spec.tenant import TenantSpec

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


class Engine:
    """The rules that one spec sets."""

    def __init__(self, spec: TenantSpec, rules: Iterable[Rule] = RULES) -> None:
        self._rules: dict[str, list[Rule]] = {}
        for rule in rules:
            for resource in rule.resources if rule.is_set(spec) else ():
                self._rules.setdefault(resource, []).append(rule)

    def checks(self, resource: str) -> bool:
        return resource in self._rules

    def filled(self, case: Case) -> Object:
        """A copy of the object with its defaults. They apply in every mode, but not under an exception."""
        case, now = replace(case, obj=msgspec.json.decode(msgspec.json.encode(case.obj))), time.time()
        for rule in self._rules.get(case.resource, ()):
            default = rule.default
            is_due = default and default.is_set(case.spec) and (case.old is None or default.on_update)
            if default and is_due and case.spec.mode_of(rule.name, case.namespace, now):
                default.fill(case)
        return case.obj

    def violations(self, case: Case) -> list[Violation]:
        """For an update, returns only the violations that the old object did not have."""
        found: dict[str, Violation] = {}
        now = time.time()
        for rule in self._rules.get(case.resource, ()):
            findings = dict(rule.check(case))
            if findings and (mode := case.spec.mode_of(rule.name, case.namespace, now)):
                old = None if case.old is None else replace(case, obj=case.old, old=None, conflicts={})
                earlier = dict(rule.check(old)) if old else {}
                for key, message in findings.items():
                    # Two rules can give the same message. Report it once, and prefer the enforced one.
                    if key not in earlier and (message not in found or mode == "Enforce"):
                        found[message] = Violation(rule.name, key, message, mode)
        return list(found.values())
