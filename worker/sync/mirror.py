"""Copies what the cluster holds of a tenant into the database, where the portal can read it."""

from django.db import transaction

from enforcement.tenant import parse_tenant
from tenants.actions.imports import forget_tenant, import_tenant
from tenants.cluster.client import cluster
from tenants.cluster.resources import NAMESPACES, TENANTS
from tenants.labels import REVISION, TENANT, Object, annotations_of, is_terminating, name_of, tenant_of
from tenants.manifests.tenant import metadata_of
from tenants.models import Namespace, Tenant
from tenants.queue import Task, enqueue, locked
from worker.sync.publish import is_published, knows_revision


def status_of(obj: Object | None) -> Object:
    """Without its conditions when they describe an earlier generation."""
    if obj is None:
        return {}
    status: Object = obj.get("status") or {}
    return (
        status
        if status.get("observedGeneration") == obj["metadata"]["generation"]
        else status | {"conditions": []}
    )


def _record_for(name: str, obj: Object | None) -> Tenant | None:
    record = Tenant.objects.filter(name=name).first()
    if obj is None:
        return record
    if record and record.source == Tenant.Source.PORTAL and knows_revision(record, obj):
        return record
    tenant = parse_tenant(obj)
    return (
        record
        if tenant.error
        else import_tenant(name, tenant.spec, annotations_of(obj).get(REVISION), metadata_of(obj))
    )


def _mirror_namespaces(record: Tenant, found: list[Object]) -> None:
    rows = {row.name: row for row in record.namespaces.all()}
    for namespace in found:
        metadata = namespace["metadata"]
        row = rows.pop(name_of(namespace), None)
        if row is None or (row.uid, row.terminating) != (metadata["uid"], is_terminating(namespace)):
            fields = {
                "tenant": record,
                "uid": metadata["uid"],
                "terminating": is_terminating(namespace),
                "created_at": metadata["creationTimestamp"],
            }
            Namespace.objects.update_or_create(name=name_of(namespace), defaults=fields)
    if rows:
        record.namespaces.filter(name__in=rows).delete()


def _namespaces_of(name: str, *, exact: bool) -> list[Object]:
    if exact:
        return cluster().items(NAMESPACES, label_selector=f"{TENANT}={name}")
    found = cluster().cached_items(NAMESPACES, f"{TENANT}={name}")
    # The cache may not have one that an order has just made.
    rows = Namespace.objects.filter(tenant__name=name).values_list("name", flat=True)
    doubted = (cluster().get(NAMESPACES, each) for each in set(rows) - set(map(name_of, found)))
    return found + [each for each in doubted if each and tenant_of(each) == name]


def mirror(name: str, *, exact: bool = True) -> None:
    """The watcher's requests need not be exact: it asks again after each event."""
    with locked(f"tenant:{name}"):
        obj = cluster().get(TENANTS, name)
        namespaces = _namespaces_of(name, exact=exact)
        record = _record_for(name, obj)
        if record is None:
            return
        if record.source == Tenant.Source.MANIFEST and obj is None and not namespaces:
            forget_tenant(record)
            return
        with transaction.atomic():
            _mirror_namespaces(record, namespaces)
            record.note(status=status_of(obj))
    if record.source == Tenant.Source.PORTAL and not is_published(record, obj):
        enqueue(Task.PUBLISH, name)


def mirror_status(name: str) -> None:
    """For when nothing else has changed. It saves a list of namespaces, which grows with the cluster."""
    with locked(f"tenant:{name}"):
        obj, record = cluster().get(TENANTS, name), Tenant.objects.filter(name=name).first()
        if obj and record and agrees_but_for_status(record, obj):
            record.note(status=status_of(obj))
            return
    mirror(name, exact=False)


def agrees_but_for_status(record: Tenant, obj: Object) -> bool:
    if sorted(row.name for row in record.namespaces.all()) != status_of(obj).get("namespaces", []):
        return False
    if record.source == Tenant.Source.MANIFEST:
        tenant = parse_tenant(obj)
        return bool(tenant.error) or (tenant.spec == record.spec and metadata_of(obj) == record.metadata)
    return is_published(record, obj)
