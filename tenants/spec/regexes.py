"""Rewrites a regex that was meant to match a part of a value, so that it matches the whole.

Capsule and 0.1.0 let a regex match anywhere, which allowed `registry.example.com.other.example`.
So `.*` is added at an end only where the author plainly meant a prefix or a suffix.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from tenants.spec.scalars import LONGEST_REGEX

Subject = Literal["registry", "hostname", "name"]

_ALLOW_LISTS: dict[str, Subject] = {
    "containerRegistries": "registry",
    "priorityClasses": "name",
    "runtimeClasses": "name",
    "storageClasses": "name",
    "ingressOptions.allowedClasses": "name",
    "ingressOptions.allowedHostnames": "hostname",
    "gatewayOptions.allowedClasses": "name",
}
_TOKEN = re.compile(r"\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|.", re.DOTALL)
_FLAGS = re.compile(r"\(\?[-imsU]+\)")
_SUBDOMAINS = r"(.*\.)?"
_DOTS = ("\\.", "[.]", ".")
_SEPARATORS = ("\\.", "[.]", "-", "\\-", "_", ":")


class Rewrite(NamedTuple):
    field: str
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.field}: {self.old} is now {self.new}"


def _branches(pattern: str) -> Iterator[list[str]]:
    """The tokens of each alternative at the top level."""
    depth = 0
    branch: list[str] = []
    for token in _TOKEN.findall(pattern):
        depth += (token == "(") - (token == ")")
        if token == "|" and depth == 0:
            yield branch
            branch = []
        else:
            branch.append(token)
    yield branch


def _is_one_group(tokens: list[str]) -> bool:
    depth = 0
    for position, token in enumerate(tokens):
        depth += (token == "(") - (token == ")")
        if depth == 0:
            return position == len(tokens) - 1 > 0
    return False


def _whole_branch(tokens: list[str], subject: Subject) -> str:
    if _is_one_group(tokens) and tokens[1] != "?":
        return f"({as_whole(''.join(tokens[1:-1]), subject)})"
    starts, ends = tokens[:1] in (["^"], ["\\A"]), tokens[-1:] in (["$"], ["\\z"])
    body = tokens[starts : len(tokens) - ends]
    if not body:
        return "".join(tokens) if starts == ends else ".*"
    if body == ["."] and not (starts or ends):
        return ".+"
    dots = sum(each in _DOTS for each in body)
    # One anchor makes a prefix or a suffix, unless what it holds is a whole domain.
    is_affix = starts != ends and (subject == "name" or not dots)
    before = after = ""
    if not starts and not "".join(body).startswith((".*", ".+", _SUBDOMAINS)):
        if is_affix or body[0] in _SEPARATORS:
            before = ".*"
        elif dots and subject != "name" and (subject == "hostname" or ends or dots == 1):
            before = _SUBDOMAINS
    if not ends and body[-2:] not in ([".", "*"], [".", "+"]) and (is_affix or body[-1] in _SEPARATORS):
        after = ".*"
    return f"{before}{''.join(tokens)}{after}"


def as_whole(pattern: str, subject: Subject) -> str:
    """The result never allows a value that the original pattern refused."""
    flags = found[0] if (found := _FLAGS.match(pattern)) else ""
    return flags + "|".join(_whole_branch(each, subject) for each in _branches(pattern.removeprefix(flags)))


def _at(spec: Any, path: str) -> Any:
    for step in path.split("."):
        spec = (spec or {}).get(step)
    return spec or {}


def allowing_regexes(spec: dict[str, Any]) -> Iterator[tuple[str, dict[str, str], str, Subject]]:
    """Yields each allowing regex's field, the map and key that hold it, and the sort of value it matches."""
    for path, subject in _ALLOW_LISTS.items():
        if _at(spec, path).get("allowedRegex"):
            yield f"spec.{path}.allowedRegex", _at(spec, path), "allowedRegex", subject
    for part in ("labels", "annotations"):
        path = f"namespaceOptions.requiredMetadata.{part}"
        for key in filter(_at(spec, path).get, _at(spec, path)):
            yield f"spec.{path}[{key}]", _at(spec, path), key, "name"


def rewrite_regexes(spec: dict[str, Any]) -> list[Rewrite]:
    """Changes the spec in place."""
    rewrites = []
    for field, holder, key, subject in allowing_regexes(spec):
        whole = as_whole(holder[key], subject)
        if whole != holder[key] and len(whole) <= LONGEST_REGEX:
            rewrites.append(Rewrite(field, holder[key], whole))
            holder[key] = whole
    return rewrites


def is_partial(pattern: str) -> bool:
    """Whether an alternative starts or ends with a separator, as no whole name does."""
    bodies = ([each for each in branch if each not in ("^", "$")] for branch in _branches(pattern))
    return any(body and (body[0] in _SEPARATORS or body[-1] in _SEPARATORS) for body in bodies)
