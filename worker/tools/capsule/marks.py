"""Recognizes Capsule's objects by their ownerReferences, labels and names."""

from tenants.labels import CAPSULE_GROUP, CAPSULE_TENANT, Object, labels_of

DOMAINS = (CAPSULE_GROUP, "projectcapsule.dev")

_MANAGED_LABELS = tuple(
    f"{CAPSULE_GROUP}/{kind}" for kind in ("resource-quota", "limit-range", "network-policy", "role-binding")
)


def owner_references(obj: Object) -> list[Object]:
    return list(obj["metadata"].get("ownerReferences") or ())


def is_to_tenant(reference: Object) -> bool:
    return bool(reference["apiVersion"].startswith(f"{CAPSULE_GROUP}/") and reference["kind"] == "Tenant")


def owning_tenants(obj: Object) -> list[str]:
    return [each["name"] for each in owner_references(obj) if is_to_tenant(each)]


def is_managed_for(tenant: str, obj: Object) -> bool:
    """Whether Capsule manages the object for this tenant.

    The tenant label alone proves nothing, since people copy it. Nor are ownerReferences enough, since a
    restore from a backup drops them.
    """
    labels = labels_of(obj)
    is_labelled = labels.get(CAPSULE_TENANT) == tenant and any(key in labels for key in _MANAGED_LABELS)
    return is_labelled or tenant in owning_tenants(obj)


def without_capsules(finalizers: list[str]) -> list[str]:
    return [each for each in finalizers if not in_domain(each.partition("/")[0])]


def in_domain(name: str) -> bool:
    return any(f".{name}".endswith(f".{domain}") for domain in DOMAINS)
