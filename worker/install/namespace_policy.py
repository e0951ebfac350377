"""A ValidatingAdmissionPolicy on owners' writes to namespaces, for when the webhook is not called.

That happens during break glass, and where a managed cluster lets a label exempt a namespace from webhooks.
"""

import json

from tenants import labels
from tenants.cluster import resources as kinds
from tenants.cluster.resources import Resource
from tenants.config import Config
from tenants.labels import Object
from tenants.spec.privileged_keys import OWNERS_KEYS, PATTERN, WEBHOOK_EXEMPTIONS
from worker.desired.access import OWNERSHIP, SOME_TENANT
from worker.desired.policies import match_rule
from worker.install.break_glass import IS_ENFORCING
from worker.install.conditions import USER, among, is_operator
from worker.install.policy import policy_with_binding

NAMESPACE_POLICY = "allotment-namespaces"

_CREATES = "request.operation == 'CREATE'"
_REQUESTER = f"object.metadata.?annotations[?'{labels.REQUESTED_BY}'].orValue('')"


def _changed(part: str) -> str:
    now, before = f"variables.{part}", f"variables.old_{part}"
    differing = f"{now}.filter(k, !(k in {before}) || {before}[k] != {now}[k])"
    return f"{differing} + {before}.filter(k, !(k in {now}))"


def _owns(tenant: str) -> str:
    resource, subresource = OWNERSHIP.split("/")
    asked = f"authorizer.group('{labels.GROUP}').resource('{resource}').subresource('{subresource}')"
    return f"{asked}.name({tenant}).check('create').allowed()"


def _variables(is_worker: str) -> dict[str, str]:
    """The API server evaluates a variable only when it is used."""
    parts = ("labels", "annotations")
    managed = f"variables.old_annotations[?'{labels.MANAGED_KEYS}'].orValue('')"
    existed = "(k in variables.old_labels || k in variables.old_annotations)"
    is_managed = f"{existed} && {managed}.contains('\"' + k + '\"')"
    is_privileged = f"k.matches('{PATTERN}') && !{among('k', OWNERS_KEYS)}"
    is_chosen = f"k in ['{labels.TENANT}', '{labels.ENVIRONMENT}']"
    set_on_create = f"{_CREATES} && ({is_chosen} || ({is_worker} && k == '{labels.REQUESTED_BY}'))"
    return {
        **{part: f"object.metadata.?{part}.orValue({{}})" for part in parts},
        **{f"old_{part}": f"{_CREATES} ? {{}} : oldObject.metadata.?{part}.orValue({{}})" for part in parts},
        "tenant": f"variables.labels[?'{labels.TENANT}'].orValue('')",
        "is_in_tenant": f"'{labels.TENANT}' in variables.labels || '{labels.TENANT}' in variables.old_labels",
        "is_created_unchecked": f"{_CREATES} && !({IS_ENFORCING})",
        "forbidden": f"({' + '.join(map(_changed, parts))})"
        f".filter(k, !({set_on_create}) && (({is_privileged}) || ({is_managed})))",
        "owner_references": "object.metadata.?ownerReferences.orValue([])",
    }


def _validations() -> list[Object]:
    exemptions = (
        f"variables.labels[?'{key}'].orValue('') == '{value}'" for key, value in WEBHOOK_EXEMPTIONS.items()
    )
    # With enforcement on, skip creations: the webhook has checked them, and has added our own keys.
    applies = f"variables.is_in_tenant && (!({_CREATES}) || variables.is_created_unchecked)"
    old_references = f"({_CREATES} ? [] : oldObject.metadata.?ownerReferences.orValue([]))"
    has_prefix = "(object.metadata.name + '-').startsWith(variables.tenant + '-')"
    only = "while enforcement is off, only owners can create namespaces"
    rules = [
        (
            _CREATES,
            f"!({' || '.join(exemptions)})",
            json.dumps(
                f"the labels {' and '.join(WEBHOOK_EXEMPTIONS)} are reserved for the cluster's operators"
            ),
        ),
        (
            "variables.is_created_unchecked && variables.is_in_tenant",
            f"variables.tenant != '' && {_owns('variables.tenant')}",
            f"{USER} + ' does not own a tenant named ' + variables.tenant + ', and {only}'",
        ),
        # Only the webhook knows which names would take a creator beyond its environment.
        ("variables.is_created_unchecked", f"!{_REQUESTER}.contains('\"creator\": true')", json.dumps(only)),
        # CEL cannot compare the name with other tenants' names, so require this tenant's prefix.
        (
            "variables.is_created_unchecked",
            f"variables.is_in_tenant ? {has_prefix} : !{_owns(repr(SOME_TENANT))}",
            json.dumps(
                f"while enforcement is off, a new namespace needs the label {labels.TENANT}, "
                "and a name that starts with that tenant's and a dash"
            ),
        ),
        (
            applies,
            "variables.forbidden == []",
            "'owners cannot add, change or remove ' + variables.forbidden[0] + ' on a namespace'",
        ),
        (
            applies,
            f"variables.owner_references.all(r, r in {old_references})",
            json.dumps("a tenant's namespace cannot have ownerReferences"),
        ),
    ]
    return [
        {"expression": f"!({when}) || ({holds})", "messageExpression": message, "reason": "Forbidden"}
        for when, holds, message in rules
    ]


def namespace_policy(config: Config) -> list[tuple[Resource, Object]]:
    is_worker = f"request.userInfo.username == '{config.service_account('worker')}'"
    for_an_owner = f"{_CREATES} && {_REQUESTER}.contains('\"admin\": false')"
    resources = [kinds.NAMESPACES.plural, "namespaces/status", "namespaces/finalize"]
    rule = match_rule(["CREATE", "UPDATE"], "", resources, "Cluster")
    conditions = {
        "for-a-person": f"!({is_worker}) || ({for_an_owner})",
        "not-operator": f"!{is_operator(config)}",
    }
    return policy_with_binding(NAMESPACE_POLICY, [rule], conditions, _variables(is_worker), _validations())
