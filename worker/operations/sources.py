"""Switching a tenant's source. In the cluster, the revision annotation alone says which it is."""

from http import HTTPStatus

from django.db import transaction

from enforcement.policy.tenant import parse_tenant
from tenants.actions.base import EditConflictError
from tenants.actions.imports import import_tenant
from tenants.actions.revisions import lock_specs
from tenants.actions.sources import check_switchable
from tenants.cluster.client import cluster
from tenants.cluster.errors import ConflictError, RefusedError
from tenants.cluster.ownership import without_our_claim
from tenants.cluster.resources import TENANTS
from tenants.labels import REVISION, Object
from tenants.models import Operation, Tenant
from tenants.runtime.queue import BusyError, locked
from worker.operations.writes import has_taken_effect, writing
from worker.sync.mirror import mirror
from worker.sync.publish import is_published, publish


def _write(obj: Object, revision: str | None) -> None:
    metadata = obj["metadata"] | ({} if revision else without_our_claim(obj))
    annotations = (metadata.get("annotations") or {}) | {REVISION: revision}
    metadata["annotations"] = {key: value for key, value in annotations.items() if value is not None}
    try:
        cluster().replace(TENANTS, obj | {"metadata": metadata})
    except ConflictError:
        raise BusyError(metadata["name"]) from None  # it changed under us: start again


@transaction.atomic
def _switch(name: str, source: str) -> None:
    lock_specs()  # an edit saved from here on must meet the new source
    record, obj = Tenant.objects.filter(name=name).first(), cluster().get(TENANTS, name)
    if record is None or obj is None or (tenant := parse_tenant(obj)).error:
        raise RefusedError(f"the cluster has no valid Tenant object {name}", HTTPStatus.CONFLICT)
    if record.source == source:
        raise RefusedError(f"the source of tenant {name} is already {source}", HTTPStatus.CONFLICT)
    try:
        check_switchable(record)
    except EditConflictError as error:
        raise RefusedError(str(error), HTTPStatus.CONFLICT) from None
    if record.source == Tenant.Source.PORTAL and not is_published(record, obj):
        raise RefusedError(f"tenant {name} has an edit that is not in the cluster yet", HTTPStatus.CONFLICT)
    revision = str(record.revision) if source == Tenant.Source.PORTAL else None
    if revision and tenant.spec.as_written() != record.effective:
        raise BusyError(name)  # its manifest was applied again since the mirror
    _write(obj, revision)
    import_tenant(name, tenant.spec, revision)


def switch_source(operation: Operation) -> Object:
    name, source = operation.tenant_name, operation.arguments["source"]
    publish(name)
    mirror(name)
    with locked(f"tenant:{name}"):
        is_switched = Tenant.objects.filter(name=name, source=source).exists()
        if not has_taken_effect(operation, looks_done=is_switched):
            with writing(operation):
                _switch(name, source)
    return {"source": source}
