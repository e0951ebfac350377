"""The webhook configurations: which requests the API server sends to Allotment's webhook.

Most webhooks fail closed. So their selectors and match conditions, which the API server evaluates itself,
leave out everything that must keep working while Allotment is down.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from enforcement.admission.guards import EVENTS
from enforcement.policy.counted_kinds import ALWAYS_SENT, OTHERS_LABEL, WITH_OWN_WEBHOOK, counts_label
from enforcement.policy.hosts.addresses import WITH_HOSTNAMES
from enforcement.policy.rules import endpoint_metadata
from enforcement.policy.selection import CHECKS_BINDINGS, KEEPS_POD_METADATA, fills_label
from enforcement.webhook import paths
from tenants import labels
from tenants.cluster import resources as kinds
from tenants.cluster.resources import Resource
from tenants.config import Config
from tenants.labels import Object
from worker.desired.policies import match_rule, named_expressions
from worker.install import conditions as cel
from worker.install.break_glass import IS_ENFORCING
from worker.install.rotation import PATH_PREFIX

WEBHOOK_SERVICE = "allotment-webhook"
WEBHOOK_PORT = 9443

# Without this, AKS adds its own exemptions to every namespace selector.
_AKS_OPT_OUT = {"admissions.enforcer/disabled": "true"}
_FAIL_OPEN: Object = {"failurePolicy": "Ignore", "timeoutSeconds": 2}
_UPSERTS, _WRITES = ("CREATE", "UPDATE"), ("CREATE", "UPDATE", "DELETE")
_ACCESS_REVIEWS = "localsubjectaccessreviews.authorization.k8s.io"
_NOT_CONTROL_PLANE = {"not-control-plane": f"!({cel.IS_CONTROL_PLANE})"}

Conditions = dict[str, str]
"""Match conditions: CEL expressions by name."""


class _Webhook(NamedTuple):
    name: str
    path: str
    rules: list[Object]
    when: Conditions
    fields: Object
    """Selectors, and overrides of the defaults in `_rendered`."""

    def failing_open(self) -> "_Webhook":
        return self._replace(fields=self.fields | _FAIL_OPEN)


def _rules(operations: Sequence[str], *resources: str, scope: str = "Namespaced") -> list[Object]:
    """Each resource is `<plural>[/<subresource>].<group>`."""
    parts = (each.partition(".") for each in resources)
    return [match_rule(operations, group, [plural], scope) for plural, _, group in parts]


def _having(*keys: str) -> Object:
    return {"matchExpressions": [{"key": key, "operator": "Exists"} for key in keys]}


def _in_tenants(
    name: str, rules: list[Object], when: Conditions, *keys: str, path: str = paths.VALIDATE_OBJECT
) -> _Webhook:
    """A webhook for the objects in tenants' namespaces. `keys` are more labels that a namespace must have."""
    return _Webhook(name, path, rules, when, {"namespaceSelector": _having(labels.TENANT, *keys)})


def _on_labelled(name: str, path: str, rules: list[Object], when: Conditions) -> _Webhook:
    """A webhook for cluster-scoped objects that have the tenant label."""
    return _Webhook(name, path, rules, when, {"objectSelector": _having(labels.TENANT)})


_NAMESPACE_UPDATES = _rules(
    ["UPDATE"], "namespaces", "namespaces/status", "namespaces/finalize", scope="Cluster"
)


