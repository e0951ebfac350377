"""Brings one copy or one object up to date."""

from enforcement.policy.managed_metadata import PARTS
from tenants.cluster.client import APPLY_PATCH
from tenants.cluster.resources import CONFIG_MAPS, ROLE_BINDINGS, Resource
from tenants.config import config
from tenants.labels import (
    COPIED,
    COPIED_FROM,
    Object,
    annotations_of,
    is_terminating,
    labels_of,
    name_of,
)
from tenants.spec.copies import Copy
from worker.desired.copies import COPYABLE, content_of, desired_copy, is_ours
from worker.provision.copies.copier import EntryError, copier
from worker.provision.copies.sources import read_source

_FIELD_MANAGER = "allotment-copier"


class TakenError(EntryError):
    def __init__(self) -> None:
        super().__init__("someone's own object has this name, so it is left alone")


def delete(resource: Resource, obj: Object) -> None:
    metadata = obj["metadata"]
    if not is_terminating(obj):
        copier().delete(resource, name_of(obj), metadata["namespace"], uid=metadata["uid"])


def _read_own(resource: Resource, name: str, namespace: str) -> Object | None:
    present = copier().get(resource, name, namespace)
    if present and not is_ours(present):
        raise TakenError
    return present


def sync_copy(tenant: str, namespace: str, copy: Copy) -> None:
    resource = COPYABLE[copy.kind]
    # Read the copy before its source, so that a stalled task cannot put older data over newer.
    present = _read_own(resource, copy.name, namespace)
    if present and labels_of(present).get(COPIED, tenant) != tenant and not may_stay(present, copy):
        delete(resource, present)
        present = None
    wanted = desired_copy(tenant, namespace, copy, read_source(tenant, copy))
    if present is None:
        copier().create(resource, wanted)
        return
    marks = {part: (present["metadata"].get(part) or {}) | wanted["metadata"][part] for part in PARTS}
    updated = wanted | {"metadata": present["metadata"] | marks}
    if present.get("type") != wanted.get("type") or present.get("immutable"):  # neither can be changed
        delete(resource, present)
        copier().create(resource, wanted)
    elif content_of(present) != content_of(wanted) or updated["metadata"] != present["metadata"]:
        copier().replace(resource, updated)


def may_stay(present: Object, copy: Copy) -> bool:
    """Whether a copy that was made for another tenant is one that this tenant gets too."""
    return (
        annotations_of(present).get(COPIED_FROM) == copy.source and copy.source in config().source_namespaces
    )


def _apply(resource: Resource, obj: Object, *, dry_run: bool = False) -> Object:
    path = resource.path(obj["metadata"]["namespace"], name_of(obj))
    options = {"fieldManager": _FIELD_MANAGER, "force": "true", "fieldValidation": "Strict"}
    return copier().request("PATCH", path, obj, APPLY_PATCH, dryRun="All" if dry_run else "", **options)


def _without_bookkeeping(obj: Object) -> Object:
    return obj | {"metadata": obj["metadata"] | {"managedFields": None}}


def _must_be_replaced(resource: Resource, present: Object, wanted: Object) -> bool:
    """Only where deleting the object loses nothing. A change to any other immutable field is reported."""
    if resource == ROLE_BINDINGS:
        role = wanted.get("roleRef")
        return isinstance(role, dict) and any(
            present["roleRef"][key] != role.get(key) for key in ("kind", "name")
        )
    if resource != CONFIG_MAPS:
        return False
    is_frozen = present.get("immutable") and (
        content_of(present) != content_of(wanted) or not wanted.get("immutable")
    )
    return bool(is_frozen) or COPIED_FROM in annotations_of(present)


def sync_object(resource: Resource, wanted: Object, verified: str) -> str:
    """Returns the object's version. `verified` is a version at which it is known to have been as wanted."""
    present = _read_own(resource, name_of(wanted), wanted["metadata"]["namespace"])
    if present and _must_be_replaced(resource, present, wanted):
        delete(resource, present)
    elif present:
        version: str = present["metadata"]["resourceVersion"]
        if version == verified:
            return version
        wanted = wanted | {"metadata": wanted["metadata"] | {"resourceVersion": version}}
        # Only the API server knows its defaults, and which fields are other controllers'.
        outcome = _apply(resource, wanted, dry_run=True)
        if _without_bookkeeping(outcome) == _without_bookkeeping(present):
            return version
    # If someone has just created their own, the copier's admission policy refuses this.
    return str(_apply(resource, wanted)["metadata"]["resourceVersion"])
