"""A toleration is a pass to nodes that are kept for someone else."""

from enforcement.policy.rules.base import Case, Default, Findings, Rule, containers
from tenants.labels import Object
from tenants.spec import quantity
from tenants.spec.pods import Toleration
from tenants.spec.quota_keys import is_extended

KUBERNETES_OWN = "node.kubernetes.io/"


def spelt(toleration: Object) -> str:
    value = f"={toleration['value']}" if toleration.get("value") else ""
    return f"{toleration.get('key', '*')}{value}:{toleration.get('effect', '*')}"


def covers(ours: Toleration, theirs: Object) -> bool:
    """Whether theirs tolerates no taint that ours does not."""
    same_value = theirs.get("operator", "Equal") == "Equal" and theirs.get("value", "") == ours.value
    return (
        ours.key in (None, theirs.get("key"))
        and ours.effect in (None, theirs.get("effect"))
        and (ours.operator == "Exists" or same_value)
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
            listed = ", ".join(spelt(each.native()) for each in allowed) or "none"
            yield (
                f"toleration {spelt(toleration)}",
                f"the toleration {spelt(toleration)} is not allowed (allowed: {listed})",
            )


def _fill(case: Case) -> None:
    given = case.body.get("tolerations") or []
    present = set(map(spelt, given))
    ours = (each.native() for each in case.spec.scheduling.tolerations or ())
    case.body["tolerations"] = given + [each for each in ours if spelt(each) not in present]


RULE = Rule(
    "scheduling",
    ("pods",),
    lambda spec: spec.scheduling.tolerations is not None,
    _check,
    Default(lambda spec: spec.scheduling.tolerations, _fill),
)
