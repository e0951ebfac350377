"""Switches a tenant's source. A Tenant object is the portal's if it has the revision annotation."""

from django.db import transaction

from enforcement.policy.tenant import parse_tenant
from tenants.actions.base import EditConflictError
from tenants.actions.imports import import_tenant
from tenants.actions.operations import check_switchable
from tenants.actions.revisions import lock_specs
from tenants.cluster.client import cluster
from tenants.cluster.errors import ConflictError
from tenants.cluster.ownership import without_our_claim
from tenants.cluster.resources import TENANTS
from tenants.declared.objects import declared_in, has_references
from tenants.labels import REVISION, Object
from tenants.models import Operation, Tenant
from tenants.queries.expansion import for_manifest
from tenants.runtime.queue import BusyError, locked
from tenants.spec.tenant import TenantSpec
from worker.operations.preconditions import conflict
from worker.operations.writes import has_taken_effect, writing
from worker.sync.mirror import mirror
from worker.sync.publish import is_mirrored, is_published, publish
from worker.sync.resolved import write_resolved


def _write(obj: Object, record: Tenant, revision: str | None) -> None:
    """Each write leaves the effective spec as it is. For a manifest, the spec names its plan and teams."""
    if revision:
        obj = obj | {"spec": record.effective}
    elif record.resolved:
        # This is a write of its own, because we would own the fields that the last one changed.
        obj = cluster().replace(TENANTS, write_resolved(record, obj) | {"spec": record.declared})
    metadata = obj["metadata"] | ({} if revision else without_our_claim(obj))
    annotations = (metadata.get("annotations") or {}) | {REVISION: revision}
    metadata["annotations"] = {key: value for key, value in annotations.items() if value is not None}
    cluster().replace(TENANTS, obj | {"metadata": metadata})


def _spec_after(record: Tenant) -> TenantSpec:
    if record.source == Tenant.Source.MANIFEST:
        return record.declared_spec
    if not has_references(record.declared):
        return record.spec
    return declared_in({"spec": for_manifest(record.declared, record)})


@transaction.atomic
def _switch(name: str, source: str) -> None:
    lock_specs()  # an edit that is saved after this must see the new source
    record, obj = Tenant.objects.filter(name=name).first(), cluster().get(TENANTS, name)
    if record is None or obj is None or (tenant := parse_tenant(obj)).error:
        raise conflict(f"the cluster has no valid Tenant object {name}")
    if record.source == source:
        raise conflict(f"the source of tenant {name} is already {source}")
    try:
        check_switchable(record)
    except EditConflictError as error:
        raise conflict(str(error)) from None
    if record.source == Tenant.Source.PORTAL and not is_published(record, obj):
        raise conflict(f"tenant {name} has an edit that is not in the cluster yet")
    revision = str(record.revision) if source == Tenant.Source.PORTAL else None
    if revision and not (is_mirrored(record, obj) and tenant.spec.as_written() == record.effective):
        raise BusyError(name)  # its manifest was applied again since the mirror
    problems = record.problems
    record = import_tenant(name, _spec_after(record), revision)
    if problems := problems or record.problems:
        raise conflict(f"tenant {name} has a problem to solve first: {problems[0]}")
    try:
        _write(obj, record, revision)
    except ConflictError:
        raise BusyError(name) from None  # the object has changed: retry


def switch_source(operation: Operation) -> Object:
    name, source = operation.tenant_name, operation.arguments["source"]
    publish(name)
    mirror(name)
    with locked(f"tenant:{name}"), locked(f"status:{name}"):
        is_switched = Tenant.objects.filter(name=name, source=source).exists()
        if not has_taken_effect(operation, looks_done=is_switched):
            with writing(operation):
                _switch(name, source)
    return {"source": source}
