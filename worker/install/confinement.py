"""A ValidatingAdmissionPolicy that confines the worker's writes, which RBAC can only grant cluster-wide."""

import json
from collections.abc import Iterable

from tenants import labels
from tenants.cluster import resources as kinds
from tenants.cluster.resources import Resource
from tenants.config import Config
from tenants.labels import Object
from worker.desired.access import CREATOR_ROLE, OWNERS_PREFIX, OWNERSHIP, OWNERSHIP_PREFIX, READER_PREFIX
from worker.desired.policies import match_rule
from worker.desired.volumes import PLACEHOLDER
from worker.events import TENANTS_EVENTS_NAMESPACE
from worker.install.break_glass import SWITCH
from worker.install.conditions import ONLY_REMOVES_GATES, changes, same_but_for
from worker.install.policy import policy_with_binding
from worker.install.rotation import PATH_PREFIX

# The dash keeps this name apart from those of the tenants' policies, which start with `allotment.`.
CONFINEMENT = "allotment-worker"

_OPERATIONS = {"create": "CREATE", "update": "UPDATE", "patch": "UPDATE", "delete": "DELETE"}
# Writes to admission policies never pass through admission, and a review stores nothing.
_EXEMPT = {each.plural for each in (*kinds.TENANT_POLICIES, kinds.TOKEN_REVIEWS, kinds.ACCESS_REVIEWS)}
_WEBHOOK_FIELDS = (
    *("name", "?rules", "?matchConditions", "?namespaceSelector", "?objectSelector", "failurePolicy"),
    *("matchPolicy", "sideEffects", "timeoutSeconds", "admissionReviewVersions", "?reinvocationPolicy"),
    *(f"clientConfig.?service.?{field}" for field in ("namespace", "name", "port")),
)


def _is(*resources: Resource) -> str:
    return f"request.resource.resource in {json.dumps([each.plural for each in resources])}"


def _in_tenant(obj: str) -> str:
    return f"({obj} != null && {obj}.metadata.?labels[?'{labels.TENANT}'].hasValue())"


def _where(resources: str, expression: str, message: str) -> Object:
    return {
        "expression": f"!({resources}) || ({expression})",
        "message": f"Allotment's worker {message}",
        "reason": "Forbidden",
    }


_REMOVES_OUR_GATE = (
    f"{ONLY_REMOVES_GATES} && object.spec.?schedulingGates.orValue([]).map(g, g.name)"
    f" == oldObject.spec.schedulingGates.map(g, g.name).filter(n, n != '{labels.ASLEEP}')"
)
# A namespace that is released while it sleeps is outside the tenants by the time that it is woken.
_WAKES = f"({_is(kinds.PODS, kinds.JOBS)} && oldObject.metadata.?labels[?'{labels.ASLEEP}'].hasValue())"


def _sleep() -> list[Object]:
    def is_controlled(test: str) -> str:
        return (
            f"oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false){test})"
        )

    return [
        _where(
            f"{_is(kinds.PODS)} && object == null",
            f"namespaceObject.metadata.?labels[?'{labels.ASLEEP}'].hasValue() && {is_controlled('')}",
            "may delete only pods that have a controller, in a sleeping namespace",
        ),
        _where(
            f"{_is(kinds.JOBS)} && object == null",
            f"{_WAKES} && oldObject.spec.suspend && " + is_controlled(" && o.kind == 'CronJob'"),
            "may delete only the Jobs that a CronJob made while its namespace slept",
        ),
    ]


def _retries() -> Object:
    kept = ("?status", "metadata.?labels", "metadata.?finalizers", "metadata.?ownerReferences")
    return _where(
        f"{_is(*kinds.POD_OWNERS)} && request.?subResource.orValue('') == 'status'",
        f"!({changes(*kept)}) && {same_but_for('metadata.?annotations', labels.RETRIED_AT)}",
        f"may change nothing in a workload but the annotation {labels.RETRIED_AT}",
    )


