"""Previews a spec's copies and objects in one namespace."""

from collections.abc import Callable, Iterator

from enforcement.policy.impact.copies import ADDED, DELETED, TAKEN, differences, subject
from tenants.cluster.errors import RefusedError
from tenants.labels import Object, environment_of, name_of
from tenants.manifests.copies import entries_for
from tenants.spec.copies import Copy, Entry
from tenants.spec.tenant import TenantSpec
from worker.desired.copies import COPYABLE, is_ours
from worker.provision.copies.copier import copier, resource_for

_UNCHECKED = "whether the new copies and objects are admitted; each namespace's page will say"


def _is_taken(entry: Entry, namespace: str) -> bool:
    """The copier can tell only where it has rights already, and a preview grants none."""
    try:
        resource = COPYABLE[entry.kind] if isinstance(entry, Copy) else resource_for(entry)
        found = copier().get(resource, entry.identity[2], namespace)
    except RefusedError:
        return False
    return found is not None and not is_ours(found)


def copy_changes(
    tenant: str,
    before: tuple[TenantSpec, Object],
    after: tuple[TenantSpec, Object],
    skip: Callable[[str], None],
) -> Iterator[str]:
    """Yields the beginnings of sentences that end in the namespace's name."""
    name = name_of(before[1])
    old, new = (entries_for(spec, tenant, name, environment_of(each)) for spec, each in (before, after))
    for entry, what in differences(old, new):
        if not _is_taken(entry, name):
            yield subject(entry, what)
            if what != DELETED:
                skip(_UNCHECKED)
        elif what == ADDED:
            yield subject(entry, TAKEN)
