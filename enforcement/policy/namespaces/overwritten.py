"""A namespace remembers its own values of the keys that a tenant has set, and gets them back afterwards.

Only namespaces do: on any other object the tenant's people could write this annotation themselves.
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


def _remembered(namespace: Object, part: str) -> dict[str, str]:
    try:
        values = json.loads(annotations_of(namespace)[OVERWRITTEN])[part].items()
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        return {}
    return {key: value for key, value in values if isinstance(value, str) and _can_be_its_own(key)}


def _can_be_its_own(key: str) -> bool:
    """The others say which tenant it is in, and what is checked there."""
    return key != CAPSULE_TENANT and not key.startswith(f"{GROUP}/")


def own_values(namespace: Object, part: str) -> dict[str, str]:
    """Its labels or annotations as they would be in no tenant."""
    ours = managed_keys(namespace, part)
    present = part_of(namespace, part).items()
    untouched = {key: value for key, value in present if key not in ours and _can_be_its_own(key)}
    return untouched | _remembered(namespace, part)


def namespace_metadata_patch(
    namespace: Object, wanted: Wanted, *, overwrite: bool = False, claim: Collection[str] = ()
) -> MetadataPatch:
    """As `restamp`. The value and the memory of it change in one write."""
    before = {part: _remembered(namespace, part) for part in PARTS}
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