def _namespaces(config: Config) -> list[Object]:
    is_protected = (
        f"variables.name.startsWith('kube-') || variables.name == '{config.namespace}'"
        " || (variables.protected != '' && variables.name.matches(variables.protected))"
    )
    before, after = _in_tenant("oldObject"), _in_tenant("object")
    return [
        _where(_is(kinds.NAMESPACES), f"{before} || {after}", "may write only tenants' namespaces"),
        _where(
            _is(kinds.NAMESPACES),
            f"{before} || !({is_protected})",
            "may not put a protected namespace in a tenant",
        ),
    ]


def _inside_namespaces(config: Config) -> list[Object]:
    is_ours = f"request.namespace == '{config.namespace}'"
    # Releasing a namespace removes its tenant label first, and then deletes its managed objects.
    manager = f"oldObject.metadata.?labels[?'{labels.MANAGED_BY}'].orValue('')"
    cleans_up = f"object == null && {manager} == '{labels.MANAGER}'"
    # In a terminating namespace the worker removes finalizers for an owner, with that owner's role.
    is_terminating = f"{_in_tenant('namespaceObject')} && has(namespaceObject.metadata.deletionTimestamp)"
    only_configures = (
        same_but_for("?spec", "template"),
        same_but_for("spec.?template", "metadata"),
        same_but_for("spec.template.?metadata", "annotations"),
        same_but_for("spec.template.metadata.?annotations", labels.SCHEDULER_CONFIGURATION),
    )
    own_kinds = _is(kinds.NAMESPACES, kinds.SECRETS, kinds.CONFIG_MAPS, kinds.DEPLOYMENTS, kinds.EVENTS)
    return [
        _where(
            f"request.?namespace.orValue('') != '' && !({own_kinds})",
            f"{_in_tenant('namespaceObject')} || ({cleans_up}) || {_WAKES}",
            "may write only in tenants' namespaces",
        ),
        # A Secret of another type could be filled with another account's token.
        _where(
            f"{_is(kinds.SECRETS)} && !({is_terminating})",
            f"{is_ours} && variables.name == '{labels.CERTIFICATE_SECRET}'"
            " && object.type == 'kubernetes.io/tls'",
            "may write no Secret but the webhook's certificate",
        ),
        _where(
            f"{_is(kinds.CONFIG_MAPS)} && !({is_terminating})",
            f"{is_ours} && variables.name == '{labels.DATABASE_MARKER}'",
            "may write no ConfigMap but the database's marker",
        ),
        _where(
            f"{_is(kinds.DEPLOYMENTS)} && !({is_terminating})",
            " && ".join((is_ours, f"variables.name == '{labels.SCHEDULER}'", *only_configures)),
            "may change nothing in a Deployment but the scheduler's configuration",
        ),
        _where(
            f"{_is(kinds.SERVICE_ACCOUNTS)} && !({is_terminating})",
            f"!({changes('metadata.?labels', '?secrets', '?automountServiceAccountToken')})"
            f" && {same_but_for('metadata.?annotations', labels.PULL_SECRETS)}",
            "may change nothing in a service account but its pull secrets",
        ),
        _where(
            _is(kinds.EVENTS),
            f"{is_ours} || (request.namespace == '{TENANTS_EVENTS_NAMESPACE}'"
            f" && object.involvedObject.kind == '{kinds.TENANTS.kind}')"
            f" || ({_in_tenant('namespaceObject')}"
            f" && object.involvedObject.kind == '{kinds.NAMESPACES.kind}')",
            "may report only on Tenants, on their namespaces and on its own namespace",
        ),
    ]


