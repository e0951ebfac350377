"""The RBAC rights of Allotment's processes, and the roles that they grant to owners."""

from enforcement.admission.cache import CHECKED_FOR_REPEATS
from enforcement.policy.hosts.addresses import WITH_HOSTNAMES
from tenants.cluster import resources as kinds
from tenants.cluster.countable import ALWAYS_COUNTABLE
from tenants.cluster.resources import Resource
from tenants.config import Config
from tenants.labels import (
    CERTIFICATE_SECRET,
    DATABASE_MARKER,
    LEDGER_LEASE,
    METRICS_PATH,
    METRICS_ROLE,
    SCHEDULER,
    WATCHER_LEASE,
    WEBHOOK_CONFIGURATION,
    Object,
)
from tenants.spec.people import OWNER_ROLE
from worker.desired.access import CREATOR_ROLE, OWNERSHIP
from worker.desired.copies import COPIER_ROLES
from worker.desired.metadata import KINDS_WITH_METADATA
from worker.desired.objects import binding, rbac_rule
from worker.install.break_glass import switch_role
from worker.install.copier import COPIER, object_kinds

PROCESSES = ("worker", "watcher", "webhook", "gateway")

_ROUTING = [
    Resource(f"{group}/*", plural, "")
    for plural, _, group in (each.partition(".") for each in WITH_HOSTNAMES)
]
_READ = "get list watch"
_MANAGE = "get list create update delete"


def _cluster_rules(config: Config) -> dict[str, list[Object]]:
    # To authenticate and authorize requests for the metrics.
    reviews = [rbac_rule(each, "create") for each in (kinds.TOKEN_REVIEWS, kinds.ACCESS_REVIEWS)]
    managed = (*kinds.MANAGED_KINDS, *kinds.TENANT_ACCESS)
    watched = (*managed, *kinds.TENANT_POLICIES, kinds.VOLUMES, *_ROUTING)
    common = [rbac_rule(kinds.TENANTS, _READ), rbac_rule(kinds.NAMESPACES, _READ)]
    return {
        "worker": [
            *common,
            rbac_rule(kinds.TENANTS, "create update delete"),
            rbac_rule(kinds.TENANTS, "update", subresource="status"),
            # Needed only to grant it to owners: RBAC lets nobody grant a right that they lack.
            rbac_rule(kinds.TENANTS, "create", subresource=OWNERSHIP.partition("/")[2]),
            # No `update`: that would make the worker an operator, whose namespaces go unchecked.
            rbac_rule(kinds.NAMESPACES, "create patch delete"),
            *(rbac_rule(each, _MANAGE) for each in managed),
            rbac_rule(kinds.RESOURCE_QUOTAS, "patch"),
            *(rbac_rule(each, "get list") for each in kinds.TENANT_POLICIES),
            *(rbac_rule(each, "get list patch") for each in (*KINDS_WITH_METADATA, kinds.VOLUMES)),
            *(rbac_rule(each, "get list") for each in kinds.CLASSES),
            *(
                rbac_rule(each, "list")
                for each in (*kinds.SCANNED, kinds.NODES)
                if each not in KINDS_WITH_METADATA
            ),
            # For sleep.
            *(rbac_rule(each, "delete") for each in (kinds.PODS, kinds.JOBS)),
            # To retry refused workloads. A write to the status can set an annotation, but never the spec.
            *(rbac_rule(each, "patch", subresource="status") for each in kinds.POD_OWNERS),
            rbac_rule(kinds.CLUSTER_ROLES, "bind", [*config.cluster_roles, OWNER_ROLE, CREATOR_ROLE]),
            rbac_rule(kinds.CLUSTER_ROLES, "bind", COPIER_ROLES),
            rbac_rule(kinds.SERVICE_ACCOUNTS, "get patch", ["default"]),
            rbac_rule(kinds.MUTATING_WEBHOOKS, "get update", [WEBHOOK_CONFIGURATION]),
            rbac_rule(kinds.VALIDATING_WEBHOOKS, "get update", [WEBHOOK_CONFIGURATION]),
            *reviews,
            rbac_rule(kinds.EVENTS, "create"),
            # For `allotment doctor`.
            rbac_rule(kinds.DEFINITIONS, "get", [kinds.TENANTS.qualified]),
        ],
        "watcher": [
            *common,
            *(rbac_rule(each, "list watch") for each in watched),
            # What a ResourceClaim is charged depends on its class, and on the pod that it was made for.
            rbac_rule(kinds.DEVICE_CLASSES, "list"),
            rbac_rule(kinds.PODS, "get"),
            # To find those that lack pods, and the Jobs that CronJobs make in sleeping namespaces.
            *(rbac_rule(each, "list watch") for each in kinds.POD_OWNERS),
            *map(_counting_rule, config.counted_kinds),
            # To notice the drift of copies and objects. Secrets are never among these.
            *(
                rbac_rule(each, "list watch")
                for each in (kinds.CONFIG_MAPS, kinds.SERVICE_ACCOUNTS, *object_kinds(config))
            ),
            *reviews,
            *(
                rbac_rule(each, "list watch", [WEBHOOK_CONFIGURATION])
                for each in kinds.WEBHOOK_CONFIGURATIONS
            ),
            *(rbac_rule(each, "list watch") for each in ALWAYS_COUNTABLE),
        ],
        "webhook": [
            *common,
            rbac_rule(kinds.ACCESS_REVIEWS, "create"),
            *(rbac_rule(each, _READ) for each in kinds.CLASSES),
            *(rbac_rule(each, "get") for each in (kinds.VOLUMES, kinds.NODES, *CHECKED_FOR_REPEATS)),
            rbac_rule(kinds.JOBS, "get"),
            *(rbac_rule(each, "list") for each in (kinds.DEVICE_CLASSES, kinds.RESOURCE_QUOTAS)),
            *(rbac_rule(each, "list watch") for each in (kinds.ROLE_BINDINGS, kinds.CLUSTER_ROLE_BINDINGS)),
            *reviews,
            *(rbac_rule(each, _READ, [WEBHOOK_CONFIGURATION]) for each in kinds.WEBHOOK_CONFIGURATIONS),
        ],
        "gateway": [
            *common,
            *(rbac_rule(each, _READ) for each in kinds.CLASSES),
            # The gateway reads these roles to know which rights to wait for in an owner's new namespace.
            rbac_rule(kinds.CLUSTER_ROLES, "get", [*config.cluster_roles, OWNER_ROLE]),
            *reviews,
        ],
    }


