"""A ValidatingAdmissionPolicy that keeps a protected environment's namespaces from being deleted.

It needs no webhook, so it holds during break glass, for cluster operators and for the garbage collector.
"""

from tenants import labels
from tenants.cluster import resources as kinds
from tenants.cluster.resources import Resource
from tenants.config import Config
from tenants.labels import Object
from tenants.spec.environments import protected_refusal
from worker.desired.policies import match_rule
from worker.install.conditions import USER
from worker.install.policy import policy_with_binding

PROTECTION_POLICY = "allotment-protected"


def _label(key: str) -> str:
    return f"oldObject.metadata.?labels[?'{key}']"


def protection_policy(config: Config) -> list[tuple[Resource, Object]]:
    conditions = {
        "protected": " && ".join(f"{_label(key)}.hasValue()" for key in (labels.TENANT, labels.PROTECTED)),
        # The worker checks for itself that the name was typed.
        "not-worker": f"{USER} != '{config.service_account('worker')}'",
    }
    variables = {
        "tenant": f"{_label(labels.TENANT)}.orValue('')",
        "name": "oldObject.metadata.name",
        "environment": f"{_label(labels.ENVIRONMENT)}.orValue('')",
    }
    message = protected_refusal(*(f"' + variables.{each} + '" for each in variables))
    validation = {
        "expression": "has(oldObject.metadata.deletionTimestamp)",
        "messageExpression": f"'{message}'",
        "reason": "Forbidden",
    }
    rule = match_rule(["DELETE"], "", [kinds.NAMESPACES.plural], "Cluster")
    return policy_with_binding(PROTECTION_POLICY, [rule], conditions, variables, [validation])
