"""What an object holds that can have a price."""

from enforcement.policy.sleep.pods import is_gated
from enforcement.quota.usage import usage_of
from tenants.costs.prices import STORAGE, can_be_priced
from tenants.costs.reports import ASLEEP
from tenants.labels import Object
from tenants.spec.quota_keys import CLAIMS, PODS, SERVICES

METERED = (PODS, SERVICES, CLAIMS)


def held_by(kind: str, obj: Object, now: float) -> dict[str, int]:
    """A pod holds nothing without a node, and a claim holds nothing without a volume."""
    is_asleep = kind == PODS and is_gated(obj)
    if kind == PODS and not (obj["spec"].get("nodeName") or is_asleep):
        return {}
    if kind == CLAIMS and (obj.get("status") or {}).get("phase") != "Bound":
        return {}
    amounts = {key: each for key, each in usage_of(kind, obj, now).amounts.items() if can_be_priced(key)}
    if kind == CLAIMS and len(amounts) > 1:  # it is also there under its class
        del amounts[STORAGE]
    return {ASLEEP + key: each for key, each in amounts.items()} if is_asleep else amounts
