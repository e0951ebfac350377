"""A namespace's copies and objects as they are written, and the RoleBindings that let the copier do so."""

import hashlib

import msgspec

from enforcement.policy.tenant import Principal, Tenant
from tenants.cluster.resources import CONFIG_MAPS, ROLES, SECRETS
from tenants.config import Config, config
from tenants.labels import COPIED, COPIED_FROM, COPIED_TO, Object, annotations_of, environment_of, name_of
from tenants.manifests.copies import all_copies, entries_for
from tenants.spec.copies import Copy, Entry

COPYABLE = {each.kind: each for each in (SECRETS, CONFIG_MAPS)}
SECRETS_ROLE, OBJECTS_ROLE = "allotment:copier:secrets", "allotment:copier:objects"
# The task that syncs copies keeps these bindings itself, because it needs them until it has pruned.
COPIER_BINDING = "allotment.copier."
# Whoever reads one of these can act as the account or the node that it is for.
TOKEN_TYPES = ("kubernetes.io/service-account-token", "bootstrap.kubernetes.io/token")


def source_role(kind: str) -> str:
    return f"allotment:source:{COPYABLE[kind].plural}"


COPIER_ROLES = (SECRETS_ROLE, OBJECTS_ROLE, *map(source_role, COPYABLE))


def source_readers(settings: Config) -> list[Principal]:
    return [("User", settings.service_account(each)) for each in ("copier", "watcher")]


def source_roles(tenant: Tenant, namespace: str) -> dict[str, str]:
    """The roles that let Allotment read the sources in one of the tenant's namespaces, by binding name."""
    kinds = {each.kind for _, each in all_copies(tenant.spec) if each.source == namespace}
    return {f"allotment.source.{COPYABLE[kind].plural}": source_role(kind) for kind in sorted(kinds)}


def entries_in(tenant: Tenant, namespace: Object) -> list[Entry]:
    return entries_for(tenant.spec, tenant.name, name_of(namespace), environment_of(namespace))


def for_other_environments(tenant: Tenant, entries: list[Entry]) -> set[tuple[tuple[str, str, str], str]]:
    """The identity and source of each environment's copy that is not among `entries`."""
    listed = {(one.identity, one.source) for each in tenant.spec.environments.values() for one in each.copies}
    return listed - {(each.identity, each.source) for each in entries if isinstance(each, Copy)}


def copier_roles(tenant: Tenant, entries: list[Entry]) -> dict[str, str]:
    """The roles that the copier needs to write these entries, by binding name."""
    roles = {}
    for entry in entries:
        role = SECRETS_ROLE if entry.identity[:2] == ("", SECRETS.kind) else OBJECTS_ROLE
        roles[COPIER_BINDING + role.rpartition(":")[2]] = role
    # RBAC lets nobody grant a right that they lack. So a Role or a RoleBinding can grant what owners have.
    if any(each.identity[0] == ROLES.group for each in entries):
        of_owners = {role for owner in tenant.spec.owners for role in owner.cluster_roles}
        bindable = sorted(of_owners.intersection(config().cluster_roles))
        roles |= {f"{COPIER_BINDING}role.{role}": role for role in bindable}
    return roles


def digest(value: object) -> str:
    """Only for parts of a spec, and never for a source's data."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:24]


def goal_of(tenant: Tenant, namespace: Object, entries: list[Entry]) -> str:
    """Changes with the namespace's entries, and not with the rest of the spec."""
    written = [each.as_written() for each in entries]
    return digest([namespace["metadata"]["uid"], tenant.name, written, copier_roles(tenant, entries)])


def marks_for(tenant: str, namespace: str, name: str) -> Object:
    marks = {"labels": {COPIED: tenant}, "annotations": {COPIED_TO: f"{namespace}/{name}"}}
    return {"name": name, "namespace": namespace, **marks}


def is_ours(obj: Object) -> bool:
    """The mark names its own place, so someone's duplicate of a copy is theirs, although it has the mark."""
    return annotations_of(obj).get(COPIED_TO) == f"{obj['metadata']['namespace']}/{name_of(obj)}"


def content_of(obj: Object) -> Object:
    """What is copied. The source's metadata is not: it may repeat the data, or tell a tool to prune it."""
    return {key: obj[key] for key in ("type", "data", "binaryData") if obj.get(key)}


def desired_copy(tenant: str, namespace: str, copy: Copy, source: Object) -> Object:
    metadata = marks_for(tenant, namespace, copy.name)
    metadata["annotations"][COPIED_FROM] = copy.source
    return {"metadata": metadata, **content_of(source)}


def desired_object(tenant: str, namespace: str, written: Object) -> Object:
    own = written["metadata"]
    marks = marks_for(tenant, namespace, own["name"])
    parts = {part: own.get(part, {}) | marks[part] for part in ("labels", "annotations")}
    return written | {"metadata": marks | parts}
