"""Keeps the tenant's pull secrets on a namespace's default service account.

The worker writes this itself, so that a new namespace need not wait for the copier's RoleBindings.
"""

import time
from collections.abc import Iterable

from tenants.cluster.client import cluster
from tenants.cluster.errors import ClusterError, ConflictError, NotFoundError
from tenants.cluster.resources import SERVICE_ACCOUNTS
from tenants.labels import PULL_SECRETS, annotations_of
from tenants.spec.copies import Copy, Entry

_WAIT_SECONDS, _PAUSE_SECONDS = 2, 0.01


def pull_secrets_in(entries: Iterable[Entry]) -> list[str]:
    return [each.name for each in entries if isinstance(each, Copy) and each.image_pull_secret]


def sync_pull_secrets(namespace: str, wanted: list[str]) -> None:
    """An annotation lists the names that we added, so that those which others added stay."""
    account = cluster().get(SERVICE_ACCOUNTS, "default", namespace)
    if account is None:
        if wanted:
            raise NotFoundError("the default service account does not exist yet")
        return
    before = annotations_of(account).get(PULL_SECRETS, "")
    listed = account.get("imagePullSecrets") or []
    theirs = {each.get("name") for each in listed} - set(before.split(","))
    ours = [name for name in wanted if name not in theirs]
    after = [each for each in listed if each.get("name") in {*theirs, *ours}]
    after += [{"name": name} for name in ours if {"name": name} not in after]
    if (after, ",".join(ours)) != (listed, before):
        metadata = {
            "resourceVersion": account["metadata"]["resourceVersion"],
            "annotations": {PULL_SECRETS: ",".join(ours) or None},
        }
        patch = {"metadata": metadata, "imagePullSecrets": after or None}
        cluster().merge(SERVICE_ACCOUNTS, "default", patch, namespace)


def attach_before_access(namespace: str, wanted: list[str]) -> None:
    """A pod takes the account's pull secrets only when it is created, so even the first must find them.

    Waiting for Kubernetes to create the account delays no pod, since a pod needs it too. Any other failure
    is left to the pass that follows, and does not hold up access.
    """
    deadline = time.monotonic() + _WAIT_SECONDS
    while wanted and time.monotonic() < deadline:
        try:
            return sync_pull_secrets(namespace, wanted)
        except (NotFoundError, ConflictError):
            time.sleep(_PAUSE_SECONDS)
        except ClusterError:
            break
    return None
