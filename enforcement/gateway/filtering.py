"""Narrows a list or a watch to what the caller may see.

Namespaces carry their tenant's label, so the API server narrows and pages them itself. No selector names
several Tenant objects or classes, or the environments of several tenants, so those are filtered and paged
here.
"""

import base64
import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, Self

from enforcement.gateway.events import Columns
from enforcement.gateway.replies import bad_request
from tenants.labels import TENANT, Object, environment_of, name_of, tenant_of

Shows = Callable[[Object], bool]
"""Whether the caller may see an object, going by its metadata."""

# Only these reach the API server in a request that the gateway makes.
_PARAMETERS = (
    "allowWatchBookmarks",
    "continue",
    "fieldSelector",
    "includeObject",
    "labelSelector",
    "limit",
    "resourceVersion",
    "resourceVersionMatch",
    "sendInitialEvents",
    "timeout",
    "timeoutSeconds",
    "watch",
)


def parameters_in(query: Mapping[str, str]) -> dict[str, str]:
    return {name: query[name] for name in _PARAMETERS if name in query}


def _narrowed(query: Mapping[str, str], selector: str, ours: str) -> dict[str, str]:
    """A selector's terms must all hold, so nothing that follows ours can widen it."""
    kept = parameters_in(query)
    return kept | {selector: ",".join(filter(None, (ours, kept.get(selector, "").strip())))}


def namespace_query(query: Mapping[str, str], visible: Collection[str]) -> dict[str, str]:
    ours = f"{TENANT} in ({','.join(sorted(visible))})" if visible else f"{TENANT},!{TENANT}"
    return _narrowed(query, "labelSelector", ours)


class Places(NamedTuple):
    """The namespaces that a creator sees: those of whole tenants, and those of single environments."""

    tenants: frozenset[str]
    environments: frozenset[tuple[str, str]]

    def query(self, asked: Mapping[str, str]) -> dict[str, str]:
        query = namespace_query(asked, self.tenants.union(tenant for tenant, _ in self.environments))
        if query.get("includeObject") == "None":  # filtering a row needs its object's labels
            del query["includeObject"]
        return query

    def shows(self, obj: Object) -> bool:
        return tenant_of(obj) in self.tenants or (tenant_of(obj), environment_of(obj)) in self.environments


class Position(NamedTuple):
    """Our own `continue` token. The API server's token could reveal the name of someone else's tenant."""

    version: str
    after: str

    def token(self) -> str:
        return base64.urlsafe_b64encode(f"{self.version}/{self.after}".encode()).decode()

    @classmethod
    def from_token(cls, token: str) -> Self:
        try:
            version, after = base64.urlsafe_b64decode(token).decode().split("/", 1)
        except ValueError:
            raise bad_request("continue key is not valid") from None
        return cls(version, after)


def paging_in(query: Mapping[str, str]) -> tuple[int, Position | None]:
    limit, token = query.get("limit") or "0", query.get("continue")
    if not re.fullmatch(r"[0-9]{1,18}", limit):
        raise bad_request("limit must be a whole number")
    return int(limit), Position.from_token(token) if token else None


def tenant_query(query: Mapping[str, str], visible: Collection[str]) -> dict[str, str]:
    # Most people have one tenant or none, and then nobody else's need be read.
    by_count = {0: "metadata.name=none,metadata.name!=none", 1: f"metadata.name={min(visible, default='')}"}
    return _narrowed(query, "fieldSelector", by_count.get(len(visible), ""))


def unpaged(query: Mapping[str, str], position: Position | None = None) -> dict[str, str]:
    kept = {name: value for name, value in query.items() if name not in ("limit", "continue")}
    if position:
        return kept | {"resourceVersion": position.version, "resourceVersionMatch": "Exact"}
    return kept


def among(names: Collection[str]) -> Shows:
    return lambda obj: name_of(obj) in names


def _object(entry: Object) -> Object:
    """An entry is an object or a table's row, which may come without its object."""
    if "cells" not in entry:
        return entry
    return entry.get("object") or {"metadata": {"name": str(entry["cells"][0])}}


def _name(entry: Object) -> str:
    return name_of(_object(entry))


def page(listing: Object, shows: Shows, limit: int, position: Position | None) -> Object:
    field = "rows" if listing["kind"] == "Table" else "items"
    after, version = position.after if position else "", listing["metadata"]["resourceVersion"]
    entries = [each for each in listing.get(field) or () if shows(_object(each)) and _name(each) > after]
    entries.sort(key=_name)
    metadata = {"resourceVersion": version}
    if 0 < limit < len(entries):
        entries = entries[:limit]
        metadata["continue"] = Position(version, _name(entries[-1])).token()
    return listing | {"metadata": metadata, field: entries}


class Events:
    """Filters one watch. An object that becomes visible is ADDED, and one that becomes hidden is DELETED."""

    def __init__(self, shows: Shows, shown: Collection[str]) -> None:
        self._shows = shows
        self._shown = set(shown)
        self._columns = Columns()

    def keep(self, event: Object) -> Object | None:
        kind, obj = event["type"], event["object"]
        self._columns.note(obj)
        if kind in ("BOOKMARK", "ERROR"):
            return self._columns.added_to(event)
        obj = _object(obj["rows"][0] if obj.get("kind") == "Table" else obj)
        name, shows = name_of(obj), self._shows(obj)
        if not shows and (kind == "ADDED" or name not in self._shown):
            return None
        if not shows or kind == "DELETED":
            kind = "DELETED"
            self._shown.discard(name)
        elif name not in self._shown:
            kind = "ADDED"
            self._shown.add(name)
        return self._columns.added_to(event | {"type": kind})
