"""Finds what the copier keeps in a namespace, and removes it from one that leaves its tenant."""

from collections.abc import Iterable, Iterator

from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import ROLE_BINDINGS, SECRETS, Resource
from tenants.labels import COPIED, COPIED_FROM, Object, annotations_of, name_of
from tenants.spec.copies import Copy, Entry
from worker.desired.copies import OBJECTS_ROLE, SECRETS_ROLE, is_ours
from worker.desired.objects import Inventory
from worker.provision.copies import writes
from worker.provision.copies.copier import copier, listed_resources, own_bindings
from worker.provision.copies.messages import message_for
from worker.provision.copies.pull_secrets import pull_secrets_in, sync_pull_secrets


def kept_in(namespace: str, bindings: Inventory) -> Iterator[tuple[Resource, Object]]:
    roles = {each["roleRef"]["name"] for each in bindings.values()}
    resources = [SECRETS] if SECRETS_ROLE in roles else []
    for resource in resources + (listed_resources() if OBJECTS_ROLE in roles else []):
        found = copier().iterate(resource, namespace, metadata_only=True, labelSelector=COPIED)
        yield from ((resource, obj) for obj in found if is_ours(obj))


def identity_of(resource: Resource, obj: Object) -> tuple[str, str, str]:
    return resource.group, resource.kind, name_of(obj)


def _stays(resource: Resource, obj: Object, entry: Entry | None) -> bool:
    if isinstance(entry, Copy):
        return writes.may_stay(obj, entry)
    # An account stays, because the tokens of running pods would end with it.
    return entry is not None and resource != ROLE_BINDINGS and COPIED_FROM not in annotations_of(obj)


def remove_copies(namespace: Object, coming: list[Entry], unchanged: Iterable[Entry] = ()) -> None:
    """For a namespace that is about to leave its tenant or environment. What it would get anyway stays.

    The caller holds the lock on the namespace's copies until the namespace has left.
    """
    name, next_entries = name_of(namespace), {each.identity: each for each in coming}
    if not (bindings := own_bindings(name)):
        return
    kept = {each.identity for each in unchanged}
    for resource, obj in list(kept_in(name, bindings)):
        identity = identity_of(resource, obj)
        if identity not in kept and not _stays(resource, obj, next_entries.get(identity)):
            try:
                writes.delete(resource, obj)
            except ClusterError as error:
                message = f"{resource.kind} {name_of(obj)}: {message_for(resource.kind, error)}"
                raise type(error)(message, error.status) from None
    if any(each["roleRef"]["name"] == SECRETS_ROLE for each in bindings.values()):
        sync_pull_secrets(name, pull_secrets_in(coming))
