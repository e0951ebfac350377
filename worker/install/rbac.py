"""The rights of our processes, and the roles that they hand to owners."""

from collections.abc import Iterable

from enforcement.admission.cache import CHECKED_FOR_REPEATS
from enforcement.policy.hosts.addresses import WITH_HOSTNAMES
from tenants.cluster import resources as kinds
from tenants.cluster.resources import Resource
from tenants.config import Config
from tenants.labels import (
    CERTIFICATE_SECRET,
    DATABASE_MARKER,
    METRICS_PATH,
    METRICS_ROLE,
    WATCHER_LEASE,
    WEBHOOK_CONFIGURATION,
    Object,
)
from tenants.spec.people import OWNER_ROLE
from worker.desired.access import CREATOR_ROLE, OWNERSHIP
from worker.desired.metadata import KINDS_WITH_METADATA
from worker.desired.objects import binding
from worker.install.break_glass import switch_role

PROCESSES = ("worker", "watcher", "webhook", "gateway")

_ROUTING = [
    Resource(f"{group}/*", plural, "")
    for plural, _, group in (each.partition(".") for each in WITH_HOSTNAMES)
]
_READ = "get list watch"
_KEEP = "get list create update delete"
_ALWAYS_COUNTABLE = (kinds.PODS, kinds.SERVICES, kinds.CLAIMS, kinds.DEVICE_CLAIMS)


def _rule(resource: Resource, verbs: str, names: Iterable[str] = (), subresource: str = "") -> Object:
    plural = f"{resource.plural}/{subresource}" if subresource else resource.plural
    rule = {"apiGroups": [resource.group], "resources": [plural], "verbs": verbs.split()}
    return rule | ({"resourceNames": list(names)} if names else {})


def _cluster_rules(config: Config) -> dict[str, list[Object]]:
    kept = (*kinds.MANAGED_KINDS, *kinds.TENANT_ACCESS)
    watched = (*kept, *kinds.TENANT_POLICIES, kinds.VOLUMES, *_ROUTING)
    followed = [_rule(kinds.TENANTS, _READ), _rule(kinds.NAMESPACES, _READ)]
    return {
        "worker": [
            *followed,
            _rule(kinds.TENANTS, "create update delete"),
            _rule(kinds.TENANTS, "update", subresource="status"),
            # Only to hand it to owners.
            _rule(kinds.TENANTS, "create", subresource=OWNERSHIP.partition("/")[2]),
            # No `update`: that would make the worker an operator, whose namespaces go unchecked.
            _rule(kinds.NAMESPACES, "create patch delete"),
            *(_rule(each, _KEEP) for each in kept),
            *(_rule(each, "get list") for each in kinds.TENANT_POLICIES),
            *(_rule(each, "get list patch") for each in (*KINDS_WITH_METADATA, kinds.VOLUMES)),
            *(_rule(each, "get list") for each in kinds.CLASSES),
            *(
                _rule(each, "list")
                for each in (*kinds.SCANNED, kinds.NODES)
                if each not in KINDS_WITH_METADATA
            ),
            _rule(kinds.CLUSTER_ROLES, "bind", [*config.cluster_roles, OWNER_ROLE, CREATOR_ROLE]),
            _rule(kinds.MUTATING_WEBHOOKS, "get update", [WEBHOOK_CONFIGURATION]),
            _rule(kinds.VALIDATING_WEBHOOKS, "get update", [WEBHOOK_CONFIGURATION]),
        ],
        "watcher": [
            *followed,
            *(_rule(each, "list watch") for each in watched),
            # What a ResourceClaim is charged depends on its class, and on the pod that it was made for.
            _rule(kinds.DEVICE_CLASSES, "list"),
            _rule(kinds.PODS, "get"),
            *map(_counting_rule, config.counted_kinds),
        ],
        "webhook": [
            *followed,
            _rule(kinds.ACCESS_REVIEWS, "create"),
            *(_rule(each, _READ) for each in kinds.CLASSES),
            *(_rule(each, "get") for each in (kinds.VOLUMES, kinds.NODES, *CHECKED_FOR_REPEATS)),
            _rule(kinds.DEVICE_CLASSES, "list"),
            *(_rule(each, "list watch") for each in (kinds.ROLE_BINDINGS, kinds.CLUSTER_ROLE_BINDINGS)),
        ],
        "gateway": [
            *followed,
            *(_rule(each, _READ) for each in kinds.CLASSES),
            # The roles tell it which rights to wait for in an owner's new namespace.
            _rule(kinds.CLUSTER_ROLES, "get", [*config.cluster_roles, OWNER_ROLE]),
        ],
    }


def _counting_rule(kind: str) -> Object:
    plural, _, group = kind.partition(".")
    return {"apiGroups": [group], "resources": [plural], "verbs": ["list", "watch"]}


