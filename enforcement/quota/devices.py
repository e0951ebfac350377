"""What a ResourceClaim uses: devices of a class, which also count as that class's extended resources."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from enforcement.quota.pods import Amounts, larger, pod_amounts
from tenants.cluster.client import Cluster
from tenants.cluster.resources import DEVICE_CLASSES, PODS, Resource
from tenants.labels import Object, annotations_of, name_of
from tenants.spec.quantity import ONE
from tenants.spec.quota_keys import DEVICE_CLASS_PREFIX, DEVICE_CLASS_SUFFIX, charges_claims_too

# What Kubernetes charges a claim for all of a class's devices.
_ALL_DEVICES = 32
# The scheduler sets this annotation on the claim for a pod's extended resources, but anyone can forge it.
_FOR_A_POD = "resource.kubernetes.io/extended-resource-claim"


class DeviceFacts(NamedTuple):
    """What a claim's usage depends on besides the claim."""

    extended_resources: Mapping[str, str] = {}
    """Each DeviceClass's extended resource, by the name of the class."""
    paid: Mapping[str, int] = {}
    """The amounts already charged to the pod for which the scheduler made the claim."""


def extended_resources(cluster: Cluster, api_version: str) -> dict[str, str]:
    """Lists the DeviceClasses in the claim's API version, since clusters serve different versions."""
    classes = cluster.items(Resource(api_version, DEVICE_CLASSES.plural, DEVICE_CLASSES.kind))
    return {name_of(each): name for each in classes if (name := each["spec"].get("extendedResourceName"))}


def alleged_pod(claim: Object) -> Object | None:
    """The reference to the pod, if the claim says that the scheduler made it for one."""
    if annotations_of(claim).get(_FOR_A_POD) != "true":
        return None
    owners = claim["metadata"].get("ownerReferences") or ()
    return next((each for each in owners if each.get("controller") and each["kind"] == PODS.kind), None)


def read_pod(cluster: Cluster, claim: Object) -> Object | None:
    owner = alleged_pod(claim)
    pod = cluster.get(PODS, owner["name"], claim["metadata"]["namespace"]) if owner else None
    return pod if pod and owner and pod["metadata"]["uid"] == owner["uid"] else None


def paid_by(pod: Object, now: float) -> Amounts:
    return {
        counter: amount for counter, amount in pod_amounts(pod, now).items() if charges_claims_too(counter)
    }


def _counters(device_class: str, facts: DeviceFacts) -> Iterator[str]:
    yield device_class + DEVICE_CLASS_SUFFIX
    yield f"requests.{DEVICE_CLASS_PREFIX}{device_class}"
    if name := facts.extended_resources.get(device_class):
        yield f"requests.{name}"


def device_amounts(claim: Object, facts: DeviceFacts) -> Amounts:
    amounts: Amounts = {}
    for request in (claim["spec"].get("devices") or {}).get("requests") or ():
        # Any one alternative may be chosen, so each counter is charged its largest.
        worst: Amounts = {}
        for choice in request.get("firstAvailable") or [request.get("exactly") or request]:
            count = _ALL_DEVICES if choice.get("allocationMode") == "All" else choice.get("count", 1)
            worst = larger(worst, dict.fromkeys(_counters(choice["deviceClassName"], facts), count * ONE))
        for counter, amount in worst.items():
            amounts[counter] = amounts.get(counter, 0) + amount
    return {counter: amount - facts.paid.get(counter, 0) for counter, amount in amounts.items()}
