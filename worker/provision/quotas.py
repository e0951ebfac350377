"""Takes a changed limit to all of a tenant's namespaces, with one request for each."""

import random
import time
from collections import defaultdict

from tenants.cluster.client import cluster
from tenants.cluster.resources import NAMESPACES, RESOURCE_QUOTAS
from tenants.labels import TENANT, is_terminating, name_of
from tenants.runtime.queue import Lane, Task, enqueue, locked
from worker.celery import app
from worker.desired.changes import quota_updates
from worker.desired.objects import SELECTOR, Inventory
from worker.provision.namespace import provision_quotas
from worker.provision.writer import Writer, read_tenant

# After this long the task makes way, so that urgent tasks do not wait for a large tenant.
TURN_SECONDS = 0.5


def _take_a_turn(name: str) -> bool:
    """Returns whether it made progress and ran out of time."""
    # Read the quotas first, so that a write fails on its version if anyone has acted on something newer.
    present: defaultdict[str, Inventory] = defaultdict(dict)
    for quota in cluster().cached_items(RESOURCE_QUOTAS, f"{SELECTOR},{TENANT}={name}"):
        present[quota["metadata"]["namespace"]][RESOURCE_QUOTAS, name_of(quota)] = quota
    namespaces = cluster().cached_items(NAMESPACES, f"{TENANT}={name}")
    tenant = read_tenant(name)
    if tenant is None or tenant.error:
        return False
    random.shuffle(namespaces)  # or those whose writes are refused could use up every turn
    deadline, has_progressed = time.monotonic() + TURN_SECONDS, False
    for namespace in namespaces:
        place = name_of(namespace)
        updates = quota_updates(tenant.in_namespace(namespace), place, present[place])
        if is_terminating(namespace) or not updates:
            continue
        writer = Writer()
        writer.write(updates)
        if writer.raced:  # a quota's status changes with each pod
            provision_quotas(place)
        else:
            writer.report(name, place)
        has_progressed |= writer.succeeded
        if time.monotonic() >= deadline:
            return has_progressed
    return False


@app.task(name=Task.UPDATE_QUOTAS)
def update_quotas(name: str) -> None:
    """A namespace that needs more than an update of its quotas gets a task of its own."""
    with locked(f"quotas:{name}"):
        is_unfinished = _take_a_turn(name)
    if is_unfinished:
        enqueue(Task.UPDATE_QUOTAS, name, Lane.BULK)
