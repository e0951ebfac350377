"""A three-way merge of the document that an author saw, their edit of it, and the one stored now."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from tenants.declared.patches import ALLOW_LISTS
from tenants.spec.merging import Spec

Path = tuple[str, ...]

ABSENT: Any = object()


def _named(*fields: str) -> Callable[[Any], str]:
    def key(row: Any) -> str:
        return row if isinstance(row, str) else " ".join(filter(None, map(row.get, fields)))

    return key


def _scopes(item: Spec) -> str:
    scopes = {field: value for field, value in item.items() if field != "hard" and value}
    return json.dumps(scopes, sort_keys=True) if scopes else ""


def _role_and_environments(binding: Spec) -> str:
    return " ".join([binding["clusterRoleName"], *(binding.get("environments") or ())])


# Lists that merge row by row. A row is one value: a role and its namespaces are never mixed from two edits.
_ROWS: dict[str, Callable[[Any], str]] = {
    "owners": _named("kind", "name"),
    "members": _named("kind", "name"),
    "subjects": _named("kind", "namespace", "name"),
    "copies": _named("kind", "name"),
    "objects": lambda row: f"{row['kind']} {row['metadata']['name']}",
    "customRules": _named("name"),
    "exceptions": _named("rule", "namespace"),
}
# Lists whose items merge field by field.
_ITEMS = {"additionalRoleBindings": _role_and_environments, "resourceQuotas.items": _scopes}
# The contents of such an item. Its other fields identify it.
_CONTENTS = ("subjects", "hard")


class MergeConflict(NamedTuple):
    """A place that both sides have changed, to different values."""

    path: Path
    edited: Any
    present: Any


class Merged(NamedTuple):
    document: Spec
    """The result, which has the edit's value wherever there is a clash."""
    clashes: list[MergeConflict]


def _parts(path: Path, value: Any) -> dict[str, Any] | None:
    """Splits a value into the parts that merge separately. Returns None if it merges only as a whole."""
    name, parent = ("", "", *path)[:-3:-1]
    if value is ABSENT:
        return {}
    if isinstance(value, dict):
        return None if name in ALLOW_LISTS else value
    key = _ROWS.get(name) or _ITEMS.get(name) or _ITEMS.get(f"{parent}.{name}")
    if key is None or not isinstance(value, list):
        return None
    groups: dict[str, list[Any]] = {}
    for row in value:
        groups.setdefault(key(row), []).append(row)
    return {
        label: rows[0] if len(rows) == 1 and name not in _ROWS else rows for label, rows in groups.items()
    }


def values_of(document: Spec) -> Callable[[Path], Any]:
    """Looks values up by path. Each list is read once, however many of its rows are asked for."""

    @cache
    def found(path: Path) -> tuple[Any, dict[str, Any] | None]:
        if not path:
            return document, document
        above, parts = found(path[:-1])
        if parts is None:
            return above, None
        value = parts.get(path[-1], ABSENT)
        return value, _parts(path, value)

    return lambda path: found(path)[0]


def _with_identity(part: Any, mine: Any, theirs: Any) -> Any:
    """An item that one side removed and the other added to keeps its role, or its scopes."""
    if not isinstance(part, dict) or (mine and theirs):
        return part
    item = mine or theirs
    fields = item.items() if isinstance(item, dict) else ()
    return {field: value for field, value in fields if field not in _CONTENTS} | part


def _merge(path: Path, seen: Any, edited: Any, present: Any, clashes: list[MergeConflict]) -> Any:
    if edited in (seen, present):
        return present
    if present == seen:
        return edited
    old, mine, theirs = (_parts(path, each) for each in (seen, edited, present))
    # What one side edited in an environment that the other removed would bring it back without its rules.
    is_removed = path[-2:-1] == ("environments",) and ABSENT in (edited, present)
    if old is None or mine is None or theirs is None or is_removed:
        clashes.append(MergeConflict(path, edited, present))
        return edited
    parts = {}
    for key in theirs | mine:
        part = _merge(
            (*path, key), old.get(key, ABSENT), mine.get(key, ABSENT), theirs.get(key, ABSENT), clashes
        )
        if part is not ABSENT:
            parts[key] = part
    if not parts and ABSENT in (edited, present):
        return ABSENT
    if isinstance(edited, list) or isinstance(present, list):
        whole = (_with_identity(part, mine.get(key), theirs.get(key)) for key, part in parts.items())
        return [row for part in whole for row in (part if isinstance(part, list) else [part])]
    return parts


def three_way(seen: Spec, edited: Spec, present: Spec) -> Merged:
    clashes: list[MergeConflict] = []
    return Merged(_merge((), seen, edited, present, clashes), clashes)
