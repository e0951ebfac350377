"""Which requests the API server sends to the webhook.

Whatever is sent fails closed, so each entry leaves out, inside the API server, all that must keep working
while Allotment is down.
"""

import json
from collections.abc import Iterable, Sequence

from enforcement.admission.guards import CONTROL_PLANE_PREFIXES, CONTROL_PLANE_USERS, EVENTS
from enforcement.policy.counted_kinds import ALWAYS_SENT, OTHERS_LABEL, OWN_ENTRY, PLUMBING, counts_label
from enforcement.policy.hosts.addresses import WITH_HOSTNAMES
from enforcement.policy.rules import endpoint_metadata
from enforcement.policy.selection import CHECKS_BINDINGS, KEEPS_POD_METADATA, fills_label
from enforcement.webhook import paths
from tenants import labels
from tenants.cluster.resources import (
    GATEWAYS,
    INGRESSES,
    MANAGED_KINDS,
    MUTATING_WEBHOOKS,
    ROLE_BINDINGS,
    TENANTS,
    VALIDATING_WEBHOOKS,
    WORKLOADS,
    Resource,
)
from tenants.config import Config
from tenants.labels import WEBHOOK_CONFIGURATION, Object
from worker.install.break_glass import IS_ENFORCING
from worker.install.rotation import PATH_PREFIX

WEBHOOK_SERVICE = "allotment-webhook"
WEBHOOK_PORT = 9443

# Or AKS adds exemptions to every namespace selector.
_AKS_OPT_OUT = {"admissions.enforcer/disabled": "true"}

_WRITES = ("CREATE", "UPDATE", "DELETE")
_USER = "request.userInfo.username"
_SUBRESOURCE = "request.?subResource.orValue('')"
_QUALIFIED = (
    "(request.resource.resource + (request.resource.group == '' ? '' : '.' + request.resource.group))"
)
_MAY_OPERATE = "authorizer.group('').resource('namespaces').check('update').allowed()"
_ACCESS_REVIEWS = "localsubjectaccessreviews.authorization.k8s.io"


def _among(expression: str, values: Iterable[str]) -> str:
    # Spelt as Helm's toRawJson does, since the chart fills in the deployers.
    return f"({expression} in {json.dumps(list(values), separators=(',', ':'), ensure_ascii=False)})"


def _changes(*fields: str) -> str:
    return " || ".join(f"object.{field} != oldObject.{field}" for field in fields)


def _controllers(*names: str) -> str:
    """With shared credentials, every controller is the controller manager."""
    accounts = (f"system:serviceaccount:kube-system:{name}" for name in names)
    return _among(_USER, ["system:kube-controller-manager", *accounts])


_CHANGES_SPEC = _changes("?spec")
_CHANGES_METADATA = _changes("metadata.?labels", "metadata.?annotations")
_CHANGES_OWNER = _changes(f"metadata.?labels[?'{labels.TENANT}']", "metadata.?ownerReferences")
_FAILS_OPEN = {"failurePolicy": "Ignore", "timeoutSeconds": 2}
_CLEANS_UP = _controllers("namespace-controller", "generic-garbage-collector")
_CONTROL_PLANE = " || ".join(
    [
        _among(_USER, CONTROL_PLANE_USERS),
        *(f"{_USER}.startsWith('{each}')" for each in CONTROL_PLANE_PREFIXES),
    ]
)
_MUST_HAVE = (
    f"({_controllers('service-account-controller', 'root-ca-cert-publisher')}"
    f" && {_among('object.metadata.name', ['default', 'kube-root-ca.crt'])})"
)
_KEEPS_RUNNING = (
    f"{_among(_QUALIFIED, PLUMBING + EVENTS)} || {_among(_SUBRESOURCE, ['status', 'eviction', 'token'])}"
)


def _rules(operations: Sequence[str], *resources: str, scope: str = "Namespaced") -> list[Object]:
    """Each resource is `<plural>[/<subresource>].<group>`."""
    return [
        {
            "operations": list(operations),
            "apiGroups": [group],
            "apiVersions": ["*"],
            "resources": [plural],
            "scope": scope,
        }
        for plural, _, group in (each.partition(".") for each in resources)
    ]


