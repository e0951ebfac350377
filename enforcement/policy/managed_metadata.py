"""Maintains Allotment's labels and annotations on objects that others own.

An annotation lists the managed keys, so that a key which leaves the spec can be told from another tool's.
"""

import json
from collections.abc import Collection, Iterator, Mapping

from tenants.labels import MANAGED_KEYS, Object, annotations_of
from tenants.spec.common import Metadata
from tenants.spec.errors import echo

PARTS = ("labels", "annotations")

Wanted = Mapping[str, Mapping[str, str]]
"""Labels and annotations, under those two names."""
MetadataPatch = dict[str, dict[str, str | None]]

NONE: Wanted = {"labels": {}, "annotations": {}}


def wanted_from(metadata: Metadata) -> Wanted:
    return {"labels": metadata.labels, "annotations": metadata.annotations}


def part_of(obj: Object | None, part: str) -> dict[str, str]:
    return (obj["metadata"].get(part) if obj else None) or {}


def managed_keys(obj: Object, part: str) -> list[str]:
    try:
        return [str(key) for key in json.loads(annotations_of(obj)[MANAGED_KEYS])[part]]
    except (KeyError, TypeError, ValueError, RecursionError):
        return []


def metadata_patch(
    obj: Object, wanted: Wanted, *, overwrite: bool = False, claim: Collection[str] = ()
) -> MetadataPatch:
    """A merge patch for the object's metadata. Empty when there is nothing to change.

    Someone else's value stays unless `overwrite` is set: changing a pod's label can orphan it.
    Someone else's equal value stays theirs, unless its key is in `claim`.
    """
    targets: MetadataPatch = {}
    for part in PARTS:
        present, ours = part_of(obj, part), managed_keys(obj, part)
        targets[part] = dict.fromkeys(ours)
        for key, value in wanted[part].items():
            if key in ours or key not in present or (key in claim if present[key] == value else overwrite):
                targets[part][key] = value
    keys = {part: sorted(key for key, value in targets[part].items() if value is not None) for part in PARTS}
    targets["annotations"][MANAGED_KEYS] = json.dumps(keys) if any(keys.values()) else None
    differing = {
        part: {key: value for key, value in target.items() if part_of(obj, part).get(key) != value}
        for part, target in targets.items()
    }
    return {part: changes for part, changes in differing.items() if changes}


def merge_into(obj: Object, patch: MetadataPatch) -> None:
    for part, changes in patch.items():
        merged = {**part_of(obj, part), **changes}
        obj["metadata"][part] = {key: value for key, value in merged.items() if value is not None}


def fill_metadata(obj: Object, wanted: Wanted) -> None:
    """At admission, adds what is missing. Only the worker removes keys, since a caller can forge the list."""
    kept = {
        part: {key: part_of(obj, part)[key] for key in managed_keys(obj, part) if key in part_of(obj, part)}
        for part in PARTS
    }
    merge_into(obj, metadata_patch(obj, {part: dict(wanted[part]) | kept[part] for part in PARTS}))


def conflicts(obj: Object, wanted: Wanted) -> Iterator[tuple[str, str]]:
    """A key and a message for each of our keys that holds someone else's value."""
    for part in PARTS:
        present = part_of(obj, part)
        for key, value in wanted[part].items():
            if present.get(key, value) != value:
                yield (
                    f"{part}/{key}={present[key]}",
                    f"the {part[:-1]} {key} must be {echo(value)}, not {echo(present[key])}",
                )
