"""Deleting a tenant, which never takes a namespace with it."""

from django.db import transaction

from enforcement.admission.tenants import deletion_obstacles
from enforcement.admission.verdict import refuse_all
from tenants.actions.imports import forget_tenant
from tenants.cluster.client import cluster
from tenants.cluster.resources import NAMESPACES, TENANTS
from tenants.labels import TENANT
from tenants.models import Operation, Tenant
from tenants.runtime.queue import locked
from worker.operations.preconditions import check_preconditions, conflict
from worker.operations.targets import mirroring_refusals
from worker.operations.writes import require_waiting, writing


@transaction.atomic
def _forget(operation: Operation, record: Tenant) -> None:
    """Until the record goes, the Tenant object can be published again. So this is what takes effect."""
    with writing(operation):
        forget_tenant(record)


def delete_tenant(operation: Operation) -> None:
    name = operation.tenant_name
    if operation.took_effect:
        return
    with mirroring_refusals(operation), locked(f"tenant:{name}"):
        obj = cluster().get(TENANTS, name)
        has_namespaces = bool(cluster().items(NAMESPACES, label_selector=f"{TENANT}={name}"))
        check_preconditions(operation)
        record = Tenant.objects.get(name=name)
        if record.source == Tenant.Source.MANIFEST:
            raise conflict(f"tenant {name} is now managed by a manifest")
        refuse_all(
            name, deletion_obstacles(prevented=record.spec.prevent_deletion, has_namespaces=has_namespaces)
        )
        require_waiting(operation)
        if obj:
            cluster().delete(TENANTS, name, uid=obj["metadata"]["uid"])
        _forget(operation, record)
