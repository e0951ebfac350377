"""Reads a request's path and query as the API server does.

Only plain spellings are recognised. Any other is forwarded under the caller's own rights, which is safe.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from tenants.cluster.resources import NAMESPACES, TENANTS

# The kinds whose lists are filtered to the caller's own objects, by path.
FILTERED = {resource.path(): resource for resource in (NAMESPACES, TENANTS)}

_API = r"(?P<api>/api/v1|/apis/[a-z0-9][-a-z0-9.]*/[a-z0-9]+)"
_NAME = r"[a-z0-9][-a-z0-9.]*"
_CLUSTER_WIDE = re.compile(rf"{_API}/(?P<plural>[a-z0-9][-a-z0-9]*)(?:/(?P<name>{_NAME}))?")
_IN_NAMESPACE = re.compile(
    _API + r"/namespaces/(?P<namespace>[a-z0-9][-a-z0-9]{0,62})"
    r"(?:/(?P<plural>[a-z0-9][-a-z0-9]*)(?P<rest>/.+)?)?"
)
_BY_NAME = re.compile(r"(?:^|,)metadata\.name==?([^,]+)")


class Place(NamedTuple):
    """A namespace, or something in one."""

    api: str
    namespace: str
    plural: str
    is_collection: bool

    @property
    def is_namespace(self) -> bool:
        return self.api == "/api/v1" and not self.plural


def place_of(path: str) -> Place | None:
    found = _IN_NAMESPACE.fullmatch(path)
    if found is None:
        return None
    plural = found["plural"] or ""
    return Place(found["api"], found["namespace"], plural, bool(plural) and not found["rest"])


class Target(NamedTuple):
    """A path with no namespace in it: all objects of a kind, or one of them."""

    api: str
    plural: str
    name: str

    @property
    def group(self) -> str:
        return self.api.split("/")[2] if self.api.startswith("/apis/") else ""


def is_plain_name(name: str) -> bool:
    return bool(re.fullmatch(_NAME, name))


def target_of(path: str) -> Target | None:
    found = _CLUSTER_WIDE.fullmatch(path)
    return found and Target(found["api"], found["plural"], found["name"] or "")


def is_set(query: Mapping[str, str], flag: str) -> bool:
    return query.get(flag, "false").lower() not in ("false", "0")


def is_watch(query: Mapping[str, str]) -> bool:
    return is_set(query, "watch")


def selected_name(query: Mapping[str, str]) -> str | None:
    """The name that a field selector picks. RBAC authorizes such a list or watch by that name."""
    found = _BY_NAME.search(query.get("fieldSelector", ""))
    return found[1] if found else None
