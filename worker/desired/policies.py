"""A tenant's custom rules as ValidatingAdmissionPolicies, written as the API server stores them."""

import re
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from enforcement.policy.tenant import Tenant
from tenants.cluster.resources import POLICIES, POLICY_BINDINGS
from tenants.config import config
from tenants.labels import ENVIRONMENT, TENANT, Object
from tenants.spec.rollout import CustomRule
from tenants.spec.tenant import Ancestor
from worker.desired.objects import Inventory, inventory

_ACTIONS = {"Enforce": ["Deny"], "Warn": ["Warn", "Audit"], "Audit": ["Audit"]}
# The API server fills in these defaults, so leaving them out would count as a change on every pass.
_MATCH_DEFAULTS = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}}
_POD_SUBRESOURCES = ("ephemeralcontainers", "resize")

# An expression that raises an error does so for the old object too, and CEL cannot catch errors. So skip the
# updates that change nothing that a rule would read, such as a finalizer's removal.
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


def match_rule(operations: Iterable[str], group: str, resources: list[str], scope: str) -> Object:
    matched = {"apiGroups": [group], "apiVersions": ["*"], "resources": resources}
    return {"operations": list(operations), **matched, "scope": scope}


def named_expressions(expressions: dict[str, str]) -> list[Object]:
    return [{"name": name, "expression": text} for name, text in expressions.items()]


def policy_spec(rules: Iterable[Object], conditions: dict[str, str], validations: list[Object]) -> Object:
    return {
        "failurePolicy": "Fail",
        "matchConstraints": _MATCH_DEFAULTS | {"resourceRules": list(rules)},
        "matchConditions": named_expressions(conditions),
        "validations": validations,
    }


def policy_name(tenant: str, rule: str) -> str:
    return f"allotment.{tenant}.{rule}"


def _expression(rule: CustomRule) -> str:
    """CEL that passes if the object complies, or the old one did not. `all` serves to rebind `object`."""
    own = f"(\n{rule.expression}\n)"
    now, before = own, f"[oldObject].all(object, {own})"
    if rule.covers_scale:  # a Scale omits `replicas` when it is zero
        now, before = (
            f"[{{'spec': {{'replicas': {each}.spec.?replicas.orValue(0)}}}}].all(object, {own})"
            for each in ("object", "oldObject")
        )
    return f"{now} || (oldObject != null && !{before})"


def _resource_rules(rule: CustomRule) -> Iterator[Object]:
    for resource in rule.resources:
        plural, _, group = resource.partition(".")
        parts = (*(_POD_SUBRESOURCES if resource == "pods" else ()), *(["scale"] * rule.covers_scale))
        resources = [plural, *(f"{plural}/{part}" for part in parts)]
        # Namespaced only, because a namespace selector matches every cluster-scoped object.
        matched = match_rule(["CREATE", "UPDATE"], group, resources, "Namespaced")
        # The API server checks an expression's types only against versions that are named.
        yield from (matched | {"apiVersions": [version]} for version in ("*", "v1"))


def _policy(tenant: Tenant, rule: CustomRule) -> Object:
    conditions = {
        "not-worker": f"request.userInfo.username != '{config().service_account('worker')}'",
        "changes-content": _CHANGES_CONTENT,
    }
    message = f"tenant {tenant.name}: {rule.message or f'this breaks the rule {rule.name}'}"
    validation = {"expression": _expression(rule), "message": message, "reason": "Forbidden"}
    return policy_spec(_resource_rules(rule), conditions, [validation])


def _binding(tenant: Tenant, rule: CustomRule, name: str, elsewhere: Collection[str]) -> Object:
    spec, now = tenant.spec, time.time()
    own = {ENVIRONMENT: tenant.environment} if tenant.environment else {}
    selector: Object = {"matchLabels": {TENANT: tenant.name} | own}
    excepted = {each.namespace for each in spec.exceptions if each.rule == rule.name and now < each.end}
    for key, values in (("kubernetes.io/metadata.name", excepted), (ENVIRONMENT, elsewhere)):
        if values:
            expression = {"key": key, "operator": "NotIn", "values": sorted(values)}
            selector.setdefault("matchExpressions", []).append(expression)
    return {
        "policyName": name,
        "validationActions": _ACTIONS[spec.rule_modes.get(rule.name, "Enforce")],
        "matchResources": _MATCH_DEFAULTS | {"namespaceSelector": selector},
    }


def _with_modes(tenant: Tenant) -> list[tuple[str, CustomRule, str]]:
    """Each custom rule, between the name of the ancestor that sets it, if any, and its mode."""
    levels = (Ancestor("", tenant.spec), *tenant.spec.ancestors)
    return [
        (name, rule, spec.rule_modes.get(rule.name, "Enforce"))
        for name, spec in levels
        for rule in spec.custom_rules
    ]


def policy_objects(tenant: Tenant) -> Inventory:
    """An environment gets a policy of its own only for a rule that it adds or changes."""
    environments = {name: _with_modes(tenant.in_environment(name)) for name in tenant.spec.environments}
    shared = _with_modes(tenant)
    wanted = [
        (tenant, each, [name for name, own in environments.items() if each not in own]) for each in shared
    ]
    for name, own in environments.items():
        wanted += [(tenant.in_environment(name), each, []) for each in own if each not in shared]
    bodies: Inventory = {}
    for where, (ancestor, rule, _), elsewhere in wanted:
        parts = (where.environment, ancestor and f"under.{ancestor}", rule.name)
        name = policy_name(tenant.name, ".".join(filter(None, parts)))
        level = replace(where, spec=dict(where.spec.ancestors)[ancestor]) if ancestor else where
        bodies[POLICIES, name] = {"spec": _policy(tenant, rule)}
        bodies[POLICY_BINDINGS, name] = {"spec": _binding(level, rule, name, elsewhere)}
    return inventory(tenant.name, "", bodies)


def simplify_compile_error(problem: str) -> str:
    """Keeps only the cause. The API server quotes our whole expression, which holds the author's twice."""
    if found := _COMPILE_ERROR.match(problem):
        return f"the custom rule {found['rule']} does not compile: {found['cause'] or found['type']}"
    return problem


def type_warnings(policy: Object) -> Iterator[str]:
    """The API server's warnings from type-checking the rule against the schemas of its kinds."""
    rule, status = policy["metadata"]["name"].rpartition(".")[2], policy.get("status") or {}
    if status.get("observedGeneration") == policy["metadata"]["generation"]:
        warnings = (status.get("typeChecking") or {}).get("expressionWarnings") or ()
        text = "\n".join(each["warning"] for each in warnings)
        for cause in dict.fromkeys(re.findall(r"<input>:\d+:\d+: (.*)", text)):
            yield f"the custom rule {rule} may refuse everything: {cause}"