def _cluster_wide() -> list[Object]:
    reads_only = (
        "!has(object.aggregationRule) && (!has(object.rules) || object.rules == null || object.rules.all(r,"
        f" has(r.resourceNames) && (r.resources == ['{OWNERSHIP}']"
        " || r.resources.all(k, k in ['tenants', 'namespaces'])"
        " && r.verbs.all(v, v in ['get', 'list', 'watch']))))"
    )
    is_reader = f"['{READER_PREFIX}', '{OWNERSHIP_PREFIX}'].exists(p, variables.name.startsWith(p))"
    is_owners = f"variables.name.startsWith('{OWNERS_PREFIX}')"
    role = f"({is_reader} ? variables.name : '{CREATOR_ROLE}')"
    fields = ", ".join(f"dyn(w.{field})" for field in _WEBHOOK_FIELDS)
    return [
        _where(
            _is(kinds.CLUSTER_ROLES),
            f"{is_reader} && (object == null || ({reads_only}))",
            "may write no ClusterRole but those that let a tenant read its own objects",
        ),
        _where(
            _is(kinds.CLUSTER_ROLE_BINDINGS),
            f"({is_reader} || {is_owners}) && (object == null || object.roleRef.name == {role})"
            f" || (object == null && variables.name == '{SWITCH}')",
            "may bind no role cluster-wide but a tenant's own",
        ),
        _where(
            _is(*kinds.WEBHOOK_CONFIGURATIONS),
            f"object.webhooks.map(w, [{fields}]) == oldObject.webhooks.map(w, [{fields}])",
            "may change only the CA bundles and the path secret of the webhook configurations",
        ),
        _where(
            f"{_is(kinds.PODS, kinds.SERVICES, kinds.CLAIMS)} && object != null",
            f"object.spec == oldObject.spec || ({_is(kinds.PODS)} && {_REMOVES_OUR_GATE})",
            "may change only this object's metadata",
        ),
        _where(
            _is(kinds.VOLUMES),
            "object.spec == oldObject.spec || [object.spec, oldObject.spec].all(s,"
            f" (!has(s.claimRef) || s.claimRef.name == '{PLACEHOLDER}')"
            " && s.all(k, k == 'claimRef' || object.spec[?k] == oldObject.spec[?k]))",
            "may change only this object's metadata, and its own placeholder for a claim",
        ),
    ]


def _paths(config: Config) -> Object:
    """Each webhook's address is unchanged, or is our base URL, then a secret, then the webhook's route."""
    new, old = (
        f"{each}.clientConfig.?url.orValue({each}.clientConfig.?service.?path.orValue(''))" for each in "wo"
    )
    route, base = f"metadata.?annotations[?('{PATH_PREFIX}' + w.name)]", json.dumps(config.webhook_url)
    stays = f"oldObject.webhooks.exists(o, o.name == w.name && {old} == {new})"
    pattern = f"'^{labels.PATH_SECRET_PATTERN}' + object.{route}.orValue('') + '$'"
    has_secret = f"{new}.startsWith({base}) && {new}.substring(size({base})).matches({pattern})"
    return _where(
        _is(*kinds.WEBHOOK_CONFIGURATIONS),
        f"object.webhooks.all(w, object.{route} == oldObject.{route} && ({has_secret} || {stays}))",
        "may change only the secret in a webhook's path",
    )


def _writes(rules: Iterable[Object]) -> list[Object]:
    """Matches only the writes that RBAC allows the worker, so that other writes skip the policy."""
    found: dict[tuple[str, str], set[str]] = {}
    for rule in rules:
        (group,), (plural,) = rule["apiGroups"], rule["resources"]
        if plural not in _EXEMPT and group != labels.GROUP:
            found.setdefault((group, plural), set()).update(filter(None, map(_OPERATIONS.get, rule["verbs"])))
    return [
        match_rule(sorted(operations), group, [plural], "*")
        for (group, plural), operations in sorted(found.items())
        if operations
    ]


def confinement(config: Config, workers_rules: Iterable[Object]) -> list[tuple[Resource, Object]]:
    is_worker = f"request.userInfo.username == '{config.service_account('worker')}'"
    variables = {
        "name": "(object != null ? object : oldObject).metadata.name",
        "protected": json.dumps(config.protected_namespace_regex, ensure_ascii=False),
    }
    validations = [*_namespaces(config), *_inside_namespaces(config), *_cluster_wide(), _paths(config)]
    validations += [*_sleep(), _retries()]
    return policy_with_binding(
        CONFINEMENT, _writes(workers_rules), {"worker": is_worker}, variables, validations
    )
