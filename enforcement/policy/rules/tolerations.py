"""A toleration lets a pod onto nodes that are reserved for someone else."""

from enforcement.policy.rules.base import Case, Default, Findings, Rule, containers
from tenants.labels import Object
from tenants.spec import quantity
from tenants.spec.pods import Toleration
from tenants.spec.quota_keys import is_extended

KUBERNETES_OWN = "node.kubernetes.io/"


def describe(toleration: Object) -> str:
    value = f"={toleration['value']}" if toleration.get("value") else ""
    return f"{toleration.get('key', '*')}{value}:{toleration.get('effect', '*')}"


def covers(allowed: Toleration, given: Object) -> bool:
    """Whether `allowed` tolerates every taint that `given` does."""
    same_value = given.get("operator", "Equal") == "Equal" and given.get("value", "") == allowed.value
    return (
        allowed.key in (None, given.get("key"))
        and allowed.effect in (None, given.get("effect"))
        and (allowed.operator == "Exists" or same_value)
    )


def _check(case: Case) -> Findings:
    allowed = case.spec.scheduling.tolerations or []
    # The ExtendedResourceToleration plugin adds one for each device that the pod asks for.
    for_devices = [
        {"key": name, "operator": "Exists", "effect": "NoSchedule"}
        for each in containers(case.body)
        for name, amount in ((each.get("resources") or {}).get("limits") or {}).items()
        if is_extended(name) and quantity.parse(str(amount)) > 0
    ]
    for toleration in case.body.get("tolerations") or ():
        key = toleration.get("key", "")
        if not (
            key.startswith(KUBERNETES_OWN)
            or toleration in for_devices
            or any(covers(each, toleration) for each in allowed)
        ):
            listed = ", ".join(describe(each.native()) for each in allowed) or "none"
            yield (
                f"toleration {describe(toleration)}",
                f"the toleration {describe(toleration)} is not allowed (allowed: {listed})",
            )


def _fill(case: Case) -> None:
    given = case.body.get("tolerations") or []
    present = set(map(describe, given))
    ours = (each.native() for each in case.spec.scheduling.tolerations or ())
    case.body["tolerations"] = given + [each for each in ours if describe(each) not in present]


RULE = Rule(
    "scheduling",
    ("pods",),
    lambda spec: spec.scheduling.tolerations is not None,
    _check,
    Default(lambda spec: spec.scheduling.tolerations, _fill),
)
