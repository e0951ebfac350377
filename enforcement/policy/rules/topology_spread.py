"""Spreads a workload's pods over zones or nodes when its author has not. It refuses nothing."""

from enforcement.policy.rules.base import Case, Default, Rule, no_findings
from tenants.labels import labels_of

# With one of these in the selector, each pod would be spread against itself alone.
_DIFFER_BY_POD = (
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
)


def _fill(case: Case) -> None:
    shared = {key: value for key, value in labels_of(case.obj).items() if key not in _DIFFER_BY_POD}
    if shared and not case.body.get("topologySpreadConstraints"):
        case.body["topologySpreadConstraints"] = [
            each.as_written() | {"labelSelector": {"matchLabels": shared}}
            for each in case.spec.scheduling.topology_spread
        ]


RULE = Rule(
    "scheduling",
    ("pods",),
    lambda spec: spec.scheduling.topology_spread,
    no_findings,
    Default(lambda spec: spec.scheduling.topology_spread, _fill),
)
