"""Says which of a namespace's pods sleep removes, and why the others keep running."""

from collections.abc import Mapping
from datetime import UTC, datetime

from enforcement.policy.impact.workloads import is_live
from enforcement.policy.sleep.pods import is_gated, why_kept, workload_of
from enforcement.policy.sleep.record import record_of
from enforcement.policy.sleep.schedule import ASLEEP, State, state_at
from tenants.cluster.client import cluster
from tenants.cluster.resources import NAMESPACES, PODS
from tenants.labels import Object, name_of
from tenants.models import Operation
from tenants.queries.lookups import KeptWorkload, SleepPreview
from worker.operations import targets
from worker.operations.preconditions import conflict
from worker.provision.sleep.refusals import refused_workloads
from worker.provision.writer import read_tenant

_MOST_KEPT = 50
_EVADED = "it was created without the gate, or an operator removed that"


def sleep_preview(
    namespace: str, state: State, pods: list[Object], refused: Mapping[str, str], otherwise: str = ""
) -> SleepPreview:
    """`otherwise` is the reason for a pod that has no other to keep running."""

    def reason(pod: Object) -> str:
        refusal = refused.get(workload_of(pod))
        return why_kept(pod) or (refusal and f"its replacement would be refused: {refusal}") or otherwise

    live = list(filter(is_live, pods))
    reasons = [(workload_of(pod), reason(pod)) for pod in live if not is_gated(pod)]
    kept = [KeptWorkload(workload=name, reason=why) for name, why in sorted(set(reasons)) if why]
    return SleepPreview(
        namespace=namespace,
        asleep=state.asleep,
        until=state.until,
        removed=sum(not why for _, why in reasons),
        gated=len(live) - len(reasons),
        kept=kept[:_MOST_KEPT],
    )


def preview_sleep(operation: Operation) -> Object:
    namespace = targets.require_target(operation, cluster().get(NAMESPACES, operation.target))
    targets.check_still_in_tenant(operation, namespace)
    if (tenant := read_tenant(operation.tenant_name)) is None or tenant.error:
        raise conflict(f"the cluster has no valid Tenant object {operation.tenant_name}")
    tenant, name, record = tenant.in_namespace(namespace), name_of(namespace), record_of(namespace)
    state = state_at(tenant.spec.environment(tenant.environment).awake, ASLEEP, datetime.now(UTC))
    pods = cluster().items(PODS, name)
    refused = record.refused if record.since else refused_workloads(tenant, namespace, pods)
    return sleep_preview(name, state, pods, refused, _EVADED if record.settled else "").as_json()