_NAMESPACE_UPDATES = _rules(
    ["UPDATE"], "namespaces", "namespaces/status", "namespaces/finalize", scope="Cluster"
)


def _having(*keys: str) -> Object:
    return {"matchExpressions": [{"key": key, "operator": "Exists"} for key in keys]}


def is_operator(config: Config) -> str:
    return f"(!{_among(_USER, config.deployers)} && {_MAY_OPERATE})"


class _Entries:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.paths: dict[str, str] = {}
        self._not_worker = f"{_USER} != '{config.service_account('worker')}'"
        self._is_operator = is_operator(config)

    def _entry(
        self, name: str, path: str, rules: list[Object], when: dict[str, str], **more: object
    ) -> Object:
        service: Object = {"namespace": self._config.namespace, "name": WEBHOOK_SERVICE, "port": WEBHOOK_PORT}
        self.paths[f"{name}.{labels.GROUP}"] = path
        when = when | {"enforcing": IS_ENFORCING}
        url = self._config.webhook_url
        return {
            "name": f"{name}.{labels.GROUP}",
            "clientConfig": {"url": url} if url else {"service": service},
            "rules": rules,
            "matchConditions": [{"name": key, "expression": text} for key, text in when.items()],
            "admissionReviewVersions": ["v1"],
            "failurePolicy": "Fail",
            "sideEffects": "NoneOnDryRun",
            "timeoutSeconds": 10,
        } | more

    def _inside(
        self, name: str, path: str, rules: list[Object], when: dict[str, str], *selectors: str
    ) -> Object:
        return self._entry(name, path, rules, when, namespaceSelector=_having(labels.TENANT, *selectors))

    def new_namespaces(self, verb: str, path: str) -> list[Object]:
        rules = _rules(["CREATE"], "namespaces", scope="Cluster")
        return [
            self._entry(f"{verb}-namespaces", path, rules, {"not-operator": f"!{self._is_operator}"}),
            self._entry(
                f"{verb}-operators-namespaces",
                path + paths.AS_OPERATOR,
                rules,
                {"operator": self._is_operator},
                objectSelector=_having(labels.TENANT),
            ),
        ]

    def owners_namespaces(self, name: str, *more_rules: Object) -> Object:
        checked = f"request.operation == 'DELETE' ? !{_CLEANS_UP} : ({_CHANGES_OWNER} || {_CHANGES_METADATA})"
        return self._entry(
            name,
            paths.VALIDATE_NAMESPACE,
            [*_NAMESPACE_UPDATES, *more_rules],
            {"not-worker": self._not_worker, "checked": checked, "not-operator": f"!{self._is_operator}"},
            objectSelector=_having(labels.TENANT),
        )

    def existing_namespaces(self) -> list[Object]:
        updates = _NAMESPACE_UPDATES
        return [
            self.owners_namespaces("edit-namespaces", *_rules(["DELETE"], "namespaces", scope="Cluster")),
            self._entry(
                "adopt-namespaces",
                paths.VALIDATE_NAMESPACE + paths.AS_OPERATOR,
                updates,
                {"changes-ownership": _CHANGES_OWNER, "operator": self._is_operator},
                objectSelector=_having(labels.TENANT),
            ),
            self._entry(
                "capsule-label",
                paths.VALIDATE_NAMESPACE,
                updates,
                {
                    "not-worker": self._not_worker,
                    "outside-tenants": f"!oldObject.metadata.?labels[?'{labels.TENANT}'].hasValue()",
                    "changes": _changes(f"metadata.?labels[?'{labels.CAPSULE_TENANT}']"),
                    "not-operator": f"!{self._is_operator}",
                },
                objectSelector=_having(labels.CAPSULE_TENANT),
            ),
        ]

    def workloads(self) -> list[Object]:
        kinds = ("pods", "services", "persistentvolumeclaims", *WITH_HOSTNAMES)
        updates = _rules(["UPDATE"], *kinds, "pods/resize", "pods/ephemeralcontainers")
        # Annotations can name a class or configure a load balancer, and /status can change them too.
        statuses = ("services/status", "persistentvolumeclaims/status", "ingresses/status.networking.k8s.io")
        annotated = f"request.resource.resource != 'pods' && ({_CHANGES_METADATA})"
        # Finalizers change no usage and break no rule, and controllers must be able to remove theirs.
        changes = f"{_CHANGES_SPEC} || ({annotated})"
        return [
            self._inside("workloads", paths.VALIDATE_OBJECT, _rules(["CREATE"], *kinds), {}),
            self._inside(
                "workload-updates",
                paths.VALIDATE_OBJECT,
                updates,
                {"not-worker": self._not_worker, "changes": changes},
            ),
            self._inside(
                "workload-statuses",
                paths.VALIDATE_OBJECT,
                _rules(["UPDATE"], *statuses),
                {"not-control-plane": f"!({_CONTROL_PLANE})", "changes": _CHANGES_METADATA},
            ),
            self._inside(
                "pod-metadata",
                paths.VALIDATE_OBJECT,
                _rules(["UPDATE"], "pods"),
                {
                    "not-worker": self._not_worker,
                    "only-metadata": f"!({_CHANGES_SPEC}) && ({_CHANGES_METADATA})",
                },
                KEEPS_POD_METADATA,
            ),
            self._inside(
                "bindings",
                paths.VALIDATE_OBJECT,
                _rules(["CREATE"], "pods/binding", "bindings"),
                {"not-scheduler": f"{_USER} != 'system:kube-scheduler'"},
                CHECKS_BINDINGS,
            ),
            self._inside(
                "early-word",
                paths.VALIDATE_WORKLOAD,
                _rules(["CREATE", "UPDATE"], *(each.qualified for each in WORKLOADS)),
                {
                    "not-control-plane": f"!({_CONTROL_PLANE})",
                    "changes": f"oldObject == null || {_CHANGES_SPEC}",
                },
            )
            | _FAILS_OPEN,
        ]

    def defaults(self) -> list[Object]:
        def filling(
            name: str, operations: Sequence[str], resources: Sequence[str], changes: str, label: str = ""
        ) -> Object:
            when = (
                {"not-worker": self._not_worker, "changes": f"oldObject == null || {changes}"}
                if changes
                else {}
            )
            rules = _rules(operations, *resources)
            return self._inside(
                f"fill-{name}", paths.MUTATE_OBJECT, rules, when, label or fills_label(resources[0])
            )

        both = ("CREATE", "UPDATE")
        return [
            filling("pods", ["CREATE"], ["pods"], ""),
            filling("pod-metadata", ["UPDATE"], ["pods"], _CHANGES_METADATA, KEEPS_POD_METADATA),
            filling("claims", both, ["persistentvolumeclaims"], _CHANGES_METADATA),
            filling("services", both, ["services"], _CHANGES_METADATA),
            # Running workloads need their endpoints. The worker catches up on what this misses.
            filling("endpoints", both, endpoint_metadata.RULE.resources, _CHANGES_METADATA) | _FAILS_OPEN,
            filling("ingresses", both, [INGRESSES.qualified], _CHANGES_SPEC),
            filling("gateways", both, [GATEWAYS.qualified], _CHANGES_SPEC),
        ]

    def counted(self) -> list[Object]:
        refusable = {"not-worker": self._not_worker, "not-must-have": f"!{_MUST_HAVE}"}
        elsewhere = _among(_QUALIFIED, (*ALWAYS_SENT, *OWN_ENTRY, *EVENTS, "bindings", _ACCESS_REVIEWS))
        entries = [
            self._inside(
                f"counted-{resource.partition('.')[0]}",
                paths.VALIDATE_OBJECT,
                _rules(["CREATE"], resource),
                refusable,
                counts_label(resource) or "",
            )
            for resource in OWN_ENTRY
        ]
        when = refusable | {"no-other-entry": f"!{elsewhere}"}
        return [
            *entries,
            self._inside(
                "counted-others", paths.VALIDATE_OBJECT, _rules(["CREATE"], "*.*"), when, OTHERS_LABEL
            ),
        ]

    def guards(self) -> list[Object]:
        person = {
            "not-worker": self._not_worker,
            "not-cleaning-up": f"!{_CLEANS_UP}",
            "not-operator": f"!{self._is_operator}",
        }
        named = " || ".join(f"o.metadata.name.startsWith('{each}')" for each in labels.MANAGED_NAME_PREFIXES)
        marked = f"o.metadata.?labels[?'{labels.MANAGED_BY}'].orValue('') == '{labels.MANAGER}'"
        ours = f"[object, oldObject].exists(o, o != null && ({named} || {marked}))"
        managed = _rules(_WRITES, *(each.qualified for each in MANAGED_KINDS))
        everything = _rules(_WRITES, "*/*.*")
        frozen = person | {
            "not-control-plane": f"!({_CONTROL_PLANE})",
            "writes": f"{_QUALIFIED} != '{_ACCESS_REVIEWS}'",
        }
        return [
            self._inside("stamped", paths.GUARD_OBJECT, managed, person | {"ours": ours}),
            self._inside(
                "cordon",
                paths.GUARD_OBJECT,
                everything,
                frozen | {"optional": f"!({_KEEPS_RUNNING})"},
                labels.CORDONED,
            ),
            # Fails open: running workloads keep these even when Allotment is down.
            self._inside(
                "cordon-vital",
                paths.GUARD_OBJECT,
                everything,
                frozen | {"vital": _KEEPS_RUNNING},
                labels.CORDONED,
            )
            | _FAILS_OPEN,
        ]

    def volumes(self) -> list[Object]:
        uid = "spec.?claimRef.?uid"
        when = {
            "binds": f"object.{uid}.hasValue() && {_changes(uid)}",
            "not-operator": f"!{self._is_operator}",
        }
        rules = _rules(["UPDATE"], "persistentvolumes", scope="Cluster")
        return [
            self._entry(
                "volumes", paths.VALIDATE_VOLUME_BINDING, rules, when, objectSelector=_having(labels.TENANT)
            )
        ]

    def termination(self) -> list[Object]:
        """Fails open, so that no namespace's deletion waits for Allotment."""
        when = {"deletes-namespace": _controllers("namespace-controller")}
        entry = self._inside(
            "termination", paths.KEEP_ACCESS, _rules(["DELETE"], ROLE_BINDINGS.qualified), when
        )
        return [
            entry | {"objectSelector": {"matchLabels": {labels.MANAGED_BY: labels.MANAGER}}} | _FAILS_OPEN
        ]

    def tenants(self) -> list[Object]:
        rules = _rules(_WRITES, TENANTS.qualified, scope="Cluster")
        return [self._entry("tenants", paths.VALIDATE_TENANT, rules, {"not-worker": self._not_worker})]