class _Webhooks:
    def __init__(self, config: Config) -> None:
        self._not_worker = {"not-worker": f"{cel.USER} != '{config.service_account('worker')}'"}
        schedulers = ("system:kube-scheduler", config.service_account("scheduler"))
        self._not_scheduler = {"not-scheduler": f"!({cel.among(cel.USER, schedulers)})"}
        self._operator = {"operator": cel.is_operator(config)}
        # So that an operator can wake the sleeping namespaces while Allotment is down.
        is_gated = f"request.resource.resource == 'pods' && {cel.ONLY_REMOVES_GATES}"
        wakes = f"{is_gated} && !({cel.CHANGES_METADATA}) ? {cel.is_operator(config)} : false"
        self._not_waking = {"not-waking": f"!({wakes})"}
        self._not_operator = {"not-operator": f"!{cel.is_operator(config)}"}

    def mutating(self) -> Iterator[_Webhook]:
        yield from self._new_namespaces("label", paths.MUTATE_NAMESPACE)
        # This one mutates nothing. Here it runs before our admission policy, whose messages say less.
        yield self._owners_namespaces("check-namespaces")
        yield from self._defaults()
        yield from self._sleep()

    def validating(self) -> Iterator[_Webhook]:
        yield from self._new_namespaces("create", paths.VALIDATE_NAMESPACE)
        yield from self._existing_namespaces()
        yield from self._workloads()
        yield from self._counted()
        yield from self._guards()
        yield self._volumes()
        yield self._termination()
        rules = _rules(_WRITES, kinds.TENANTS.qualified, scope="Cluster")
        rules += _rules(["UPDATE"], f"tenants/status.{labels.GROUP}", scope="Cluster")
        yield _Webhook("tenants", paths.VALIDATE_TENANT, rules, self._not_worker, {})

    def _new_namespaces(self, verb: str, path: str) -> Iterator[_Webhook]:
        rules = _rules(["CREATE"], "namespaces", scope="Cluster")
        yield _Webhook(f"{verb}-namespaces", path, rules, self._not_operator, {})
        yield _on_labelled(f"{verb}-operators-namespaces", path + paths.AS_OPERATOR, rules, self._operator)

    def _owners_namespaces(self, name: str, *more_rules: Object) -> _Webhook:
        changes = f"{cel.CHANGES_OWNER} || {cel.CHANGES_METADATA}"
        checked = f"request.operation == 'DELETE' ? !{cel.IS_CLEANUP} : ({changes})"
        when = self._not_worker | {"checked": checked} | self._not_operator
        return _on_labelled(name, paths.VALIDATE_NAMESPACE, [*_NAMESPACE_UPDATES, *more_rules], when)

    def _existing_namespaces(self) -> Iterator[_Webhook]:
        path = paths.VALIDATE_NAMESPACE
        yield self._owners_namespaces("edit-namespaces", *_rules(["DELETE"], "namespaces", scope="Cluster"))

        when = {"changes-ownership": cel.CHANGES_OWNER} | self._operator
        yield _on_labelled("adopt-namespaces", path + paths.AS_OPERATOR, _NAMESPACE_UPDATES, when)

        when = self._not_worker | {
            "outside-tenants": f"!oldObject.metadata.?labels[?'{labels.TENANT}'].hasValue()",
            "changes": cel.changes(f"metadata.?labels[?'{labels.CAPSULE_TENANT}']"),
        }
        selector = {"objectSelector": _having(labels.CAPSULE_TENANT)}
        yield _Webhook("capsule-label", path, _NAMESPACE_UPDATES, when | self._not_operator, selector)

    def _workloads(self) -> Iterator[_Webhook]:
        checked = ("pods", "services", "persistentvolumeclaims", *WITH_HOSTNAMES)
        yield _in_tenants("workloads", _rules(["CREATE"], *checked), {})

        # Finalizers change no usage and break no rule, and controllers must be able to remove theirs.
        changes = f"{cel.CHANGES_SPEC} || (request.resource.resource != 'pods' && ({cel.CHANGES_METADATA}))"
        rules = _rules(["UPDATE"], *checked, "pods/resize", "pods/ephemeralcontainers")
        yield _in_tenants(
            "workload-updates", rules, self._not_worker | {"changes": changes} | self._not_waking
        )

        # Annotations can name a class or configure a load balancer, and /status can change them too.
        statuses = ("services/status", "persistentvolumeclaims/status", "ingresses/status.networking.k8s.io")
        when = _NOT_CONTROL_PLANE | {"changes": cel.CHANGES_METADATA}
        yield _in_tenants("workload-statuses", _rules(["UPDATE"], *statuses), when)

        when = self._not_worker | {"only-metadata": f"!({cel.CHANGES_SPEC}) && ({cel.CHANGES_METADATA})"}
        yield _in_tenants("pod-metadata", _rules(["UPDATE"], "pods"), when, KEEPS_POD_METADATA)

        rules = _rules(["CREATE"], "pods/binding", "bindings")
        yield _in_tenants("bindings", rules, self._not_scheduler, CHECKS_BINDINGS)

        # Workload warnings: tells whoever applies a Deployment or the like that its pods would be refused.
        rules = _rules(_UPSERTS, *(each.qualified for each in kinds.WORKLOADS))
        when = _NOT_CONTROL_PLANE | {"changes": f"oldObject == null || {cel.CHANGES_SPEC}"}
        yield _in_tenants("early-word", rules, when, path=paths.VALIDATE_WORKLOAD).failing_open()

    def _defaults(self) -> Iterator[_Webhook]:
        def fill(
            name: str, operations: Sequence[str], resources: Sequence[str], changes: str, label: str = ""
        ) -> _Webhook:
            when = self._not_worker | {"changes": f"oldObject == null || {changes}"} if changes else {}
            rules, label = _rules(operations, *resources), label or fills_label(resources[0])
            return _in_tenants(f"fill-{name}", rules, when, label, path=paths.MUTATE_OBJECT)

        yield fill("pods", ["CREATE"], ["pods"], "")
        yield fill("pod-metadata", ["UPDATE"], ["pods"], cel.CHANGES_METADATA, KEEPS_POD_METADATA)
        yield fill("claims", _UPSERTS, ["persistentvolumeclaims"], cel.CHANGES_METADATA)
        yield fill("services", _UPSERTS, ["services"], cel.CHANGES_METADATA)
        # Running workloads need their endpoints. The worker later syncs the metadata that this misses.
        yield fill(
            "endpoints", _UPSERTS, endpoint_metadata.RULE.resources, cel.CHANGES_METADATA
        ).failing_open()
        yield fill("ingresses", _UPSERTS, [kinds.INGRESSES.qualified], cel.CHANGES_SPEC)
        yield fill("gateways", _UPSERTS, [kinds.GATEWAYS.qualified], cel.CHANGES_SPEC)

    def _sleep(self) -> Iterator[_Webhook]:
        # Where pods are sent to have their defaults filled in, that call gates them too.
        selector = _having(labels.TENANT, labels.ASLEEP)
        selector["matchExpressions"].append({"key": fills_label("pods"), "operator": "DoesNotExist"})
        rules = _rules(["CREATE"], "pods")
        yield _Webhook("gate-pods", paths.MUTATE_OBJECT, rules, {}, {"namespaceSelector": selector})

        rules, when = _rules(["CREATE"], kinds.JOBS.qualified), cel.is_controller("cronjob-controller")
        yield _in_tenants("skip-jobs", rules, {"scheduled": when}, labels.ASLEEP, path=paths.MUTATE_OBJECT)

    def _counted(self) -> Iterator[_Webhook]:
        when = self._not_worker | {"not-must-have": f"!{cel.IS_NAMESPACE_DEFAULT}"}
        for resource in WITH_OWN_WEBHOOK:
            name = f"counted-{resource.partition('.')[0]}"
            yield _in_tenants(name, _rules(["CREATE"], resource), when, counts_label(resource) or "")
        elsewhere = cel.among(
            cel.QUALIFIED, (*ALWAYS_SENT, *WITH_OWN_WEBHOOK, *EVENTS, "bindings", _ACCESS_REVIEWS)
        )
        others = when | {"no-other-entry": f"!{elsewhere}"}
        yield _in_tenants("counted-others", _rules(["CREATE"], "*.*"), others, OTHERS_LABEL)

    def _guards(self) -> Iterator[_Webhook]:
        person = self._not_worker | {"not-cleaning-up": f"!{cel.IS_CLEANUP}"} | self._not_operator
        named = " || ".join(f"o.metadata.name.startsWith('{each}')" for each in labels.MANAGED_NAME_PREFIXES)
        marked = f"o.metadata.?labels[?'{labels.MANAGED_BY}'].orValue('') == '{labels.MANAGER}'"
        ours = f"[object, oldObject].exists(o, o != null && ({named} || {marked}))"
        managed = _rules(_WRITES, *(each.qualified for each in kinds.MANAGED_KINDS))
        yield _in_tenants("stamped", managed, person | {"ours": ours}, path=paths.GUARD_OBJECT)

        def cordon(name: str, when: Conditions) -> _Webhook:
            writes = {"writes": f"{cel.QUALIFIED} != '{_ACCESS_REVIEWS}'"}
            when = person | _NOT_CONTROL_PLANE | self._not_scheduler | writes | when
            return _in_tenants(name, _rules(_WRITES, "*/*.*"), when, labels.CORDONED, path=paths.GUARD_OBJECT)

        yield cordon("cordon", {"optional": f"!({cel.IS_VITAL})"})
        # Running workloads need these writes even while Allotment is down.
        yield cordon("cordon-vital", {"vital": cel.IS_VITAL}).failing_open()

    def _volumes(self) -> _Webhook:
        uid = "spec.?claimRef.?uid"
        when = {"binds": f"object.{uid}.hasValue() && {cel.changes(uid)}"} | self._not_operator
        rules = _rules(["UPDATE"], "persistentvolumes", scope="Cluster")
        return _on_labelled("volumes", paths.VALIDATE_VOLUME_BINDING, rules, when)

    def _termination(self) -> _Webhook:
        """Fails open, so that no namespace's deletion waits for Allotment."""
        when = {"deletes-namespace": cel.is_controller("namespace-controller")}
        selectors = {
            "namespaceSelector": _having(labels.TENANT),
            "objectSelector": {"matchLabels": {labels.MANAGED_BY: labels.MANAGER}},
        }
        rules = _rules(["DELETE"], kinds.ROLE_BINDINGS.qualified)
        return _Webhook("termination", paths.KEEP_ACCESS, rules, when, selectors).failing_open()


