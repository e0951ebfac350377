"""Changes a namespace's tenant or environment. Each is idempotent, and changes only what is managed."""

from collections.abc import Callable
from contextlib import suppress

from enforcement.admission.namespaces import rules
from enforcement.admission.verdict import refuse_all
from enforcement.ledger.client import Ledger
from enforcement.policy.managed_metadata import MetadataPatch, merge_into
from enforcement.policy.namespaces.metadata import metadata_changes, metadata_removal
from enforcement.policy.tenant import Tenant
from tenants.actions.transfers import record_unbinding
from tenants.cluster.client import cluster
from tenants.cluster.resources import MANAGED_KINDS, NAMESPACES
from tenants.labels import (
    ENVIRONMENT,
    EXPIRES,
    STAY,
    Object,
    environment_of,
    is_managed,
    is_terminating,
    name_of,
    tenant_of,
)
from tenants.manifests.copies import entries_for
from tenants.models import Operation
from tenants.runtime.connections import ledger_redis
from tenants.runtime.queue import BusyError, Task, enqueue, locked
from tenants.spec.access import left_behind
from worker.desired.changes import Change, revocations
from worker.desired.copies import entries_in
from worker.desired.objects import Inventory, managed_objects
from worker.operations import targets
from worker.operations.bindings import unbind_in
from worker.operations.preconditions import conflict
from worker.operations.writes import has_taken_effect, require_waiting, writing
from worker.provision.copies.pruning import remove_copies
from worker.provision.metadata import remove_metadata
from worker.provision.namespace import provision_namespace
from worker.provision.writer import Writer, read_inventory, read_tenant
from worker.sync.mirror import mirror
from worker.sync.publish import publish


def adoption_obstacles(namespace: Object) -> list[str]:
    obstacles = [*rules.protected_name(name_of(namespace)), *rules.owner_references(namespace, None)]
    if name_of(namespace) == "default":  # owners could redirect every pod's API requests
        obstacles.append("namespace default holds the API server's own Service")
    if tenant := tenant_of(namespace):
        obstacles.append(f"namespace {name_of(namespace)} is in tenant {tenant}")
    if is_terminating(namespace):
        obstacles.append(f"namespace {name_of(namespace)} is being deleted")
    return obstacles


def published_tenant(name: str) -> Tenant:
    publish(name)  # the tenant may have just been created
    tenant = read_tenant(name)
    if tenant is None or tenant.error:
        raise conflict(f"the cluster has no valid Tenant object {name}")
    return tenant


def _transfer(operation: Operation, destination: str | None, relabel: Callable[[Object], None]) -> None:
    """Holds the namespace's lock, so that provisioning cannot restore the access that `relabel` revokes."""
    with (
        targets.mirroring_on_refusal(operation),
        locked(f"namespace:{operation.target}"),
        locked(f"copies:{operation.target}"),
    ):
        found = cluster().get(NAMESPACES, operation.target)
        is_same = found is not None and operation.target_uid in ("", found["metadata"]["uid"])
        is_there = found is not None and is_same and tenant_of(found) == destination
        if not has_taken_effect(operation, looks_done=is_there):
            relabel(targets.require_target(operation, found))


def _label_for(operation: Operation, tenant: Tenant, namespace: Object) -> None:
    # The tenant's usage cannot grow until the watcher has counted the incoming namespace.
    if tenant.limits.resources:
        Ledger(ledger_redis()).request_recount(tenant.lineage_names)
    # A namespace keeps its environment only in a tenant that has one of that name.
    wanted = operation.arguments.get("environment", environment_of(namespace))
    label: MetadataPatch = {"labels": {ENVIRONMENT: wanted if wanted in tenant.spec.environments else None}}
    relabelled = {"metadata": dict(namespace["metadata"])}
    merge_into(relabelled, label)
    patch = metadata_changes(tenant, relabelled)
    if (tenant_of(namespace), environment_of(namespace)) != (tenant.name, wanted):
        patch.setdefault("annotations", {})[EXPIRES] = None  # nobody asked for that end in this place
        patch["annotations"][STAY] = None  # from now on, it follows its new window
    with writing(operation):
        targets.patch_metadata(namespace, patch | {"labels": patch.get("labels", {}) | label["labels"]})


