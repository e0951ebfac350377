"""Whoever creates a Binding chooses the node, and need not honour affinity or taints as a scheduler would."""

from enforcement.policy.rules.base import Case, Findings, Rule
from enforcement.policy.rules.tolerations import KUBERNETES_OWN, covers, describe
from tenants.spec.errors import echo
from tenants.spec.tenant import TenantSpec


def _keeps_off_some_nodes(spec: TenantSpec) -> bool:
    labels = spec.scheduling.node_labels
    return bool(labels.present or labels.absent) or spec.scheduling.tolerations is not None


def _check(case: Case) -> Findings:
    name, scheduling = case.obj["target"]["name"], case.spec.scheduling
    node = case.facts.node(name)
    if node is None:
        causes = ["does not exist"]
    else:
        causes = [
            f"lacks the label {key}" for key in scheduling.node_labels.present if key not in node.labels
        ]
        causes += [f"has the label {key}" for key in scheduling.node_labels.absent if key in node.labels]
        causes += [
            f"has the taint {describe(taint)}"
            for taint in node.taints
            if scheduling.tolerations is not None
            and taint["effect"] != "PreferNoSchedule"
            # A Binding does not show the pod, which may tolerate these.
            and not (taint["key"].startswith(KUBERNETES_OWN) or taint["key"] in node.resources)
            and not any(covers(each, taint) for each in scheduling.tolerations)
        ]
    for cause in causes:
        yield f"{name} {cause}", f"the node {echo(name)} is not allowed, since it {cause}"


RULE = Rule("scheduling", ("bindings",), _keeps_off_some_nodes, _check)
