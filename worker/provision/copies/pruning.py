"""Finds what the copier keeps in a namespace, and removes it from one that leaves its tenant."""

from collections.abc import Iterator

from tenants.cluster.errors import (
    ClusterError,
)
from tenants.cluster.resources import ROLE_BINDINGS, SECRETS, Resource
from tenants.labels import COPIED, Object, name_of
from tenants.spec.copies import Copy, Entry
from worker.desired.copies import (
    OBJECTS_ROLE,
    SECRETS_ROLE,
    is_ours,
)
from worker.desired.objects import Inventory
from worker.provision.copies import writes
from worker.provision.copies.copier import (
    copier,
    listed_resources,
    own_bindings,
)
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


def remove_copies(namespace: Object, coming: list[Entry]) -> None:
    """For a namespace that is about to leave its tenant. What its next tenant would get anyway stays.

    The caller holds the lock on the namespace's copies until the namespace has left.
    """
    name, next_entries = name_of(namespace), {each.identity: each for each in coming}
    if not (bindings := own_bindings(name)):
        return
    for resource, obj in list(kept_in(name, bindings)):
        entry = next_entries.get(identity_of(resource, obj))
        # An account stays, because the tokens of running pods would end with it.
        stays = (
            writes.may_stay(obj, entry) if isinstance(entry, Copy) else entry and resource != ROLE_BINDINGS
        )
        if not stays:
            try:
                writes.delete(resource, obj)
            except ClusterError as error:
                message = f"{resource.kind} {name_of(obj)}: {message_for(resource.kind, error)}"
                raise type(error)(message, error.status) from None
    if any(each["roleRef"]["name"] == SECRETS_ROLE for each in bindings.values()):
        sync_pull_secrets(name, pull_secrets_in(coming))
