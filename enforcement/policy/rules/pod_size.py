"""Each resource that a pod names is a key in the ledger, and Redis is blocked while it writes them."""

from enforcement.policy.rules.base import Case, Findings, Rule, containers

MOST_RESOURCES = 100


def _check(case: Case) -> Findings:
    # The API server wants a limit for every request but those of CPU, memory and storage.
    names = {
        name for each in containers(case.body) for name in (each.get("resources") or {}).get("limits") or ()
    }
    if len(names) > MOST_RESOURCES:
        yield "resources", f"a pod may name {MOST_RESOURCES} different resources, and this names {len(names)}"


RULE = Rule("podSize", ("pods",), lambda _: True, _check)
