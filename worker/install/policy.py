"""Builds one of the installation's own ValidatingAdmissionPolicies, with its binding."""

from tenants.cluster.resources import POLICIES, POLICY_BINDINGS, Resource
from tenants.labels import Object
from worker.desired.policies import named_expressions, policy_spec


def policy_with_binding(
    name: str,
    rules: list[Object],
    conditions: dict[str, str],
    variables: dict[str, str],
    validations: list[Object],
) -> list[tuple[Resource, Object]]:
    spec = policy_spec(rules, conditions, validations) | (
        {"variables": named_expressions(variables)} if variables else {}
    )
    metadata = {"metadata": {"name": name}}
    return [
        (POLICIES, metadata | {"spec": spec}),
        (POLICY_BINDINGS, metadata | {"spec": {"policyName": name, "validationActions": ["Deny"]}}),
    ]
