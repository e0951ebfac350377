"""Describes a plan, and the steps before and after it, for the command's output."""

from collections import Counter
from collections.abc import Iterator

from tenants.capsule.findings import Findings
from tenants.capsule.replication import title_of
from tenants.cluster.client import Cluster
from tenants.labels import TENANT, is_terminating, name_of
from worker.tools.capsule import marks
from worker.tools.capsule.plan import Plan, TenantPlan
from worker.tools.capsule.snapshot import Snapshot
from worker.tools.capsule.webhooks import controller_namespace
from worker.tools.upgrade.report import Candidate, examine


def _finding_lines(findings: Findings) -> Iterator[str]:
    yield from (f"  warning: {each}" for each in findings.warnings)
    yield from (f"  cannot be carried over: {each}" for each in findings.losses)


def _steps(plan: TenantPlan) -> Iterator[str]:
    if not plan.is_imported:
        yield "import it"
    for namespace in plan.to_take:
        yield f"take over namespace {name_of(namespace)}, and remove its ownerReference"
    if plan.to_hand_over:
        yield f"take over {len(plan.to_hand_over)} of Capsule's replicas, as its copies and objects"
    for resource, patch in plan.to_disarm:
        yield f"turn off pruningOnDelete on {title_of(resource.typed(patch))}, and take its finalizer off"
    if plan.volumes:
        yield f"keep other tenants from its volumes: {', '.join(map(name_of, plan.volumes))}"
    if plan.release != ({}, None):
        yield "take the namespaces and the finalizer off Capsule's Tenant"
    if counts := Counter(resource.kind for resource, _ in plan.to_retire):
        kinds = ", ".join(f"{count} {kind}" for kind, count in counts.items())
        yield f"once ours are in place, delete Capsule's objects: {kinds}"


def plan_lines(plan: Plan) -> Iterator[str]:
    if about_all := list(_finding_lines(plan.findings)):
        yield from ("All tenants", *about_all, "")
    for each in plan.tenants:
        yield f"Tenant {each.name}"
        if each.is_done and not each.obstacles:
            yield "  has been migrated"
        else:
            yield from (f"  {step}" for step in _steps(each) if not each.obstacles)
            yield from _finding_lines(each.findings)
            yield from (f"  error: {obstacle}" for obstacle in each.obstacles)
        yield ""


def defaults_lines(cluster: Cluster, plan: Plan) -> Iterator[str]:
    """What Allotment's secure defaults would refuse. Capsule allows whatever a tenant does not forbid."""
    candidates = {each.name: Candidate(each.spec, each.namespaces) for each in plan.tenants if each.spec}
    to_move = {each.name for each in plan.tenants if each.to_take}
    for name, report in examine(cluster, candidates).items() if to_move else ():
        if name in to_move and (lines := list(report.lines(is_upgrade=False))):
            yield f"What Allotment's defaults change for tenant {name}"
            yield from (f"  {each}" for each in lines)
            yield ""


def what_to_do_first(plan: Plan) -> Iterator[str]:
    if not plan.is_installed:
        yield "Allotment is not installed in this cluster. Install it first."
    if plan.webhooks:
        names = [f"{resource.kind.lower()}/{name_of(obj)}" for resource, obj in plan.webhooks]
        controller = f"-n {controller_namespace(plan.webhooks)} -l app.kubernetes.io/name=capsule"
        yield from (
            "Capsule's webhooks would block the move. Stop Capsule, and leave its CRDs and Tenants alone:",
            f"  kubectl scale deployment {controller} --replicas=0",
            *(f"  kubectl delete clusterrolebinding {name}" for name in plan.provisioners),
            f"  kubectl delete {' '.join(names)}",
            "Or, to keep Capsule for its other tenants, add this to each of its webhooks' namespaceSelector:",
            f"  matchExpressions: [{{key: {TENANT}, operator: DoesNotExist}}]",
        )


def what_to_do_next(found: Snapshot) -> Iterator[str]:
    owned = [
        name_of(each) for each in found.namespaces if marks.owning_tenants(each) and not is_terminating(each)
    ]
    if owned:
        yield f"Do not delete Capsule's CRDs yet. That would delete these namespaces: {', '.join(owned)}"
        return
    yield "No namespace depends on Capsule any more. You can uninstall it, and delete its CRDs."
    if found.provisioners:
        yield "Capsule's users still have its cluster-wide rights on namespaces. Take them away:"
        yield f"  kubectl delete clusterrolebinding {' '.join(found.provisioners)}"
