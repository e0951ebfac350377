"""Compares the CapsuleConfiguration with Allotment's settings, which the migration cannot change."""

from collections.abc import Sequence

from tenants.capsule.findings import Findings
from tenants.config import Config
from tenants.labels import CAPSULE_GROUP, Object, annotations_of, name_of

_GRANTS = {
    "administrators": "whoever may update all namespaces is an operator, and manages any tenant's",
    "allowServiceAccountPromotion": "list each service account under its tenant's spec.owners",
    "ignoreUserWithGroups": "only operators are exempt from the rules on namespaces",
}
_COLLISIONS = ("allowIngressHostnameCollision", "allowTenantIngressHostnamesCollision")
_KNOWN = (
    *_GRANTS,
    *_COLLISIONS,
    *("forceTenantPrefix", "protectedNamespaceRegex", "nodeMetadata", "users", "userGroups", "userNames"),
    # How Capsule itself runs.
    *("admission", "cacheInvalidation", "enableTLSReconciler", "events", "impersonation", "overrides"),
    *("rbac", "serviceAccountClient"),
)


def in_use(configurations: Sequence[Object], findings: Findings) -> Object | None:
    """The configuration that Capsule uses. A flag of its controller names it, and defaults to `default`."""
    by_name = {name_of(each): each for each in configurations}
    if len(by_name) > 1 and "default" not in by_name:
        findings.lose("CapsuleConfiguration", f"delete all but the one in use: {', '.join(by_name)}")
        return None
    return by_name.get("default") or next(iter(configurations), None)


def _user_groups(spec: Object) -> list[str]:
    listed = (each["name"] for each in spec.get("users") or () if each["kind"] == "Group")
    return sorted({*(spec.get("userGroups") or ()), *listed})


def check_configuration(configuration: Object, settings: Config, findings: Findings) -> None:
    place, spec = f"CapsuleConfiguration {name_of(configuration)}: ", configuration.get("spec") or {}
    if (regex := spec.get("protectedNamespaceRegex")) and regex != settings.protected_namespace_regex:
        findings.lose(
            f"{place}spec.protectedNamespaceRegex",
            f"set ALLOTMENT_PROTECTED_NAMESPACE_REGEX to {regex}, for Allotment and for this command",
        )
    denies_node_metadata = any(
        any(each.values()) for each in (spec.get("nodeMetadata") or {}).values() if each
    )
    if denies_node_metadata or any(
        key.startswith(f"{CAPSULE_GROUP}/forbidden-node-") for key in annotations_of(configuration)
    ):
        findings.lose(f"{place}spec.nodeMetadata", "Allotment does not check edits of nodes; use RBAC")
    for key in _COLLISIONS:
        if spec.get(key) is False:
            findings.lose(f"{place}spec.{key}", "set each tenant's ingressOptions.hostnameCollisionScope")
    if (groups := _user_groups(spec)) and not settings.tenant_user_groups:
        findings.warn(
            f"{place}spec.userGroups",
            "only owners and operators can create namespaces. To leave alone everyone outside these groups, "
            f"as Capsule does, set ALLOTMENT_TENANT_USER_GROUPS={','.join(groups)}",
        )
    for key, value in spec.items():
        if key not in _KNOWN and value not in (None, "", [], {}):
            findings.lose(f"{place}spec.{key}", "Unknown field; it may restrict, so check it yourself")
    for key, instead in _GRANTS.items():
        if spec.get(key):
            findings.warn(f"{place}spec.{key}", f"left out: {instead}")
