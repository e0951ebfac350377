"""Hides a tenant's free volume from Kubernetes while it would pick that one for a stranger's claim.

The webhook refuses such a binding, but Kubernetes would try it for ever, and neither take another volume nor
provision one. It passes over a volume that names some other claim, so a placeholder stands there meanwhile.
"""

from collections.abc import Callable, Iterable

from tenants.labels import LEGACY_STORAGE_CLASS, Object, annotations_of, labels_of, name_of, tenant_of
from tenants.spec import quantity
from worker.desired.selectors import selects

# No claim can have this name.
PLACEHOLDER = "allotment:kept-for-its-tenant"


def has_placeholder(volume: Object) -> bool:
    return bool((volume["spec"].get("claimRef") or {}).get("name") == PLACEHOLDER)


def is_kept(volume: Object) -> bool:
    """Whether it is a tenant's, and free."""
    return bool(tenant_of(volume)) and (not volume["spec"].get("claimRef") or has_placeholder(volume))


def class_of(obj: Object) -> str:
    return str(annotations_of(obj).get(LEGACY_STORAGE_CLASS, obj["spec"].get("storageClassName") or ""))


def is_waiting(claim: Object) -> bool:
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
    volume: Object, waiting: Iterable[Object], tenant_of_namespace: Callable[[str], str]
) -> bool:
    """Its own tenant's claim goes first. Once that has the volume, it is in nobody's way."""
    if not is_kept(volume):
        return False
    takers = {tenant_of_namespace(each["metadata"]["namespace"]) for each in waiting if _fits(volume, each)}
    return bool(takers) and tenant_of(volume) not in takers
