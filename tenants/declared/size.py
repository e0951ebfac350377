"""How large a spec may be. etcd takes 1.5 MiB, which must also hold the status and managedFields."""

import msgspec

from tenants.spec.errors import FieldError, InvalidError
from tenants.spec.merging import Spec

MOST_BYTES = 800 * 1024
# Members and caps get less, so that owners cannot use up the room that an admin's edit needs.
MOST_OWNERS_BYTES = 500 * 1024
# More subjects than can fit. Checked first, so that expanding teams cannot exhaust memory.
MOST_SUBJECTS = 30_000


def _sizes(spec: Spec) -> tuple[int, int]:
    owners_part = spec.get("members"), (spec.get("namespaceOptions") or {}).get("caps")
    return len(msgspec.json.encode(owners_part)), len(msgspec.json.encode(spec | {"cordoned": None}))


def check_size(before: Spec, after: Spec) -> None:
    """A spec that is too large already can still shrink, and be cordoned."""
    parts = (("its members and caps take", MOST_OWNERS_BYTES), ("it takes", MOST_BYTES))
    for (what, most), old, new in zip(parts, _sizes(before), _sizes(after), strict=True):
        if new > max(most, old):
            cause = f"{what} {new // 1024} KiB as JSON, and the limit is {most // 1024} KiB"
            raise InvalidError([FieldError("spec", f"{cause}. Name a group in place of many people")])
