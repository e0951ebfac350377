"""Provisions a tenant's cluster-wide roles, bindings and policies."""

from functools import partial

from enforcement.policy.tenant import Tenant
from tenants.cluster.client import cluster
from tenants.cluster.resources import NAMESPACES, TENANT_ACCESS, TENANT_POLICIES
from tenants.labels import TENANT, is_managed, name_of
from tenants.runtime.queue import Task, locked
from worker.celery import app
from worker.desired.access import access_keys, access_objects
from worker.desired.changes import Change, changes, revocations
from worker.desired.objects import Inventory
from worker.desired.policies import in_authors_terms
from worker.provision.reports import TENANT_ITSELF
from worker.provision.writer import Writer, converge, read_tenant


def _read_present(name: str) -> Inventory:
    """The roles and bindings exactly, even if someone took our label off. The watcher rechecks the rest."""
    listed = {
        (resource, name_of(obj)): obj
        for resource in (*TENANT_ACCESS, *TENANT_POLICIES)
        for obj in cluster().cached_items(resource, f"{TENANT}={name}")
    }
    exact = {key: cluster().get(*key) for key in access_keys(name)}
    return {key: obj for key, obj in (listed | exact).items() if obj}


def _one_pass(name: str, writer: Writer) -> Tenant | None:
    writer.present = _read_present(name)
    tenant = read_tenant(name)
    if tenant is None:
        writer.write(
            [Change("delete", key[0], obj) for key, obj in writer.present.items() if is_managed(obj)]
        )
    if tenant is None or tenant.error:
        return None
    namespaces = cluster().cached_items(NAMESPACES, f"{TENANT}={name}")
    wanted = access_objects(tenant, list(map(name_of, namespaces)))
    for key in wanted.keys() - writer.present.keys() - set(access_keys(name)):
        if found := cluster().get(*key):
            writer.present[key] = found
    writer.write(revocations(wanted, writer.present))
    writer.write(changes(wanted, writer.present))
    writer.problems = [in_authors_terms(each) for each in writer.problems]
    return tenant


@app.task(name=Task.PROVISION_ACCESS)
def provision_access(name: str) -> None:
    with locked(f"access:{name}"):
        converge(TENANT_ITSELF, partial(_one_pass, name))
