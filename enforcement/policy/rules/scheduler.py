"""Sends a tenant's pods through one scheduler, and lets none go around it."""

from enforcement.policy.rules.base import Case, Default, Findings, Rule
from enforcement.policy.rules.node_selector import NODE_NAME_ADVICE
from tenants.spec.errors import echo
from tenants.spec.tenant import TenantSpec

_DEFAULT = "default-scheduler"


def _needs_the_scheduler(spec: TenantSpec) -> bool:
    """Only a scheduler honours NoSchedule taints. The kubelet checks node affinity too."""
    return bool(spec.scheduling.scheduler) or spec.scheduling.tolerations is not None


def _check(case: Case) -> Findings:
    wanted, name = case.spec.scheduling.scheduler, case.body.get("schedulerName", _DEFAULT)
    if wanted and name != wanted:
        yield f"scheduler {name}", f"the scheduler {echo(name)} is not allowed (allowed: {wanted})"
    if case.body.get("nodeName"):
        yield "nodeName", NODE_NAME_ADVICE


def _fill(case: Case) -> None:
    if case.body.get("schedulerName", _DEFAULT) == _DEFAULT:
        case.body["schedulerName"] = case.spec.scheduling.scheduler


RULE = Rule(
    "scheduling",
    ("pods",),
    _needs_the_scheduler,
    _check,
    Default(lambda spec: spec.scheduling.scheduler, _fill),
)
