"""Provisions a tenant's cluster-wide roles, bindings and policies."""

from functools import partial

from enforcement.policy.tenant import Tenant
from tenants.cluster.client import cluster
from tenants.cluster.resources import NAMESPACES
from tenants.labels import TENANT, environment_of, is_managed, name_of
from tenants.runtime.queue import Task, locked
from worker.celery import app
from worker.desired.access import ACCESS_KINDS, access_keys, access_objects
from worker.desired.changes import Change, changes, revocations
from worker.desired.objects import Inventory
from worker.desired.policies import simplify_compile_error
from worker.provision.reports import ACCESS_KEY
from worker.provision.writer import Writer, converge, read_tenant


def _read_present(name: str) -> Inventory:
    """Gets roles and bindings by name, in case our label was removed. The rest come from a cache."""
    listed = {
        (resource, name_of(obj)): obj
        for resource in ACCESS_KINDS
        for obj in cluster().cached_items(resource, f"{TENANT}={name}")
    }
    exact = {key: cluster().get(*key) for key in access_keys(name)}
    return {key: obj for key, obj in (listed | exact).items() if obj}


def _one_pass(name: str, writer: Writer) -> Tenant | None:
    writer.present = _read_present(name)
    tenant = read_tenant(name)
    if tenant is None:
        managed = [(resource, obj) for (resource, _), obj in writer.present.items() if is_managed(obj)]
        writer.write(Change("delete", resource, obj) for resource, obj in managed)
    if tenant is None or tenant.error:
        return None
    namespaces = cluster().cached_items(NAMESPACES, f"{TENANT}={name}")
    wanted = access_objects(tenant, {name_of(each): environment_of(each) for each in namespaces})
    for key in wanted.keys() - writer.present.keys() - set(access_keys(name)):
        if found := cluster().get(*key):
            writer.present[key] = found
    writer.write(revocations(wanted, writer.present))
    writer.write(changes(wanted, writer.present))
    writer.problems = [simplify_compile_error(each) for each in writer.problems]
    return tenant


@app.task(name=Task.PROVISION_ACCESS)
def provision_access(name: str) -> None:
    with locked(f"access:{name}"):
        converge(ACCESS_KEY, partial(_one_pass, name))
