"""Finds a tenant's ancestors. The cluster's Tenant objects and the database are both read through this."""

from collections.abc import Callable
from typing import NamedTuple

MOST_LEVELS = 4


class Ancestry(NamedTuple):
    names: tuple[str, ...] = ()
    """The ancestors that exist, the parent first. Empty for a cycle, or a tree that is too deep."""
    problem: str = ""


def ancestry(name: str, parent: str | None, parent_of: Callable[[str], str | None]) -> Ancestry:
    """`parent_of` gives the empty string for a tenant with no parent, and None for a missing tenant."""
    found: list[str] = []
    while parent:
        if parent == name or parent in found:
            return Ancestry((), f"its parents form a cycle: {' → '.join([name, *found, parent])}")
        if (above := parent_of(parent)) is None:
            return Ancestry(tuple(found), f"its {'ancestor' if found else 'parent'} {parent} does not exist")
        found.append(parent)
        parent = above
    if len(found) >= MOST_LEVELS:
        return Ancestry((), f"it is on level {len(found) + 1} of its tree, and the most is {MOST_LEVELS}")
    return Ancestry(tuple(found))