def _counting_rule(kind: str) -> Object:
    plural, _, group = kind.partition(".")
    return {"apiGroups": [group], "resources": [plural], "verbs": ["list", "watch"]}


_LEDGER_LEASE_RULE = rbac_rule(kinds.LEASES, "get patch", [LEDGER_LEASE])
_OWN_NAMESPACE_RULES = {
    "worker": [
        rbac_rule(kinds.SECRETS, "get", [CERTIFICATE_SECRET]),
        rbac_rule(kinds.CONFIG_MAPS, "create"),
        rbac_rule(kinds.CONFIG_MAPS, "get update", [DATABASE_MARKER]),
        rbac_rule(kinds.SERVICE_ACCOUNTS, "impersonate", [COPIER]),
    ],
    "watcher": [
        rbac_rule(kinds.LEASES, "create"),
        rbac_rule(kinds.LEASES, "get update", [WATCHER_LEASE]),
        _LEDGER_LEASE_RULE,
    ],
    "webhook": [rbac_rule(kinds.SECRETS, "get", [CERTIFICATE_SECRET]), _LEDGER_LEASE_RULE],
}
_CERTIFICATE_RULES = [
    rbac_rule(kinds.SECRETS, "create"),
    rbac_rule(kinds.SECRETS, "update", [CERTIFICATE_SECRET]),
]
_SCHEDULER_RULES = {
    "worker": [rbac_rule(kinds.DEPLOYMENTS, "get update", [SCHEDULER])],
    "watcher": [rbac_rule(each, "list watch", [SCHEDULER]) for each in (kinds.DEPLOYMENTS, kinds.LEASES)],
    "scheduler": [rbac_rule(kinds.LEASES, "create"), rbac_rule(kinds.LEASES, "get update", [SCHEDULER])],
}


def _role_and_binding(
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
        (kinds.CLUSTER_ROLES, {"metadata": {"name": name}, "rules": [rbac_rule(kinds.NAMESPACES, verbs)]})
        for name, verbs in for_owners.items()
    ]
    for process, rules in _cluster_rules(config).items():
        account, name = config.service_account(process), f"allotment:{process}"
        metadata = {"name": f"allotment-{process}", "namespace": config.namespace}
        objects.append((kinds.SERVICE_ACCOUNTS, {"metadata": metadata}))
        objects += _role_and_binding(account, name, rules)
        if process in _OWN_NAMESPACE_RULES:
            objects += _role_and_binding(account, name, _OWN_NAMESPACE_RULES[process], config.namespace)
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
        *_role_and_binding(config.service_account("metrics"), METRICS_ROLE, [rule]),
    ]


def _optional_roles(config: Config) -> list[tuple[Resource, Object]]:
    worker, watcher = config.service_account("worker"), config.service_account("watcher")
    objects = []
    if not config.external_certificate:
        objects += _role_and_binding(
            worker, "allotment:worker:certificate", _CERTIFICATE_RULES, config.namespace
        )
    if config.custom_rules:
        # No policy can confine this right, and it lets the worker edit the policy that confines it.
        rules = [rbac_rule(each, "create update delete") for each in kinds.TENANT_POLICIES]
        objects += _role_and_binding(worker, "allotment:worker:custom-rules", rules)
    if config.count_any_kind:
        # The same right as Kubernetes' own quota controller has.
        objects += _role_and_binding(watcher, "allotment:watcher:counting", [_counting_rule("*.*")])
    return objects + (_for_the_scheduler(config) if config.scheduler else [])


def _for_the_scheduler(config: Config) -> list[tuple[Resource, Object]]:
    """It gets the same two roles as the cluster's own scheduler."""
    objects = [(kinds.SERVICE_ACCOUNTS, {"metadata": {"name": SCHEDULER, "namespace": config.namespace}})]
    for role in ("kube-scheduler", "volume-scheduler"):
        grant = binding(f"system:{role}", [("User", config.service_account("scheduler"))])
        objects.append((kinds.CLUSTER_ROLE_BINDINGS, {"metadata": {"name": f"allotment:{role}"}} | grant))
    for process, rules in _SCHEDULER_RULES.items():
        name = f"allotment:scheduler:{process}"
        objects += _role_and_binding(config.service_account(process), name, rules, config.namespace)
    return objects


def workers_rules(config: Config) -> list[Object]:
    """All the worker's rights, except the optional one to write custom rules' policies."""
    in_own_namespace = _OWN_NAMESPACE_RULES["worker"] + _CERTIFICATE_RULES + _SCHEDULER_RULES["worker"]
    return _cluster_rules(config)["worker"] + in_own_namespace