def _rendered(webhook: _Webhook, config: Config) -> Object:
    service = {"namespace": config.namespace, "name": WEBHOOK_SERVICE, "port": WEBHOOK_PORT}
    return {
        "name": f"{webhook.name}.{labels.GROUP}",
        "clientConfig": {"url": config.webhook_url} if config.webhook_url else {"service": service},
        "rules": webhook.rules,
        "matchConditions": named_expressions(webhook.when | {"enforcing": IS_ENFORCING}),
        "admissionReviewVersions": ["v1"],
        "failurePolicy": "Fail",
        "sideEffects": "NoneOnDryRun",
        "timeoutSeconds": 10,
    } | webhook.fields


def _configuration(webhooks: list[_Webhook], config: Config) -> Object:
    routes = {f"{PATH_PREFIX}{each.name}.{labels.GROUP}": each.path for each in webhooks}
    metadata = {
        "name": labels.WEBHOOK_CONFIGURATION,
        "labels": _AKS_OPT_OUT,
        "annotations": _AKS_OPT_OUT | routes,
    }
    return {"metadata": metadata, "webhooks": [_rendered(each, config) for each in webhooks]}


def webhook_configurations(config: Config) -> list[tuple[Resource, Object]]:
    """Leaves out the CA bundles and paths, so that applying these again keeps what the worker has set."""
    webhooks = _Webhooks(config)
    return [
        (kinds.MUTATING_WEBHOOKS, _configuration(list(webhooks.mutating()), config)),
        (kinds.VALIDATING_WEBHOOKS, _configuration(list(webhooks.validating()), config)),
    ]
