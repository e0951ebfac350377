"""Copies a tenant's status and namespaces from the cluster to the database, where the portal can read it."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Q

from tenants.actions.departed_namespaces import drop_members_and_caps
from tenants.actions.imports import forget_tenant, import_tenant, record_uid
from tenants.actions.revisions import lock_specs
from tenants.cluster.client import cluster
from tenants.cluster.resources import NAMESPACES, TENANTS
from tenants.declared.objects import declared_in, is_importable, resolved_in
from tenants.labels import (
    ASLEEP,
    REVISION,
    STAY,
    TENANT,
    Object,
    annotations_of,
    environment_of,
    is_terminating,
    labels_of,
    name_of,
    tenant_of,
)
from tenants.manifests.tenant import metadata_of
from tenants.models import Namespace, Tenant
from tenants.runtime.queue import Task, enqueue, locked
from worker.celery import app
from worker.sync.base import DatabaseTask
from worker.sync.expiring import note_changes
from worker.sync.publish import is_mirrored, is_published, knows_revision
from worker.sync.resolved import has_resolved


def status_of(obj: Object | None) -> Object:
    """The object's status, without its conditions if they describe an earlier generation."""
    if obj is None:
        return {}
    status: Object = obj.get("status") or {}
    is_current = status.get("observedGeneration") == obj["metadata"]["generation"]
    return status if is_current else status | {"conditions": []}


def _record_for(name: str, obj: Object | None) -> Tenant | None:
    record = Tenant.objects.filter(name=name).first()
    if obj is None:
        return record
    if record and record.source == Tenant.Source.PORTAL and knows_revision(record, obj):
        return record
    if not is_importable(obj):
        return record
    revision = annotations_of(obj).get(REVISION)
    return import_tenant(name, declared_in(obj), revision, metadata_of(obj), resolved_in(obj))


def _rows_for(name: str, found: list[Object]) -> list[Namespace]:
    """The tenant's own rows, and other tenants' rows for the namespaces that it has now."""
    wanted = Q(tenant__name=name) | Q(name__in=[name_of(each) for each in found])
    return list(Namespace.objects.filter(wanted).select_related("tenant"))


def _is_current(row: Namespace, name: str, namespace: Object | None) -> bool:
    return namespace is not None and (row.tenant.name, row.uid) == (name, namespace["metadata"]["uid"])


def _read_namespaces(name: str, *, exact: bool) -> tuple[dict[str, Object], list[Namespace]]:
    """The tenant's namespaces by name, and the rows of those that were deleted, moved or recreated."""
    selector = f"{TENANT}={name}"
    if exact:
        listed = cluster().items(NAMESPACES, label_selector=selector)
    else:
        listed = cluster().cached_items(NAMESPACES, selector)
    found, departed = {name_of(each): each for each in listed}, []
    for row in _rows_for(name, listed):
        if _is_current(row, name, found.get(row.name)):
            continue
        # Confirm with a GET: the list may be older than the row, and a departure takes people's roles away.
        live = cluster().get(NAMESPACES, row.name)
        found.pop(row.name, None)
        if live and tenant_of(live) == name:
            found[row.name] = live
        if not _is_current(row, (live and tenant_of(live)) or "", live):
            departed.append(row)
    return found, departed


def _forget_namespaces(record: Tenant, tenant_uid: str, departed: list[Namespace]) -> None:
    if not departed:
        return
    lock_specs()
    names = defaultdict(list)
    for row in departed:
        # A cluster that has lost the Tenant object too is being rebuilt, and its namespaces may come back.
        is_rebuilt = row.tenant == record and (not tenant_uid or row.tenant_uid not in ("", tenant_uid))
        unchanged = Namespace.objects.filter(pk=row.pk, tenant=row.tenant, uid=row.uid)
        if unchanged.filter(held=False).exists() and not is_rebuilt:
            names[row.tenant.name].append(row.name)
        unchanged.delete()
    for tenant, gone in names.items():
        drop_members_and_caps(tenant, gone)


def _mirror_namespaces(record: Tenant, tenant_uid: str, found: dict[str, Object]) -> None:
    rows = {row.name: row for row in record.namespaces.all()}
    for name, namespace in found.items():
        metadata, row = namespace["metadata"], rows.get(name)
        fields = {"terminating": is_terminating(namespace), "tenant_uid": tenant_uid, "held": False}
        fields["environment"] = environment_of(namespace)
        fields |= {
            "asleep": ASLEEP in labels_of(namespace),
            "stay": annotations_of(namespace).get(STAY, "")[:64],
        }
        if row is None:
            fields |= {"tenant": record, "uid": metadata["uid"], "created_at": metadata["creationTimestamp"]}
            Namespace.objects.get_or_create(name=name, defaults=fields)
        elif any(getattr(row, field) != value for field, value in fields.items()):
            Namespace.objects.filter(pk=row.pk).update(**fields)


def mirror(name: str, *, exact: bool = True) -> None:
    """Without `exact`, the namespace list may be stale. The watcher queues this after each event."""
    with locked(f"tenant:{name}"):
        obj = cluster().get(TENANTS, name)
        namespaces, departed = _read_namespaces(name, exact=exact)
        record = _record_for(name, obj)
        if record is None:
            return
        if record.source == Tenant.Source.MANIFEST and obj is None and not namespaces:
            forget_tenant(record)
            return
        tenant_uid = obj["metadata"]["uid"] if obj else ""
        with transaction.atomic():
            if tenant_uid not in ("", record.uid):
                record_uid(record, tenant_uid)
            _forget_namespaces(record, tenant_uid, departed)
            _mirror_namespaces(record, tenant_uid, namespaces)
            note_changes(record, obj, namespaces)
            record.note(status=status_of(obj))
    is_behind = record.source == Tenant.Source.PORTAL and not is_published(record, obj)
    if is_behind or (obj and not has_resolved(record, obj)):
        enqueue(Task.PUBLISH, name)


@app.task(name=Task.MIRROR, base=DatabaseTask)
def mirror_after_event(name: str) -> None:
    mirror(name, exact=False)


@app.task(name=Task.MIRROR_STATUS, base=DatabaseTask)
def mirror_status(name: str) -> None:
    """Mirrors only the status if nothing else differs, which avoids a costly list of namespaces."""
    with locked(f"tenant:{name}"):
        obj, record = cluster().get(TENANTS, name), Tenant.objects.filter(name=name).first()
        if obj and record and matches_except_status(record, obj):
            record.note(status=status_of(obj))
            return
    mirror(name, exact=False)


def matches_except_status(record: Tenant, obj: Object) -> bool:
    rows, uid = record.namespaces.all(), obj["metadata"]["uid"]
    if record.uid != uid or any(row.held or row.tenant_uid != uid for row in rows):
        return False
    if sorted(row.name for row in rows) != status_of(obj).get("namespaces", []):
        return False
    if not has_resolved(record, obj):
        return False
    if record.source == Tenant.Source.MANIFEST:
        return (is_mirrored(record, obj) and metadata_of(obj) == record.metadata) or not is_importable(obj)
    return is_published(record, obj)
