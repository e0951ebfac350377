"""Saves the values that a tenant's keys overwrite on a namespace, and restores them when the keys go.

Only for namespaces: on any other object, the tenant's people could forge the annotation that holds them.
"""

import json
from collections.abc import Collection

from enforcement.policy.managed_metadata import (
    PARTS,
    MetadataPatch,
    Wanted,
    managed_keys,
    metadata_patch,
    part_of,
)
from tenants.labels import CAPSULE_TENANT, GROUP, OVERWRITTEN, Object, annotations_of


def _saved(namespace: Object, part: str) -> dict[str, str]:
    try:
        values = json.loads(annotations_of(namespace)[OVERWRITTEN])[part].items()
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        return {}
    return {key: value for key, value in values if isinstance(value, str) and _is_restorable(key)}


def _is_restorable(key: str) -> bool:
    """Allotment's keys and Capsule's label decide a namespace's tenant and checks, so are never restored."""
    return key != CAPSULE_TENANT and not key.startswith(f"{GROUP}/")


def own_values(namespace: Object, part: str) -> dict[str, str]:
    """The namespace's labels or annotations as they would be outside any tenant."""
    ours = managed_keys(namespace, part)
    present = part_of(namespace, part).items()
    untouched = {key: value for key, value in present if key not in ours and _is_restorable(key)}
    return untouched | _saved(namespace, part)


def namespace_metadata_patch(
    namespace: Object, wanted: Wanted, *, overwrite: bool = False, claim: Collection[str] = ()
) -> MetadataPatch:
    """As `metadata_patch`, and saves or restores the overwritten values in the same write."""
    before = {part: _saved(namespace, part) for part in PARTS}
    claim = [*claim, *before["labels"], *before["annotations"]]
    patch, after = metadata_patch(namespace, wanted, overwrite=overwrite, claim=claim), {}
    for part in PARTS:
        changes = patch.setdefault(part, {})
        hidden = {
            key: value
            for key, value in own_values(namespace, part).items()
            if key in (changes | before[part])
        }
        changes |= {key: value for key, value in hidden.items() if key not in wanted[part]}
        if staying := {key: value for key, value in hidden.items() if key in wanted[part]}:
            after[part] = staying
    text = json.dumps(after, sort_keys=True, ensure_ascii=False) if after else None
    if text != annotations_of(namespace).get(OVERWRITTEN):
        patch["annotations"][OVERWRITTEN] = text
    return {part: changes for part, changes in patch.items() if changes}