def _write_managed(operation: Operation, *, delete: bool, kept: Inventory | None = None) -> None:
    writer = Writer()
    writer.present = read_inventory(MANAGED_KINDS, operation.target)
    require_waiting(operation)  # or these objects could belong to a later operation
    writer.write(revocations(kept or {}, writer.present))
    if delete:
        managed = [(kind, obj) for (kind, _), obj in writer.present.items() if is_managed(obj)]
        writer.write([Change("delete", kind, obj) for kind, obj in managed])
    writer.raise_problems()


def _provision_and_mirror(namespace: str, *tenants: str) -> None:
    with suppress(BusyError):  # another task is already provisioning it
        provision_namespace(namespace)
    for tenant in tenants:
        enqueue(Task.PROVISION_ACCESS, tenant)
        mirror(tenant)


def adopt_namespace(operation: Operation) -> None:
    def relabel(namespace: Object) -> None:
        refuse_all(operation.tenant_name, adoption_obstacles(namespace))
        _label_for(operation, published_tenant(operation.tenant_name), namespace)

    _transfer(operation, operation.tenant_name, relabel)
    _provision_and_mirror(operation.target, operation.tenant_name)


def move_namespace(operation: Operation) -> Object:
    destination = operation.arguments["destination"]

    def relabel(namespace: Object) -> None:
        targets.check_still_in_tenant(operation, namespace)
        tenant = published_tenant(destination)
        _write_managed(operation, delete=False)
        remove_copies(namespace, entries_in(tenant, namespace))
        _label_for(operation, tenant, namespace)

    _transfer(operation, destination, relabel)
    _provision_and_mirror(operation.target, destination, operation.tenant_name)
    return {"destination": destination}


def _leave_environment(operation: Operation, tenant: Tenant, namespace: Object, wanted: str) -> None:
    """Ends what only the old environment gave, so that neither one's people meet the other's Secrets."""
    name = name_of(namespace)
    _write_managed(operation, delete=False, kept=managed_objects(tenant.in_environment(wanted), name, {}))
    people = left_behind(tenant.spec, name, environment_of(namespace), wanted)
    if people and (cleared := unbind_in(namespace, people)):
        record_unbinding(operation, cleared)
    old, coming = entries_in(tenant, namespace), entries_for(tenant.spec, tenant.name, name, wanted)
    remove_copies(namespace, coming, unchanged=[each for each in coming if each in old])


def change_environment(operation: Operation) -> Object:
    wanted = operation.arguments["environment"]
    with (
        targets.mirroring_on_refusal(operation),
        locked(f"namespace:{operation.target}"),
        locked(f"copies:{operation.target}"),
    ):
        namespace = targets.require_target(operation, cluster().get(NAMESPACES, operation.target))
        targets.check_still_in_tenant(operation, namespace)
        if not has_taken_effect(operation, looks_done=environment_of(namespace) == wanted):
            tenant = published_tenant(operation.tenant_name)
            if wanted and wanted not in tenant.spec.environments:
                raise conflict(f"tenant {tenant.name} no longer has an environment {wanted}")
            _leave_environment(operation, tenant, namespace, wanted)
            _label_for(operation, tenant, namespace)
    _provision_and_mirror(operation.target, operation.tenant_name)
    return {"environment": wanted}


def release_namespace(operation: Operation) -> None:
    def relabel(namespace: Object) -> None:
        targets.check_still_in_tenant(operation, namespace)
        _write_managed(operation, delete=False)
        remove_copies(namespace, [])
        remove_metadata(operation.target)
        with writing(operation):
            targets.patch_metadata(namespace, metadata_removal(namespace))

    _transfer(operation, None, relabel)
    # Delete the managed objects last: while the tenant label is on, provisioning would recreate them.
    with locked(f"namespace:{operation.target}"):
        namespace = cluster().get(NAMESPACES, operation.target)
        if namespace and tenant_of(namespace) is None:  # an operator may have adopted it before a retry
            _write_managed(operation, delete=True)
    _provision_and_mirror(operation.target, operation.tenant_name)
