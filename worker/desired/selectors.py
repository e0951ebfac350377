"""Set operations on label selectors, so that a policy can select the pods that no other policy does."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tenants.labels import Object


class Values(NamedTuple):
    """The values that a label may have: only `listed`, or all but `listed`. None means no such label."""

    are_allowed: bool
    listed: frozenset[str | None]

    def __invert__(self) -> "Values":
        return Values(not self.are_allowed, self.listed)

    def __and__(self, other: "Values") -> "Values":
        if not self.are_allowed:
            return other & self if other.are_allowed else Values(False, self.listed | other.listed)
        return Values(True, self.listed & other.listed if other.are_allowed else self.listed - other.listed)


Requirement = tuple[str, Values]
Selector = dict[str, Values]


def requirements_of(native: Object) -> list[Requirement]:
    """A selector's requirements, sorted so that selectors with the same keys split the pods alike."""
    found = [
        (key, Values(True, frozenset([value]))) for key, value in (native.get("matchLabels") or {}).items()
    ]
    for each in native.get("matchExpressions") or ():
        listed = frozenset(each.get("values") or [None])
        found.append((each["key"], Values(each["operator"] in ("In", "DoesNotExist"), listed)))
    return sorted(found, key=lambda requirement: requirement[0])


def narrowed(selector: Selector, requirements: Iterable[Requirement]) -> Selector | None:
    """The selector with these requirements added. None if no pod could match it."""
    selector = dict(selector)
    for key, values in requirements:
        selector[key] = selector[key] & values if key in selector else values
        if selector[key].are_allowed and not selector[key].listed:
            return None
    return selector


def selects(native: Object, labels: Mapping[str, str]) -> bool:
    return all(
        (labels.get(key) in listed) == are_allowed for key, (are_allowed, listed) in requirements_of(native)
    )


def without(selector: Selector, other: list[Requirement]) -> Iterator[Selector]:
    """Subtracts `other`. Selectors have no "or", so this yields one for each requirement a pod can fail."""
    if narrowed(selector, other) is None:
        yield selector
        return
    for key, values in other:
        if (failing := narrowed(selector, [(key, ~values)])) is not None:
            yield failing
        selector = narrowed(selector, [(key, values)]) or {}


def native_selector(selector: Selector) -> Object:
    expressions: list[Object] = []
    for key, (are_allowed, listed) in sorted(selector.items()):
        if None in listed:
            expressions.append({"key": key, "operator": "DoesNotExist" if are_allowed else "Exists"})
        if values := sorted(each for each in listed if each is not None):
            expressions.append({"key": key, "operator": "In" if are_allowed else "NotIn", "values": values})
    return {"matchExpressions": expressions} if expressions else {}
