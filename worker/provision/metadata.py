"""Brings the labels and annotations on a tenant's existing objects up to date."""

from functools import partial

from enforcement.policy.managed_metadata import NONE, MetadataPatch, Wanted, metadata_patch
from enforcement.policy.tenant import Tenant
from tenants.cluster.client import cluster
from tenants.cluster.resources import NAMESPACES, Resource
from tenants.labels import METADATA_HASH, Object, annotations_of, is_terminating, name_of, tenant_of
from tenants.runtime.queue import Task, locked
from worker.celery import app
from worker.desired.metadata import KINDS_WITH_METADATA, metadata_hash, object_metadata
from worker.provision.reports import metadata_key
from worker.provision.writer import Writer, converge, read_tenant


def patch_metadata(resource: Resource, obj: Object, changes: MetadataPatch) -> None:
    metadata = obj["metadata"]
    patch = {"metadata": changes | {"resourceVersion": metadata["resourceVersion"]}}
    cluster().merge(resource, name_of(obj), patch, metadata.get("namespace", ""))


def _patch_all(namespace: str, wanted: dict[Resource, Wanted], writer: Writer) -> None:
    for resource, metadata in wanted.items():
        for obj in cluster().iterate(resource, namespace, metadata_only=True):
            if changes := metadata_patch(obj, metadata):
                patch = partial(patch_metadata, resource, obj, changes)
                writer.attempt(f"{resource.kind} {name_of(obj)}", patch)


def _one_pass(name: str, writer: Writer) -> Tenant | None:
    namespace = cluster().get(NAMESPACES, name)
    if namespace is None or is_terminating(namespace) or not (tenant_name := tenant_of(namespace)):
        return None
    tenant = read_tenant(tenant_name)
    if tenant is None or tenant.error:
        return None
    wanted = object_metadata(tenant.in_namespace(namespace).spec, name)
    _patch_all(name, wanted, writer)
    if writer.succeeded and annotations_of(namespace).get(METADATA_HASH) != metadata_hash(wanted):
        done: MetadataPatch = {"annotations": {METADATA_HASH: metadata_hash(wanted)}}
        writer.attempt(f"Namespace {name}", partial(patch_metadata, NAMESPACES, namespace, done))
    return tenant


@app.task(name=Task.SYNC_METADATA)
def sync_metadata(namespace: str) -> None:
    with locked(f"metadata:{namespace}"):
        converge(metadata_key(namespace), partial(_one_pass, namespace))


def remove_metadata(namespace: str) -> None:
    """Removes our labels and annotations from the objects of a namespace that leaves its tenant."""
    writer = Writer()
    _patch_all(namespace, dict.fromkeys(KINDS_WITH_METADATA, NONE), writer)
    writer.raise_problems()
