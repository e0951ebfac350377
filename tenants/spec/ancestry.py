"""Finds a tenant's ancestors. The cluster's Tenant objects and the database are both read through this."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

MOST_LEVELS = 4


class Ancestry(NamedTuple):
    names: tuple[str, ...] = ()
    """The ancestors that exist, the parent first. Empty for a cycle, or a tree that is too deep."""
    problem: str = ""
    lacks_ancestor: bool = False


def ancestry(name: str, parent: str | None, parent_of: Callable[[str], str | None]) -> Ancestry:
    """`parent_of` gives the empty string for a tenant with no parent, and None for a missing tenant."""
    found: list[str] = []
    while parent:
        if parent == name or parent in found:
            return Ancestry((), f"its parents form a cycle: {' → '.join([name, *found, parent])}")
        if (above := parent_of(parent)) is None:
            problem = f"its {'ancestor' if found else 'parent'} {parent} does not exist"
            return Ancestry(tuple(found), problem, lacks_ancestor=True)
        found.append(parent)
        parent = above
    if len(found) >= MOST_LEVELS:
        return Ancestry((), f"it is on level {len(found) + 1} of its tree, and the most is {MOST_LEVELS}")
    return Ancestry(tuple(found))


def descendants(name: str, parents: Mapping[str, str | None]) -> list[str]:
    """`parents` gives each tenant's. The children come first, then theirs."""
    found: list[str] = []
    level = {name}
    while level := {each for each, parent in parents.items() if parent in level} - {name, *found}:
        found += sorted(level)
    return found
