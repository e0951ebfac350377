"""Finds the nulls that a client-side `kubectl apply` lost on the way.

It sends a merge patch, in which a null removes a field. Where that null was to clear a value of the plan or
of the tenant, the value would silently stay. The annotation that kubectl writes still has the null.
"""

import json
from collections.abc import Iterator
from typing import Any

from tenants.labels import REVISION, Object, annotations_of
from tenants.spec.base import Path
from tenants.spec.errors import FieldError

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_NEVER_IN_A_PLAN = (("owners",), ("members",), ("cordoned",), ("namespaceOptions", "caps"))
_REMEDY = (
    "Forbidden: client-side apply has dropped this null, so it would clear nothing; "
    "use kubectl apply --server-side, or Argo CD's sync option ServerSideApply=true"
)


def _missing_nulls(written: Any, stored: Any, path: Path = ()) -> Iterator[Path]:
    if isinstance(written, dict) and isinstance(stored, dict):
        for key, value in written.items():
            if value is None and key not in stored:
                yield (*path, key)
            yield from _missing_nulls(value, stored.get(key, {}), (*path, key))
    elif isinstance(written, list) and isinstance(stored, list):
        for index, (value, kept) in enumerate(zip(written, stored, strict=False)):
            yield from _missing_nulls(value, kept, (*path, index))


def _clears_something(path: Path, spec: Object) -> bool:
    if path[0] == "environments" and path[2:3] == ("rules",) and path[3:]:
        return True
    is_in_a_list = any(isinstance(step, int) for step in path) and "hard" not in path
    is_own = any(path[: len(each)] == each for each in _NEVER_IN_A_PLAN)
    return bool(spec.get("plan")) and not (is_own or is_in_a_list)


def lost_nulls(obj: Object, old: Object | None) -> Iterator[FieldError]:
    applied, spec = annotations_of(obj).get(_LAST_APPLIED), obj.get("spec") or {}
    is_stale = REVISION in annotations_of(obj) or (old and applied == annotations_of(old).get(_LAST_APPLIED))
    if not applied or is_stale:
        return
    try:
        written = json.loads(applied)["spec"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return
    for path in _missing_nulls(written, spec):
        if _clears_something(path, spec):
            steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
            yield FieldError(f"spec{''.join(steps)}", _REMEDY)
