"""What any object uses, by the rules of Kubernetes' own quota."""

from typing import NamedTuple

from enforcement.quota.devices import DeviceFacts, device_amounts
from enforcement.quota.pods import Amounts, pod_amounts, pod_class
from tenants.labels import LEGACY_STORAGE_CLASS, Object, annotations_of
from tenants.spec import quantity, quota_keys
from tenants.spec.quantity import ONE

# For these, metadata is not enough to know the usage.
NEEDS_WHOLE_OBJECT = (quota_keys.PODS, quota_keys.SERVICES, quota_keys.CLAIMS, quota_keys.DEVICE_CLAIMS)

# A ResourceClaim's scope class. Claims share counters with pods, but match none of their scopes.
DEVICE_CLAIM_CLASS = "ResourceClaim"
# The ledger keeps totals by scope class, so this tag gives it a total for each environment.
ENVIRONMENT_SCOPE = "Environment"


class Usage(NamedTuple):
    scope_class: str
    amounts: Amounts
    """The amount of each counter, in thousandths of a unit. None of them is zero."""

    def slots(self) -> dict[str, str]:
        """The usage in the ledger's format."""
        return {f"{counter}|{self.scope_class}": str(amount) for counter, amount in self.amounts.items()}

    def in_environment(self, name: str) -> "Usage":
        if not name:
            return self
        return Usage(f"{self.scope_class},{ENVIRONMENT_SCOPE}={name}".lstrip(","), self.amounts)

    def exceeds(self, other: "Usage") -> bool:
        """Whether going from `other` to this raises any total."""
        held = other.amounts if other.scope_class == self.scope_class else {}
        return any(amount > held.get(counter, 0) for counter, amount in self.amounts.items())


NOTHING = Usage("", {})


def _service_amounts(service: Object) -> Amounts:
    spec = service["spec"]
    ports = spec.get("ports") or []
    if spec.get("type") == "NodePort":
        return {"services.nodeports": len(ports) * ONE}
    if spec.get("type") != "LoadBalancer":
        return {}
    if spec.get("allocateLoadBalancerNodePorts") is False:
        ports = [port for port in ports if port.get("nodePort")]
    return {"services.nodeports": len(ports) * ONE, "services.loadbalancers": ONE}


def _claim_amounts(claim: Object) -> Amounts:
    spec, status = claim["spec"], claim.get("status") or {}
    sizes = ((spec.get("resources") or {}).get("requests") or {}, status.get("allocatedResources") or {})
    millis = max(quantity.parse(str(size.get("storage", "0"))) for size in sizes)
    storage = -(-millis // ONE) * ONE
    amounts = {"requests.storage": storage}
    name = annotations_of(claim).get(LEGACY_STORAGE_CLASS, spec.get("storageClassName"))
    if name:
        prefix = name + quota_keys.STORAGE_CLASS_INFIX
        amounts |= {prefix + quota_keys.CLAIMS: ONE, prefix + "requests.storage": storage}
    return amounts


def _claim_class(claim: Object) -> str:
    status = claim.get("status") or {}
    names = {
        claim["spec"].get("volumeAttributesClassName"),
        status.get("currentVolumeAttributesClassName"),
        (status.get("modifyVolumeStatus") or {}).get("targetVolumeAttributesClassName"),
    }
    return ",".join(sorted(f"VolumeAttributesClass={name}" for name in names if name))


def usage_of(resource: str, obj: Object, now: float, devices: DeviceFacts | None = None) -> Usage:
    scope_class, amounts = "", {}
    match resource:
        case quota_keys.PODS:
            scope_class, amounts = pod_class(obj), pod_amounts(obj, now)
        case quota_keys.SERVICES:
            amounts = _service_amounts(obj)
        case quota_keys.CLAIMS:
            scope_class, amounts = _claim_class(obj), _claim_amounts(obj)
        case quota_keys.DEVICE_CLAIMS:
            scope_class, amounts = DEVICE_CLAIM_CLASS, device_amounts(obj, devices or DeviceFacts())
    amounts[f"count/{resource}"] = ONE
    return Usage(scope_class, {counter: amount for counter, amount in amounts.items() if amount > 0})
