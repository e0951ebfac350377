"""Keeps a tenant's pods on its own nodes."""

from enforcement.policy.rules.base import Case, Default, Findings, Rule
from tenants.spec.errors import echo

NODE_NAME_ADVICE = "nodeName is not allowed, since it skips the scheduler (use node affinity)"


def _check(case: Case) -> Findings:
    wanted = case.spec.node_selector
    if case.resource == "bindings":
        name = case.obj["target"]["name"]
        if not ((node := case.facts.node(name)) and wanted.items() <= node.labels.items()):
            selector = ",".join(f"{key}={value}" for key, value in wanted.items())
            yield name, f"the node {echo(name)} is not allowed (allowed: nodes labelled {selector})"
        return
    given = case.body.get("nodeSelector") or {}
    for key, value in wanted.items():
        if given.get(key) != value:
            yield (
                f"{key}={given.get(key)!r}",
                f"the node selector {key} must be {echo(value)}, not {echo(given.get(key))}",
            )
    if case.body.get("nodeName"):
        yield "nodeName", NODE_NAME_ADVICE


def _fill(case: Case) -> None:
    if case.resource == "pods":
        case.body["nodeSelector"] = case.spec.node_selector | (case.body.get("nodeSelector") or {})


RULE = Rule(
    "nodeSelector",
    ("pods", "bindings"),
    lambda spec: spec.node_selector,
    _check,
    Default(lambda spec: spec.node_selector, _fill),
)
