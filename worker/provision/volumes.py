"""Labels a PersistentVolume with the tenant that used it, so that no other tenant can bind it."""

from functools import cache

from tenants.cluster.client import cluster
from tenants.cluster.resources import CLAIMS, NAMESPACES, VOLUMES
from tenants.config import config
from tenants.labels import Object, name_of, tenant_of
from tenants.runtime.queue import Task
from worker.celery import app
from worker.desired.metadata import claimed_in, volume_changes
from worker.desired.volumes import PLACEHOLDER, has_placeholder, is_pending, is_unclaimed, needs_placeholder
from worker.provision.metadata import patch_metadata
from worker.provision.writer import read_tenant


def tenant_of_namespace(name: str) -> str:
    namespace = cluster().get(NAMESPACES, name) if name else None
    return (tenant_of(namespace) if namespace else None) or ""


def _is_fully_bound(volume: Object) -> bool:
    """Whether the claim names the volume too.

    Kubernetes writes the volume's side of a binding first, and the claim's side is refused to another tenant.
    """
    reference = volume["spec"]["claimRef"]
    claim = cluster().get(CLAIMS, reference["name"], reference["namespace"])
    return bool(
        claim
        and (claim["metadata"]["uid"], claim["spec"].get("volumeName")) == (reference["uid"], name_of(volume))
    )


def _sync_placeholder(volume: Object) -> Object:
    pending = filter(is_pending, cluster().items(CLAIMS)) if is_unclaimed(volume) else ()
    is_needed = needs_placeholder(volume, pending, cache(tenant_of_namespace))
    if is_needed == has_placeholder(volume):
        return volume
    version = {"resourceVersion": volume["metadata"]["resourceVersion"]}
    placeholder = {"namespace": config().namespace, "name": PLACEHOLDER}
    patch = {"metadata": version, "spec": {"claimRef": placeholder if is_needed else None}}
    return cluster().merge(VOLUMES, name_of(volume), patch)


@app.task(name=Task.LABEL_VOLUME)
def provision_volume(name: str) -> None:
    volume = cluster().get(VOLUMES, name)
    if volume is None:
        return
    volume = _sync_placeholder(volume)
    namespace = cluster().get(NAMESPACES, claimed_in(volume)) if claimed_in(volume) else None
    tenant_name = tenant_of(namespace) if namespace else None
    tenant = read_tenant(tenant_name) if tenant_name else None
    if tenant_name and (tenant is None or tenant.error):
        return
    if tenant and tenant_of(volume) not in (None, tenant.name) and not _is_fully_bound(volume):
        return
    if changes := volume_changes(volume, tenant.in_namespace(namespace) if tenant and namespace else None):
        patch_metadata(VOLUMES, volume, changes)
