"""Puts a namespace to sleep or wakes it for a person, by setting the annotation that kubectl would."""

from contextlib import suppress
from datetime import UTC, datetime

from enforcement.admission.namespaces.rules import check_caller
from enforcement.policy.sleep.schedule import State, override_at, state_at
from tenants.cluster.client import cluster
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import NAMESPACES
from tenants.labels import STAY, Object
from tenants.models import Operation
from tenants.models.operation_kinds import Kind
from tenants.queries.lookups import SleepState
from tenants.runtime.queue import BusyError
from worker.operations import targets
from worker.operations.namespaces import caller_of
from worker.operations.transfers import published_tenant
from worker.operations.writes import has_taken_effect, writing
from worker.provision.sleep.task import sync_sleep
from worker.sync.mirror import mirror


def override_window(operation: Operation) -> Object:
    asked, now = str(State(asleep=operation.kind == Kind.SLEEP_NAMESPACE)), datetime.now(UTC)
    with targets.mirroring_on_refusal(operation):
        namespace = targets.require_target(operation, cluster().get(NAMESPACES, operation.target))
        targets.check_still_in_tenant(operation, namespace)
        tenant = published_tenant(operation.tenant_name).in_namespace(namespace)
        window = tenant.spec.environment(tenant.environment).awake
        if not has_taken_effect(operation, looks_done=False):
            check_caller(tenant, caller_of(operation))
            override = override_at(window, asked, now)
            with writing(operation):
                targets.patch_metadata(namespace, {"annotations": {STAY: override and str(override)}})
    with suppress(BusyError, ClusterError):  # the watcher queues whatever is left
        sync_sleep(operation.target)
    mirror(operation.tenant_name)
    return SleepState.model_validate(state_at(window, asked, now)).as_json()
