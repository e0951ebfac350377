"""What a change does to the copies and objects of a tenant's namespaces."""

from collections.abc import Iterable, Iterator

from tenants.spec.copies import Copy, Entry
from tenants.spec.tenant import TenantSpec

ADDED, CHANGED, DELETED = "is added to", "changes in", "is deleted from"
TAKEN = "is left out, since someone's own object has its name, in"

_MOST_NAMED = 3


def differences(before: Iterable[Entry], after: Iterable[Entry]) -> Iterator[tuple[Entry, str]]:
    old = {each.identity: each for each in before}
    for entry in after:
        if (earlier := old.pop(entry.identity, None)) != entry:
            yield entry, CHANGED if earlier else ADDED
    yield from ((each, DELETED) for each in old.values())


def changes_entries(before: TenantSpec, after: TenantSpec) -> bool:
    """Whether an entry goes or changes, which can stop the workloads that use it."""

    def entries(spec: TenantSpec, name: str) -> Iterable[Entry]:
        own = spec.environment(name)
        listed: list[Entry] = [*spec.copies, *spec.objects, *own.copies, *own.objects]
        return {each.identity: each for each in listed}.values()

    found = (differences(entries(before, name), entries(after, name)) for name in ("", *before.environments))
    return any(what != ADDED for each in found for _, what in each)


def subject(entry: Entry, what: str) -> str:
    source = f" from {entry.source}" if isinstance(entry, Copy) else ""
    return f"{entry.kind} {entry.identity[2]}{source} {what}"


def sentence(beginning: str, namespaces: list[str]) -> str:
    more = len(namespaces) - _MOST_NAMED
    return f"{beginning} {', '.join(namespaces[:_MOST_NAMED])}{f' and {more} more' if more > 0 else ''}"