def _upkeep_rules() -> dict[str, list[Object]]:
    """What the processes need cluster-wide for Allotment's own sake."""
    # To know who asks for the metrics.
    reviews = [_rule(each, "create") for each in (kinds.TOKEN_REVIEWS, kinds.ACCESS_REVIEWS)]
    return {
        "worker": [
            *reviews,
            _rule(kinds.EVENTS, "create"),
            # For `allotment doctor`.
            _rule(kinds.DEFINITIONS, "get", [kinds.TENANTS.qualified]),
        ],
        "watcher": [
            *reviews,
            *(_rule(each, "list watch", [WEBHOOK_CONFIGURATION]) for each in kinds.WEBHOOK_CONFIGURATIONS),
            *(_rule(each, "list watch") for each in _ALWAYS_COUNTABLE),
        ],
        "webhook": [
            *reviews,
            *(_rule(each, _READ, [WEBHOOK_CONFIGURATION]) for each in kinds.WEBHOOK_CONFIGURATIONS),
        ],
    }


_OWN_NAMESPACE_RULES = {
    "worker": [
        _rule(kinds.SECRETS, "get", [CERTIFICATE_SECRET]),
        _rule(kinds.CONFIG_MAPS, "create"),
        _rule(kinds.CONFIG_MAPS, "get update", [DATABASE_MARKER]),
    ],
    "watcher": [_rule(kinds.LEASES, "create"), _rule(kinds.LEASES, "get update", [WATCHER_LEASE])],
    "webhook": [_rule(kinds.SECRETS, "get", [CERTIFICATE_SECRET])],
}
_CERTIFICATE_RULES = [_rule(kinds.SECRETS, "create"), _rule(kinds.SECRETS, "update", [CERTIFICATE_SECRET])]


def _held_by(
    account: str, name: str, rules: list[Object], namespace: str = ""
) -> list[tuple[Resource, Object]]:
    role, bound = (kinds.ROLES, kinds.ROLE_BINDINGS) if namespace else kinds.TENANT_ACCESS
    metadata = {"metadata": {"name": name} | ({"namespace": namespace} if namespace else {})}
    grant = binding(name, [("User", account)])
    grant["roleRef"]["kind"] = role.kind
    return [(role, metadata | {"rules": rules}), (bound, metadata | grant)]


def rbac_objects(config: Config) -> list[tuple[Resource, Object]]:
    for_owners = {CREATOR_ROLE: "create", OWNER_ROLE: "get update patch delete"}
    objects: list[tuple[Resource, Object]] = [
        (kinds.CLUSTER_ROLES, {"metadata": {"name": name}, "rules": [_rule(kinds.NAMESPACES, verbs)]})
        for name, verbs in for_owners.items()
    ]
    for process, rules in _cluster_rules(config).items():
        account, name = config.service_account(process), f"allotment:{process}"
        metadata = {"name": f"allotment-{process}", "namespace": config.namespace}
        objects.append((kinds.SERVICE_ACCOUNTS, {"metadata": metadata}))
        objects += _held_by(account, name, rules + _upkeep_rules().get(process, []))
        if process in _OWN_NAMESPACE_RULES:
            objects += _held_by(account, name, _OWN_NAMESPACE_RULES[process], config.namespace)
    return [
        *objects,
        (kinds.CLUSTER_ROLES, switch_role()),
        *_metrics_reader(config),
        *_optional_roles(config),
    ]


def _metrics_reader(config: Config) -> list[tuple[Resource, Object]]:
    """No process runs under this account. Its token is for Prometheus."""
    metadata = {"name": "allotment-metrics", "namespace": config.namespace}
    rule = {"nonResourceURLs": [METRICS_PATH], "verbs": ["get"]}
    return [
        (kinds.SERVICE_ACCOUNTS, {"metadata": metadata}),
        *_held_by(config.service_account("metrics"), METRICS_ROLE, [rule]),
    ]


def _optional_roles(config: Config) -> list[tuple[Resource, Object]]:
    worker, watcher = config.service_account("worker"), config.service_account("watcher")
    objects = []
    if not config.external_certificate:
        objects += _held_by(worker, "allotment:worker:certificate", _CERTIFICATE_RULES, config.namespace)
    if config.custom_rules:
        # Nothing can narrow this right, and it reaches the policy that confines the worker.
        rules = [_rule(each, "create update delete") for each in kinds.TENANT_POLICIES]
        objects += _held_by(worker, "allotment:worker:custom-rules", rules)
    if config.count_any_kind:
        # The same right as Kubernetes' own quota controller has.
        objects += _held_by(watcher, "allotment:watcher:counting", [_counting_rule("*.*")])
    return objects


def workers_rules(config: Config) -> list[Object]:
    """All that the worker may do, anywhere, apart from keeping custom rules."""
    cluster_wide = _cluster_rules(config)["worker"] + _upkeep_rules()["worker"]
    return cluster_wide + _OWN_NAMESPACE_RULES["worker"] + _CERTIFICATE_RULES
