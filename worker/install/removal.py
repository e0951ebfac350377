"""Uninstalls Allotment. Never deletes a namespace or a workload, and is safe to run again."""

import time
from collections.abc import Iterator
from contextlib import suppress

from enforcement.policy.managed_metadata import NONE, metadata_patch
from enforcement.policy.namespaces.metadata import metadata_removal
from tenants import labels
from tenants.cluster import resources as kinds
from tenants.cluster.client import Cluster
from tenants.cluster.errors import NotFoundError, UnavailableError
from tenants.cluster.resources import Resource
from tenants.config import Config
from tenants.labels import Object, name_of
from worker.desired.access import ACCESS_KINDS
from worker.desired.metadata import KINDS_WITH_METADATA
from worker.desired.objects import SELECTOR
from worker.desired.volumes import has_placeholder
from worker.install.apply import every_possible_object, remove
from worker.install.break_glass import SWITCH
from worker.install.copier import offers_in
from worker.install.probe import admission_trouble
from worker.install.waking import wake_everything

_TIMEOUT_SECONDS = 30
# Time for every API server to see the change, and for writes that were already allowed to be stored.
_SETTLE_SECONDS = 1


def _named(name: str, namespace: str = "") -> Object:
    return {"metadata": {"name": name, "namespace": namespace}}


def _removing(cluster: Cluster, objects: list[tuple[Resource, Object]]) -> Iterator[str]:
    for resource, obj in objects:
        if remove(cluster, resource, obj):
            yield f"deleted {resource.kind} {name_of(obj)}"


def _wait_until_webhook_unused(cluster: Cluster) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while (problem := admission_trouble(cluster)) == "" or labels.GROUP in problem:
        if time.monotonic() > deadline:
            raise UnavailableError("the API server is still calling the webhook; run this again")
        time.sleep(0.1)


def uninstall(cluster: Cluster, config: Config) -> Iterator[str]:
    """Yields progress lines. Tenant objects and managed objects stay, for a later installation."""
    ours = [*every_possible_object(config), *offers_in(cluster)]

    def of_kind(*resources: Resource) -> list[tuple[Resource, Object]]:
        return [(resource, obj) for wanted in resources for resource, obj in ours if resource is wanted]

    # From here on, nothing in the cluster waits for Allotment.
    yield from _removing(cluster, of_kind(*kinds.WEBHOOK_CONFIGURATIONS))
    _wait_until_webhook_unused(cluster)
    # Remove the rights before the policy that confines them, so that a running worker can restore nothing.
    rights = (kinds.CLUSTER_ROLE_BINDINGS, kinds.ROLE_BINDINGS, kinds.CLUSTER_ROLES, kinds.ROLES)
    yield from _removing(cluster, of_kind(*rights, kinds.SERVICE_ACCOUNTS))
    time.sleep(_SETTLE_SECONDS)
    yield from wake_everything(cluster)
    made_at_run_time = [
        (kinds.CLUSTER_ROLE_BINDINGS, _named(SWITCH)),
        (kinds.SECRETS, _named(labels.CERTIFICATE_SECRET, config.namespace)),
        *(
            (kinds.LEASES, _named(each, config.namespace))
            for each in (labels.WATCHER_LEASE, labels.LEDGER_LEASE, labels.SCHEDULER)
        ),
    ]
    yield from _removing(cluster, [*of_kind(*kinds.TENANT_POLICIES), *made_at_run_time])


def _unmanage(cluster: Cluster, resource: Resource, obj: Object, patch: Object) -> None:
    with suppress(NotFoundError):
        cluster.merge(resource, name_of(obj), {"metadata": patch}, obj["metadata"].get("namespace", ""))


def _disown_copies(cluster: Cluster, config: Config) -> Iterator[str]:
    """Copies and objects stay as ordinary objects, since workloads need their pull secrets and accounts."""
    patch = {
        "labels": {labels.COPIED: None},
        "annotations": dict.fromkeys((labels.COPIED_TO, labels.COPIED_FROM)),
    }
    listed = filter(None, map(cluster.discover, config.object_kinds))
    for resource in dict.fromkeys((kinds.SECRETS, kinds.CONFIG_MAPS, *listed)):
        found = list(cluster.iterate(resource, metadata_only=True, labelSelector=labels.COPIED))
        for obj in found:
            _unmanage(cluster, resource, obj, patch)
        if found:
            yield f"left {len(found)} copied {resource.plural} in place"
    for obj in cluster.iterate(kinds.SERVICE_ACCOUNTS, fieldSelector="metadata.name=default"):
        if labels.PULL_SECRETS in labels.annotations_of(obj):
            _unmanage(cluster, kinds.SERVICE_ACCOUNTS, obj, {"annotations": {labels.PULL_SECRETS: None}})


def purge(cluster: Cluster, config: Config) -> Iterator[str]:
    """After `uninstall`: deletes the managed objects, access before limits, and then the Tenant objects."""
    access = (kinds.CLUSTER_ROLE_BINDINGS, kinds.ROLE_BINDINGS)
    for resource in dict.fromkeys((*access, *ACCESS_KINDS, *kinds.MANAGED_KINDS)):
        found = cluster.items(resource, label_selector=SELECTOR)
        for obj in found:
            metadata = obj["metadata"]
            cluster.delete(resource, name_of(obj), metadata.get("namespace", ""), uid=metadata["uid"])
        if found:
            yield f"deleted {len(found)} managed {resource.plural}"
    yield from _disown_copies(cluster, config)
    for volume in cluster.items(kinds.VOLUMES, label_selector=labels.TENANT):
        patch = metadata_patch(volume, NONE)
        patch.setdefault("labels", {})[labels.TENANT] = None
        if has_placeholder(volume):
            cluster.merge(kinds.VOLUMES, name_of(volume), {"spec": {"claimRef": None}})
        _unmanage(cluster, kinds.VOLUMES, volume, patch)
    for namespace in cluster.items(kinds.NAMESPACES, label_selector=labels.TENANT):
        for resource in KINDS_WITH_METADATA:
            for obj in cluster.items(resource, name_of(namespace)):
                if patch := metadata_patch(obj, NONE):
                    _unmanage(cluster, resource, obj, patch)
        # Remove the tenant label last, so that a second run finds whatever the first did not finish.
        _unmanage(cluster, kinds.NAMESPACES, namespace, metadata_removal(namespace))
        yield f"released namespace {name_of(namespace)}"
    last = [
        (kinds.DEFINITIONS, _named(kinds.TENANTS.qualified)),
        (kinds.CONFIG_MAPS, _named(labels.DATABASE_MARKER, config.namespace)),
    ]
    yield from _removing(cluster, last)
