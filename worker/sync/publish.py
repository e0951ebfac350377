"""Writes a portal tenant's current revision to its Tenant object, or the plan and teams of a manifest's."""

from enforcement.policy.managed_metadata import MetadataPatch, merge_into, metadata_patch
from enforcement.policy.tenant import parse_tenant
from tenants.cluster.client import cluster
from tenants.cluster.errors import ConflictError, RefusedError
from tenants.cluster.resources import TENANTS
from tenants.declared.objects import declared_in, is_importable
from tenants.labels import REVISION, Object, annotations_of
from tenants.models import Tenant
from tenants.runtime.queue import Task, enqueue, locked
from tenants.spec.access import takes_access_away, with_only_revocations
from tenants.spec.errors import InvalidError
from worker.celery import app
from worker.sync.base import VerifiedDatabaseTask
from worker.sync.resolved import write_resolved


def _metadata_changes(record: Tenant, obj: Object) -> MetadataPatch:
    """Labels and annotations that others put on the object stay."""
    wanted = {"labels": record.labels, "annotations": record.annotations}
    return metadata_patch(obj, wanted, overwrite=True, claim=[*record.labels, *record.annotations])


def is_published(record: Tenant, obj: Object | None) -> bool:
    if obj is None or annotations_of(obj).get(REVISION) != str(record.revision):
        return False
    return (obj.get("spec") or {}) == record.effective and not _metadata_changes(record, obj)


def is_mirrored(record: Tenant, obj: Object) -> bool:
    """Whether the record of a manifest's tenant has the spec that was last applied."""
    try:
        return bool(declared_in(obj).as_written() == record.declared)
    except InvalidError:
        return False


def knows_revision(record: Tenant, obj: Object) -> bool:
    """An object with any other revision is newer than this database, or is someone's manifest."""
    known = record.revisions.values_list("uuid", flat=True)
    return annotations_of(obj).get(REVISION) in {str(uuid) for uuid in known}


def _write(record: Tenant, obj: Object | None) -> Object:
    metadata: Object = obj["metadata"] if obj else {"name": record.name}
    wanted = {"metadata": dict(metadata), "spec": record.effective}
    merge_into(wanted, _metadata_changes(record, wanted))
    merge_into(wanted, {"annotations": {REVISION: str(record.revision)}})
    if obj is None:
        return cluster().create(TENANTS, wanted)
    return _replace(record, obj, wanted)


def _revoke(record: Tenant, obj: Object) -> None:
    """Publishes only the revocations of a revision that the cluster refuses, so that they are not held up."""
    live = parse_tenant(obj)
    if not live.error and (spec := with_only_revocations(live.spec, record.spec)) != live.spec.as_written():
        _replace(record, obj, {"metadata": obj["metadata"], "spec": spec})


def _replace(record: Tenant, obj: Object, wanted: Object) -> Object:
    written = cluster().replace(TENANTS, wanted)
    _hasten_revocations(record, obj, written)
    return written


def _hasten_revocations(record: Tenant, before: Object, after: Object) -> None:
    if after is not before and takes_access_away(parse_tenant(before).spec, parse_tenant(after).spec):
        # The watcher would queue these too, but a revocation must not depend on it.
        enqueue(Task.PROVISION_ACCESS, record.name)
        for namespace in record.namespaces.values_list("name", flat=True):
            enqueue(Task.PROVISION_NAMESPACE, namespace)


@app.task(name=Task.PUBLISH, base=VerifiedDatabaseTask)
def publish(name: str) -> None:
    with locked(f"tenant:{name}"):
        # Read the object first: if this task then stalls, its resourceVersion is stale and its write fails.
        obj = cluster().get(TENANTS, name)
        record = Tenant.objects.filter(name=name, held=False).first()
        if record is None:
            return
        is_portals = record.source == Tenant.Source.PORTAL
        # A tenant whose new parent is not in the cluster yet would have its pods refused.
        if is_portals and record.ancestors and cluster().get(TENANTS, record.ancestors[0].name) is None:
            publish(record.ancestors[0].name)
        if not (is_portals or (obj and is_importable(obj))):
            return
        if obj is not None and not (knows_revision if is_portals else is_mirrored)(record, obj):
            enqueue(Task.MIRROR, name)
            return
        try:
            if obj is None or (is_portals and not is_published(record, obj)):
                obj = _write(record, obj)
            _hasten_revocations(record, obj, write_resolved(record, obj))
        except ConflictError:
            enqueue(Task.PUBLISH, name)
        except RefusedError as error:
            record.note(published_revision=None, publish_error=str(error))  # so the sweep tries again
            if obj is not None and is_portals:
                _revoke(record, obj)
        else:
            record.note(published_revision=record.revision, publish_error="")
