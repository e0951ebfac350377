"""Hides a tenant's unclaimed volume while Kubernetes would pick it for another tenant's claim.

The webhook refuses such a binding, but Kubernetes would retry it for ever rather than use another volume.
Kubernetes skips a volume whose claimRef names some other claim, so we set a placeholder there meanwhile.
"""

from collections.abc import Callable, Iterable

from tenants.labels import LEGACY_STORAGE_CLASS, Object, annotations_of, labels_of, name_of, tenant_of
from tenants.spec import quantity
from worker.desired.selectors import selects

# No claim can have this name.
PLACEHOLDER = "allotment:kept-for-its-tenant"


def has_placeholder(volume: Object) -> bool:
    return bool((volume["spec"].get("claimRef") or {}).get("name") == PLACEHOLDER)


def is_unclaimed(volume: Object) -> bool:
    """Whether the volume belongs to a tenant and has no claim."""
    return bool(tenant_of(volume)) and (not volume["spec"].get("claimRef") or has_placeholder(volume))


def class_of(obj: Object) -> str:
    return str(annotations_of(obj).get(LEGACY_STORAGE_CLASS, obj["spec"].get("storageClassName") or ""))


def is_pending(claim: Object) -> bool:
    return bool((claim.get("status") or {}).get("phase") == "Pending")


def _fits(volume: Object, claim: Object) -> bool:
    offered, asked = volume["spec"], claim["spec"]
    if "volumeName" in asked:
        return bool(asked["volumeName"] == name_of(volume))
    return (
        class_of(volume) == class_of(claim)
        and offered["volumeMode"] == asked["volumeMode"]
        and set(offered["accessModes"]) >= set(asked["accessModes"])
        and quantity.parse(offered["capacity"]["storage"])
        >= quantity.parse(asked["resources"]["requests"]["storage"])
        and selects(asked.get("selector") or {}, labels_of(volume))
    )


def needs_placeholder(
    volume: Object, pending: Iterable[Object], tenant_of_namespace: Callable[[str], str]
) -> bool:
    """Whether only other tenants' claims match the volume. Its own tenant's claim must be able to bind."""
    if not is_unclaimed(volume):
        return False
    matching = (each for each in pending if _fits(volume, each))
    claimants = {tenant_of_namespace(each["metadata"]["namespace"]) for each in matching}
    return bool(claimants) and tenant_of(volume) not in claimants
