"""The keys of a quota's `hard` map: which exist, and what each one counts."""

import difflib
from functools import lru_cache
from typing import NamedTuple

from tenants.spec.scalars import check_label_key

PODS = "pods"
SERVICES = "services"
CLAIMS = "persistentvolumeclaims"
DEVICE_CLAIMS = "resourceclaims.resource.k8s.io"
NAMESPACES = "namespaces"

STORAGE_CLASS_INFIX = ".storageclass.storage.k8s.io/"
DEVICE_CLASS_SUFFIX = ".deviceclass.resource.k8s.io/devices"
# Every DeviceClass has an implicit extended resource, which is this prefix and the class's name.
DEVICE_CLASS_PREFIX = "deviceclass.resource.kubernetes.io/"


class Meter(NamedTuple):
    """What a quota key counts."""

    resource: str
    """The kind of object that is charged, as `<plural>.<group>`."""
    counter: str
    """One name for all spellings of a key, such as `cpu` and `requests.cpu`."""


_SIDES = ("requests.", "limits.")
COMPUTE = ("cpu", "memory", "ephemeral-storage")
_COUNT_ALIASES = (SERVICES, CLAIMS, "secrets", "configmaps", "replicationcontrollers", "resourcequotas")
_STANDARD = {
    PODS: Meter(PODS, PODS),
    **{name: Meter(PODS, f"requests.{name}") for name in COMPUTE},
    **{side + name: Meter(PODS, side + name) for side in _SIDES for name in COMPUTE},
    **{name: Meter(name, f"count/{name}") for name in _COUNT_ALIASES},
    "services.nodeports": Meter(SERVICES, "services.nodeports"),
    "services.loadbalancers": Meter(SERVICES, "services.loadbalancers"),
    "requests.storage": Meter(CLAIMS, "requests.storage"),
}
_NEVER_COUNTED = ("events", "events.events.k8s.io", "bindings", NAMESPACES)


def is_extended(name: str) -> bool:
    """Whether a pod's resource is one such as nvidia.com/gpu."""
    return "/" in name and "kubernetes.io/" not in name


def is_device(name: str) -> bool:
    """Whether a ResourceClaim can supply this resource of a pod."""
    return is_extended(name) or name.startswith(DEVICE_CLASS_PREFIX)


def charges_claims_too(counter: str) -> bool:
    return counter.startswith("requests.") and is_device(counter.removeprefix("requests."))


@lru_cache(maxsize=1024)
def meter_for(key: str) -> Meter | None:
    """None for a key under which Kubernetes counts nothing."""
    if key in _STANDARD:
        return _STANDARD[key]
    if key.startswith("count/"):
        resource = key.removeprefix("count/")
        return None if resource in _NEVER_COUNTED else Meter(resource, key)
    if key.endswith((STORAGE_CLASS_INFIX + CLAIMS, STORAGE_CLASS_INFIX + "requests.storage")):
        return Meter(CLAIMS, key)
    if key.endswith(DEVICE_CLASS_SUFFIX):
        return Meter(DEVICE_CLAIMS, key)
    if key.startswith("hugepages-"):
        return Meter(PODS, f"requests.{key}")
    if key.startswith("requests.hugepages-") or charges_claims_too(key):
        return Meter(PODS, key)
    return None


def is_bytes(key: str) -> bool:
    return key.endswith(("memory", "storage")) or "hugepages-" in key


def is_cpu(key: str) -> bool:
    return key in ("cpu", "requests.cpu", "limits.cpu")


def is_count(key: str) -> bool:
    """Whether the key counts whole things. An extended resource does not, as it can have any unit."""
    meter = meter_for(key)
    if meter is None:
        return False
    return meter.counter.startswith("count/") or not (is_bytes(key) or meter.counter.startswith(_SIDES))


def check_key(key: str) -> str:
    if key in (NAMESPACES, f"count/{NAMESPACES}"):
        raise ValueError("is not a quota key; set namespaceOptions.quota instead")
    if key.startswith("count/") and key != key.lower():
        raise ValueError(f"is not a quota key; did you mean {key.lower()}?")
    if "/" not in key and meter_for(key) is None:
        close = difflib.get_close_matches(key.lower(), _STANDARD, n=1, cutoff=0.75)
        hint = f"did you mean {close[0]}?" if close else "objects are counted by count/<resource>.<group>"
        raise ValueError(f"is not a quota key; {hint}")
    return check_label_key(key)
