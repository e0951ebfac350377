"""Provisions one namespace: revokes access, then sets limits, and only then grants access."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from enforcement.policy.namespaces.metadata import metadata_changes
from enforcement.policy.tenant import Tenant
from tenants.cluster.client import cluster
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import MANAGED_KINDS, NAMESPACES, NETWORK_POLICIES, RESOURCE_QUOTAS, Resource
from tenants.labels import GROUP, Object, is_managed, is_terminating, name_of, tenant_of
from tenants.runtime.queue import BusyError, Task, locked
from worker.celery import app
from worker.desired.changes import BINDINGS, Change, changes, revocations
from worker.desired.copies import entries_in
from worker.desired.isolation import isolation
from worker.desired.lockdown import lockdown
from worker.desired.objects import managed_objects, managed_quotas
from worker.provision.copies.pull_secrets import attach_before_access, pull_secrets_in
from worker.provision.copies.sync import sync_copies
from worker.provision.metadata import patch_metadata
from worker.provision.traffic import read_traffic
from worker.provision.writer import Writer, converge, read_inventory, read_tenant

_DUMMY_LIMIT = f"{GROUP}/recount"
# An owner is waiting for a new namespace, so its first objects are written together.
_MOST_AT_ONCE = 4
_COUNTS_OF_OURS = {"resourcequotas", *(f"count/{each.qualified}" for each in MANAGED_KINDS)}


def _revoke_without_plan(tenant: Tenant, namespace: Object, writer: Writer) -> None:
    revoked, cordon = lockdown(tenant, namespace, writer.present)
    writer.write(revoked)
    if cordon:
        name = name_of(namespace)
        writer.attempt(f"Namespace {name}", partial(patch_metadata, NAMESPACES, namespace, cordon))


def _read(name: str, kinds: Iterable[Resource], writer: Writer) -> tuple[Object, Tenant] | None:
    namespace = cluster().get(NAMESPACES, name)
    if namespace is None or not (tenant_name := tenant_of(namespace)):
        return None
    # Read the objects before the Tenant, so that a stalled task's writes fail on their old versions.
    writer.present = read_inventory(kinds, name)
    tenant = read_tenant(tenant_name)
    if tenant and tenant.is_incomplete:
        _revoke_without_plan(tenant, namespace, writer)
    # A missing or invalid Tenant changes nothing: only a person's request tears a namespace down.
    return None if tenant is None or tenant.error else (namespace, tenant.in_namespace(namespace))


def _quotas_pass(name: str, writer: Writer) -> Tenant | None:
    if (found := _read(name, [RESOURCE_QUOTAS], writer)) is None:
        return None
    namespace, tenant = found
    if is_terminating(namespace):
        return None
    if (wanted := managed_quotas(tenant, name)) is None:
        return _one_pass(name, writer)
    writer.write(changes(wanted, writer.present))
    return tenant


def _needs_no_order(change: Change) -> bool:
    """A new quota refuses the kinds that it counts until it has a status, so those must be written first."""
    counted = change.obj["spec"].get("hard", ()) if change.resource is RESOURCE_QUOTAS else ()
    return change.verb == "create" and _COUNTS_OF_OURS.isdisjoint(counted)


def _one_pass(name: str, writer: Writer, on_opening: Callable[[], None] = lambda: None) -> Tenant | None:
    if (found := _read(name, MANAGED_KINDS, writer)) is None:
        return None
    namespace, tenant = found
    if is_terminating(namespace):  # only revoke: its RoleBindings keep working until it is gone
        writer.write(revocations(managed_objects(tenant, name, {}), writer.present))
        return tenant
    policies = (obj for (resource, _), obj in writer.present.items() if resource is NETWORK_POLICIES)
    traffic = read_traffic(cluster(), name, policies)
    wanted = managed_objects(tenant, name, isolation(tenant, traffic).policies)

    writer.write(revocations(wanted, writer.present))
    if metadata := metadata_changes(tenant, namespace):
        writer.attempt(f"Namespace {name}", partial(patch_metadata, NAMESPACES, namespace, metadata))
    limits = [each for each in changes(wanted, writer.present) if each.resource not in BINDINGS]
    is_new = not any(resource in BINDINGS for resource, _ in writer.present)
    entries = entries_in(tenant, namespace) if is_new else []
    with ThreadPoolExecutor(_MOST_AT_ONCE if is_new and all(map(_needs_no_order, limits)) else 1) as pool:
        steps = [pool.submit(writer.write, [each]) for each in limits]
        steps.append(pool.submit(attach_before_access, name, pull_secrets_in(entries)))
    for step in steps:
        step.result()
    if writer.succeeded:
        if entries:
            on_opening()
        writer.write(each for each in changes(wanted, writer.present) if each.resource in BINDINGS)
    return tenant


@app.task(name=Task.PROVISION_NAMESPACE)
def provision_namespace(name: str) -> None:
    needs_copies = threading.Event()
    with locked(f"namespace:{name}"):
        converge(name, partial(_one_pass, name, on_opening=needs_copies.set))
    # A new namespace gets them at once, but after its access, which they must never hold up.
    if needs_copies.is_set():
        with suppress(BusyError, ClusterError):
            sync_copies(name)


@app.task(name=Task.PROVISION_QUOTAS)
def provision_quotas(name: str) -> None:
    """Provisions only the ResourceQuotas, with half the reads."""
    with locked(f"namespace:{name}"):
        converge(name, partial(_quotas_pass, name))


@app.task(name=Task.RECOUNT_QUOTAS)
def recount_quotas(name: str) -> None:
    """Makes Kubernetes recount the ResourceQuotas, by adding a dummy limit and removing it again.

    Otherwise a quota stays charged for a failed write for some minutes.
    """
    with locked(f"namespace:{name}"):
        for quota in filter(is_managed, cluster().items(RESOURCE_QUOTAS, name)):
            spec = quota["spec"] | {"hard": quota["spec"].get("hard", {}) | {_DUMMY_LIMIT: "0"}}
            cluster().replace(RESOURCE_QUOTAS, quota | {"spec": spec})
        converge(name, partial(_quotas_pass, name))