def webhook_configurations(config: Config) -> list[tuple[Resource, Object]]:
    """Without CA bundles and paths: the worker keeps those, so applying these again leaves them alone."""
    entries = _Entries(config)
    validating = [
        *entries.new_namespaces("create", paths.VALIDATE_NAMESPACE),
        *entries.existing_namespaces(),
        *entries.workloads(),
        *entries.counted(),
        *entries.guards(),
        *entries.volumes(),
        *entries.termination(),
        *entries.tenants(),
    ]
    mutating = [
        *entries.new_namespaces("label", paths.MUTATE_NAMESPACE),
        # It changes nothing. Here it runs before our admission policy, whose refusals say less.
        entries.owners_namespaces("check-namespaces"),
        *entries.defaults(),
    ]

    def configuration(webhooks: list[Object]) -> Object:
        annotations = {PATH_PREFIX + each["name"]: entries.paths[each["name"]] for each in webhooks}
        metadata = {
            "name": WEBHOOK_CONFIGURATION,
            "labels": _AKS_OPT_OUT,
            "annotations": _AKS_OPT_OUT | annotations,
        }
        return {"metadata": metadata, "webhooks": webhooks}

    return [(MUTATING_WEBHOOKS, configuration(mutating)), (VALIDATING_WEBHOOKS, configuration(validating))]
