"""Computes the writes that turn the present objects into the desired ones. There are none if they match."""

from typing import Literal, NamedTuple

from enforcement.policy.tenant import Tenant
from tenants.cluster.ownership import NO_MANAGED_FIELDS, may_clear_managed_fields
from tenants.cluster.resources import CLUSTER_ROLE_BINDINGS, RESOURCE_QUOTAS, ROLE_BINDINGS, Resource
from tenants.labels import Object, is_managed, labels_of, tenant_of
from worker.desired.copies import COPIER_BINDING
from worker.desired.objects import Inventory, managed_quotas

BINDINGS = (ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS)


class Change(NamedTuple):
    verb: Literal["create", "replace", "delete"]
    resource: Resource
    obj: Object
    """For a replace or a delete, this has the UID and version that were read, so a stale write fails."""


def metadata_reset(resource: Resource, present: Object) -> Object:
    """Each new pod waits for an update of its quotas, and tracking their fields is much of that time."""
    return NO_MANAGED_FIELDS if resource is RESOURCE_QUOTAS and may_clear_managed_fields(present) else {}


def _update(resource: Resource, wanted: Object, present: Object) -> list[Change]:
    if wanted.get("roleRef") != present.get("roleRef"):  # roleRef is immutable
        return [Change("delete", resource, present), Change("create", resource, wanted)]
    body = {key: value for key, value in wanted.items() if key != "metadata"}
    labels = labels_of(present) | labels_of(wanted)
    has_body = all((present.get(key) or None) == (body[key] or None) for key in body)
    metadata = present["metadata"] | {"labels": labels} | metadata_reset(resource, present)
    if has_body and metadata == present["metadata"]:
        return []
    return [Change("replace", resource, present | body | {"metadata": metadata})]


def revocations(wanted: Inventory, present: Inventory) -> list[Change]:
    """The writes that remove subjects from bindings. They add none.

    A binding is emptied rather than deleted. A late task's update then fails on its version, whereas a late
    create would succeed and give the access back.
    """
    found = []
    for key, obj in present.items():
        if (
            key[0] in BINDINGS
            and (key in wanted or is_managed(obj))
            and not key[1].startswith(COPIER_BINDING)
        ):
            subjects = obj.get("subjects") or []
            allowed = {frozenset(each.items()) for each in wanted.get(key, {}).get("subjects", ())}
            kept = [each for each in subjects if frozenset(each.items()) in allowed]
            if kept != subjects:
                found.append(Change("replace", key[0], obj | {"subjects": kept}))
    return found


def changes(wanted: Inventory, present: Inventory) -> list[Change]:
    """All the writes, except for bindings that are no longer desired: `revocations` empties those."""
    found = []
    for key, obj in wanted.items():
        found += _update(key[0], obj, present[key]) if key in present else [Change("create", key[0], obj)]
    for key, obj in present.items():
        if key not in wanted and key[0] not in BINDINGS and is_managed(obj):
            found.append(Change("delete", key[0], obj))
    return found


def quota_updates(tenant: Tenant, namespace: str, present: Inventory) -> list[Change]:
    """The writes to a namespace's quotas if all of them replace one of the tenant's own, and otherwise none.

    Such writes can be made from a cache that lags, because a stale one fails on its version.
    """
    quotas = {key: obj for key, obj in present.items() if key[0] is RESOURCE_QUOTAS}
    wanted = managed_quotas(tenant, namespace)
    is_own = all(tenant_of(each) == tenant.name for each in quotas.values())
    return changes(wanted, quotas) if wanted and is_own and wanted.keys() == quotas.keys() else []
