"""Collects the parts of a Capsule Tenant that could not be translated."""

from dataclasses import dataclass, field
from typing import Any

from tenants.labels import Object
from tenants.spec.errors import FieldError, InvalidError, invalid


@dataclass
class Findings:
    warnings: list[FieldError] = field(default_factory=list)
    """Differences that allow nothing that Capsule refused."""
    losses: list[FieldError] = field(default_factory=list)
    """Restrictions that would be lost. The import is refused unless `allowLossy` is set."""

    def warn(self, path: str, message: str) -> None:
        self.warnings.append(FieldError(path, message))

    def lose(self, path: str, message: str) -> None:
        self.losses.append(FieldError(path, message))


def as_map(value: Any, path: str) -> Object:
    if not isinstance(value, dict | None):
        raise InvalidError([invalid(path, value, "must be a map")])
    return value or {}


def maps_in(value: Any, path: str) -> list[tuple[str, Object]]:
    """Returns the path and the value of each map in a list."""
    if not isinstance(value, list | None):
        raise InvalidError([invalid(path, value, "must be a list")])
    return [(f"{path}[{index}]", as_map(each, f"{path}[{index}]")) for index, each in enumerate(value or ())]


def section(spec: Object, path: str) -> Object:
    """The map at a dotted path below `spec`, made if it is missing."""
    place = "spec"
    for key in filter(None, path.split(".")):
        place += f".{key}"
        spec[key] = as_map(spec.get(key), place)
        spec = spec[key]
    return spec


def extend(parent: Object, key: str, path: str, more: list[Object]) -> None:
    parent[key] = [each for _, each in maps_in(parent.get(key), path)] + more
