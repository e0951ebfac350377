"""Deletes a tenant. This never deletes a namespace."""

from django.db import transaction

from enforcement.admission.tenants import deletion_obstacles
from enforcement.admission.verdict import refuse_all
from tenants.actions.imports import forget_tenant
from tenants.cluster.client import cluster
from tenants.cluster.resources import NAMESPACES, TENANTS
from tenants.labels import TENANT, name_of
from tenants.models import Operation, Tenant
from tenants.runtime.queue import locked
from worker.operations.preconditions import check_preconditions, conflict
from worker.operations.targets import mirroring_on_refusal
from worker.operations.writes import require_waiting, writing
from worker.sync.publish import publish


@transaction.atomic
def _forget(operation: Operation, record: Tenant) -> None:
    """The write that takes effect: until the row is gone, the Tenant object can be published again."""
    with writing(operation):
        forget_tenant(record)


def _children(record: Tenant) -> set[str]:
    """In the database or in the cluster. One that has just been moved away is published first."""

    def in_cluster() -> set[str]:
        found = cluster().items(TENANTS)
        return {name_of(each) for each in found if (each.get("spec") or {}).get("parent") == record.name}

    names = set(record.children.values_list("name", flat=True))
    moved = in_cluster() - names - {record.name}
    for name in moved:
        publish(name)
    return (names | (in_cluster() if moved else set())) - {record.name}


def delete_tenant(operation: Operation) -> None:
    name = operation.tenant_name
    if operation.took_effect:
        return
    with mirroring_on_refusal(operation), locked(f"tenant:{name}"):
        obj = cluster().get(TENANTS, name)
        has_namespaces = bool(cluster().items(NAMESPACES, label_selector=f"{TENANT}={name}"))
        check_preconditions(operation)
        record = Tenant.objects.get(name=name)
        if record.source == Tenant.Source.MANIFEST:
            raise conflict(f"tenant {name} is now managed by a manifest")
        obstacles = deletion_obstacles(
            prevented=record.spec.prevent_deletion, has_namespaces=has_namespaces, children=_children(record)
        )
        refuse_all(name, obstacles)
        require_waiting(operation)
        if obj:
            cluster().delete(TENANTS, name, uid=obj["metadata"]["uid"])
        _forget(operation, record)
