"""The writes that turn what is there into what is wanted. None, when the two agree."""

from typing import Literal, NamedTuple

from tenants.cluster.resources import CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS, Resource
from tenants.labels import Object, is_managed, labels_of
from worker.desired.objects import Inventory

BINDINGS = (ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS)


class Change(NamedTuple):
    verb: Literal["create", "replace", "delete"]
    resource: Resource
    obj: Object
    """For a replace or a delete it has the UID and version that were read, so a stale write fails."""


def _update(resource: Resource, wanted: Object, present: Object) -> list[Change]:
    if wanted.get("roleRef") != present.get("roleRef"):  # it cannot be changed in place
        return [Change("delete", resource, present), Change("create", resource, wanted)]
    body = {key: value for key, value in wanted.items() if key != "metadata"}
    labels = labels_of(present) | labels_of(wanted)
    if labels == labels_of(present) and all(
        (present.get(key) or None) == (body[key] or None) for key in body
    ):
        return []
    return [
        Change("replace", resource, present | body | {"metadata": present["metadata"] | {"labels": labels}})
    ]


def revocations(wanted: Inventory, present: Inventory) -> list[Change]:
    """Takes subjects out of bindings, and adds none.

    A binding is emptied and never deleted: then a late task's write fails on its version, where a late
    create would succeed and give the access back.
    """
    found = []
    for key, obj in present.items():
        if key[0] in BINDINGS and (key in wanted or is_managed(obj)):
            subjects = obj.get("subjects") or []
            allowed = {frozenset(each.items()) for each in wanted.get(key, {}).get("subjects", ())}
            kept = [each for each in subjects if frozenset(each.items()) in allowed]
            if kept != subjects:
                found.append(Change("replace", key[0], obj | {"subjects": kept}))
    return found


def changes(wanted: Inventory, present: Inventory) -> list[Change]:
    """Everything but emptying the bindings that are no longer wanted."""
    found = []
    for key, obj in wanted.items():
        found += _update(key[0], obj, present[key]) if key in present else [Change("create", key[0], obj)]
    for key, obj in present.items():
        if key not in wanted and key[0] not in BINDINGS and is_managed(obj):
            found.append(Change("delete", key[0], obj))
    return found
