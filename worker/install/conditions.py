"""CEL expressions with which the API server decides whether a webhook or a policy applies to a request."""

import json
from collections.abc import Iterable

from enforcement.admission.guards import CONTROL_PLANE_PREFIXES, CONTROL_PLANE_USERS, EVENTS
from enforcement.policy.counted_kinds import RUNTIME_KINDS
from tenants.config import Config
from tenants.labels import ENVIRONMENT, TENANT

USER = "request.userInfo.username"
QUALIFIED = "(request.resource.resource + (request.resource.group == '' ? '' : '.' + request.resource.group))"
_SUBRESOURCE = "request.?subResource.orValue('')"
_MAY_OPERATE = "authorizer.group('').resource('namespaces').check('update').allowed()"


def among(expression: str, values: Iterable[str]) -> str:
    # Formatted like Helm's toRawJson, because the chart fills in the list of deployers.
    return f"({expression} in {json.dumps(list(values), separators=(',', ':'), ensure_ascii=False)})"


def changes(*fields: str) -> str:
    return " || ".join(f"object.{field} != oldObject.{field}" for field in fields)


def same_but_for(part: str, key: str) -> str:
    """Whether an optional part of the object differs from the old one's under no other key."""
    new, old = f"object.{part}", f"oldObject.{part}"
    return f"[{new}, {old}].all(p, p.orValue({{}}).all(k, k == '{key}' || {new}[?k] == {old}[?k]))"


def is_controller(*names: str) -> str:
    """Also matches the controller manager's own user, which controllers have if they share credentials."""
    accounts = (f"system:serviceaccount:kube-system:{name}" for name in names)
    return among(USER, ["system:kube-controller-manager", *accounts])


def is_operator(config: Config) -> str:
    return f"(!{among(USER, config.deployers)} && {_MAY_OPERATE})"


CHANGES_SPEC = changes("?spec")
CHANGES_METADATA = changes("metadata.?labels", "metadata.?annotations")
CHANGES_OWNER = changes(
    *(f"metadata.?labels[?'{key}']" for key in (TENANT, ENVIRONMENT)), "metadata.?ownerReferences"
)
# Kubernetes lets an update remove a pod's scheduling gates, but not add one.
ONLY_REMOVES_GATES = f"(has(oldObject.spec.schedulingGates) && {same_but_for('?spec', 'schedulingGates')})"
IS_CLEANUP = is_controller("namespace-controller", "generic-garbage-collector")
IS_CONTROL_PLANE = " || ".join(
    [among(USER, CONTROL_PLANE_USERS), *(f"{USER}.startsWith('{each}')" for each in CONTROL_PLANE_PREFIXES)]
)
# The ServiceAccount and the ConfigMap that Kubernetes creates in every namespace.
IS_NAMESPACE_DEFAULT = (
    f"({is_controller('service-account-controller', 'root-ca-cert-publisher')}"
    f" && {among('object.metadata.name', ['default', 'kube-root-ca.crt'])})"
)
# The writes that running workloads depend on.
IS_VITAL = (
    f"{among(QUALIFIED, RUNTIME_KINDS + EVENTS)} || {among(_SUBRESOURCE, ['status', 'eviction', 'token'])}"
)
