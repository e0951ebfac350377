"""The shape of the ValidatingAdmissionPolicies that an installation has."""

from tenants.cluster.resources import POLICIES, POLICY_BINDINGS, Resource
from tenants.labels import Object


def policy_with_binding(
    name: str,
    rules: list[Object],
    conditions: dict[str, str],
    variables: dict[str, str],
    validations: list[Object],
) -> list[tuple[Resource, Object]]:
    spec = {
        "failurePolicy": "Fail",
        # The defaults are spelt out: this field is applied as a whole, and they would count as a change.
        "matchConstraints": {
            "matchPolicy": "Equivalent",
            "namespaceSelector": {},
            "objectSelector": {},
            "resourceRules": rules,
        },
        "matchConditions": [{"name": key, "expression": text} for key, text in conditions.items()],
        "variables": [{"name": key, "expression": text} for key, text in variables.items()],
        "validations": validations,
    }
    metadata = {"metadata": {"name": name}}
    return [
        (POLICIES, metadata | {"spec": spec}),
        (POLICY_BINDINGS, metadata | {"spec": {"policyName": name, "validationActions": ["Deny"]}}),
    ]
