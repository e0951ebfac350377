"""A tenant's custom rules as ValidatingAdmissionPolicies, spelt as the API server stores them."""

import re
import time
from collections.abc import Iterator

from enforcement.policy.tenant import Tenant
from tenants.cluster.resources import POLICIES, POLICY_BINDINGS
from tenants.config import config
from tenants.labels import TENANT, Object
from tenants.spec.rollout import CustomRule
from worker.desired.objects import Inventory, inventory

_ACTIONS = {"Enforce": ["Deny"], "Warn": ["Warn", "Audit"], "Audit": ["Audit"]}
_MATCH_DEFAULTS = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}}
_POD_SUBRESOURCES = ("ephemeralcontainers", "resize")

# An expression that fails with an error fails for the old object too, and CEL cannot catch that.
# So an update that changes nothing that a rule would read, such as a finalizer's removal, is not judged.
_CHANGES_CONTENT = (
    "oldObject == null"
    " || object.metadata.?labels != oldObject.metadata.?labels"
    " || object.metadata.?annotations != oldObject.metadata.?annotations"
    " || object.exists(k, !(k in ['metadata', 'status']) && object[?k] != oldObject[?k])"
    " || oldObject.exists(k, !(k in ['metadata', 'status']) && !(k in object))"
)
_COMPILE_ERROR = re.compile(
    r"ValidatingAdmissionPolicy allotment\.[^.]+\.(?P<rule>[^:]+): .*?"
    r"(?:compilation failed: ERROR: <input>:\d+:\d+: (?P<cause>[^\n]*)|(?P<type>must evaluate to bool))",
    re.DOTALL,
)


def policy_name(tenant: str, rule: str) -> str:
    return f"allotment.{tenant}.{rule}"


def _expression(rule: CustomRule) -> str:
    """True when the object obeys, or the old one did not. Inside `all`, `object` names the other one."""
    own = f"(\n{rule.expression}\n)"
    now, before = own, f"[oldObject].all(object, {own})"
    if rule.covers_scale:  # a Scale leaves out a zero
        now, before = (
            f"[{{'spec': {{'replicas': {each}.spec.?replicas.orValue(0)}}}}].all(object, {own})"
            for each in ("object", "oldObject")
        )
    return f"{now} || (oldObject != null && !{before})"


def _resource_rules(rule: CustomRule) -> Iterator[Object]:
    for resource in rule.resources:
        plural, _, group = resource.partition(".")
        parts = (*(_POD_SUBRESOURCES if resource == "pods" else ()), *(["scale"] * rule.covers_scale))
        matched = {
            "apiGroups": [group],
            "operations": ["CREATE", "UPDATE"],
            "resources": [plural, *(f"{plural}/{part}" for part in parts)],
            # A namespace selector lets every cluster-scoped object through to the rule.
            "scope": "Namespaced",
        }
        # The API server checks an expression's types only against versions that are named.
        yield from (matched | {"apiVersions": [version]} for version in ("*", "v1"))


def _policy(tenant: Tenant, rule: CustomRule) -> Object:
    conditions = {
        "not-worker": f"request.userInfo.username != '{config().service_account('worker')}'",
        "changes-content": _CHANGES_CONTENT,
    }
    message = f"tenant {tenant.name}: {rule.message or f'this breaks the rule {rule.name}'}"
    return {
        "failurePolicy": "Fail",
        "matchConstraints": _MATCH_DEFAULTS | {"resourceRules": list(_resource_rules(rule))},
        "matchConditions": [{"name": name, "expression": text} for name, text in conditions.items()],
        "validations": [{"expression": _expression(rule), "message": message, "reason": "Forbidden"}],
    }


def _binding(tenant: Tenant, rule: CustomRule) -> Object:
    spec, now = tenant.spec, time.time()
    selector: Object = {"matchLabels": {TENANT: tenant.name}}
    if lifted := sorted(
        {each.namespace for each in spec.exceptions if each.rule == rule.name and now < each.end}
    ):
        selector["matchExpressions"] = [
            {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": lifted}
        ]
    return {
        "policyName": policy_name(tenant.name, rule.name),
        "validationActions": _ACTIONS[spec.rule_modes.get(rule.name, "Enforce")],
        "matchResources": _MATCH_DEFAULTS | {"namespaceSelector": selector},
    }


def policy_objects(tenant: Tenant) -> Inventory:
    bodies: Inventory = {}
    for rule in tenant.spec.custom_rules:
        name = policy_name(tenant.name, rule.name)
        bodies[POLICIES, name] = {"spec": _policy(tenant, rule)}
        bodies[POLICY_BINDINGS, name] = {"spec": _binding(tenant, rule)}
    return inventory(tenant.name, "", bodies)


def in_authors_terms(problem: str) -> str:
    """The API server quotes our whole expression, in which the author's stands twice."""
    found = _COMPILE_ERROR.match(problem)
    return (
        f"the custom rule {found['rule']} does not compile: {found['cause'] or found['type']}"
        if found
        else problem
    )


def type_warnings(policy: Object) -> Iterator[str]:
    """What the API server found by checking the rule against its kinds' schemas."""
    rule, status = policy["metadata"]["name"].rpartition(".")[2], policy.get("status") or {}
    if status.get("observedGeneration") == policy["metadata"]["generation"]:
        warnings = (status.get("typeChecking") or {}).get("expressionWarnings") or ()
        causes = (
            cause for each in warnings for cause in re.findall(r"<input>:\d+:\d+: (.*)", each["warning"])
        )
        yield from (
            f"the custom rule {rule} may refuse everything: {cause}" for cause in dict.fromkeys(causes)
        )
