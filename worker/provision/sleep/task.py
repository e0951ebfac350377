"""One pass over a namespace's sleep. The watcher queues passes until nothing is left to do.

Each step waits for the one before it to be seen: the label sends new pods to the gate, the ledger holds the
pods' room, and only then are they removed.
"""

import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from enforcement.ledger.holds import hold_of, stored_hold
from enforcement.policy.sleep.record import SleepRecord
from enforcement.policy.tenant import Tenant
from tenants.cluster.client import cluster
from tenants.cluster.resources import CLUSTER_ROLE_BINDINGS, NAMESPACES, PODS
from tenants.labels import Object, is_terminating, name_of, tenant_of
from tenants.runtime.connections import ledger_redis
from tenants.runtime.queue import BusyError, Task, locked
from worker.celery import app
from worker.desired.sleep import (
    NOTICE_SECONDS,
    WITH_REPLICAS,
    Desired,
    desired_sleep,
    needs_hold,
    removable,
    with_hold,
)
from worker.install.break_glass import SWITCH, is_break_glass
from worker.install.waking import delete_job, gated_pods, remove_gate, skipped_jobs
from worker.provision.metadata import patch_metadata
from worker.provision.sleep.refusals import refused_workloads
from worker.provision.writer import Writer, read_tenant

# Well inside the lock's lifetime. A namespace with more pods takes several passes.
_SLICE_SECONDS = 3


def _for_each(objects: Iterable[Object], write: Callable[[Object], object]) -> None:
    writer, deadline = Writer(), time.monotonic() + _SLICE_SECONDS
    for obj in objects:
        if time.monotonic() > deadline:
            raise BusyError(name_of(obj))
        writer.attempt(name_of(obj), partial(write, obj))
    writer.raise_problems()


def _remove(pod: Object) -> None:
    """Not an eviction: a disruption budget would wait for ever for the gated replacements to be ready."""
    cluster().delete(PODS, name_of(pod), pod["metadata"]["namespace"], uid=pod["metadata"]["uid"])


def _save(namespace: Object, desired: Desired) -> bool:
    if changes := desired.changes(namespace):
        patch_metadata(NAMESPACES, namespace, changes)
    return bool(changes)


def _without_needless_hold(name: str, record: SleepRecord, pods: list[Object]) -> SleepRecord:
    replicas = {
        f"{kind.kind}/{name_of(each)}": each["spec"]["replicas"]
        for kind in (WITH_REPLICAS if record.removed else ())
        for each in cluster().items(kind, name)
    }
    return record if needs_hold(record, pods, replicas, time.time()) else replace(record, removed={}, held={})


def _sleep(tenant: Tenant, namespace: Object, desired: Desired, *, is_enforcing: bool) -> None:
    name, record, now = name_of(namespace), desired.record, time.time()
    pods = cluster().items(PODS, name)
    leaving = removable(pods, record) if is_enforcing and not record.settled else []
    if leaving:
        record = replace(record, refused=record.refused | refused_workloads(tenant, namespace, leaving))
        leaving = removable(leaving, record)
    if leaving:
        record = with_hold(record, pods, leaving, now)
    else:
        is_settled = record.settled or (is_enforcing and now > record.since + NOTICE_SECONDS)
        record = replace(_without_needless_hold(name, record, pods), settled=is_settled)
    if _save(namespace, desired._replace(record=record)) or not leaving:
        return
    is_limited = PODS.qualified in tenant.limits.resources
    if not is_limited or stored_hold(ledger_redis(), tenant.name, name) == hold_of(namespace):
        _for_each(leaving, _remove)


def _wake(name: str) -> list[Object]:
    pods = cluster().items(PODS, name)
    _for_each(gated_pods(pods), partial(remove_gate, cluster()))
    return pods


def _one_pass(name: str) -> None:
    namespace = cluster().get(NAMESPACES, name)
    if namespace is None or is_terminating(namespace):
        return
    if not (tenant_name := tenant_of(namespace)):  # it has been released
        _wake(name)
        return
    if (tenant := read_tenant(tenant_name)) is None or tenant.error:
        return
    tenant = tenant.in_namespace(namespace)
    is_enforcing = not is_break_glass(cluster().get(CLUSTER_ROLE_BINDINGS, SWITCH))
    desired = desired_sleep(tenant, namespace, datetime.now(UTC), is_enforcing=is_enforcing)
    if desired.asleep:
        _sleep(tenant, namespace, desired, is_enforcing=is_enforcing)
        return
    has_just_woken = _save(namespace, desired)
    pods = _wake(name)
    if not has_just_woken:
        _save(namespace, desired._replace(record=_without_needless_hold(name, desired.record, pods)))


@app.task(name=Task.SYNC_SLEEP)
def sync_sleep(name: str) -> None:
    with locked(f"sleep:{name}"):
        try:
            _one_pass(name)
        finally:
            _for_each(skipped_jobs(cluster(), name), partial(delete_job, cluster()))
