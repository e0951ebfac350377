"""The kinds that a tenant-wide quota can limit: those that RBAC lets the watcher list."""

from tenants.cluster import resources as kinds
from tenants.config import Config

ALWAYS_COUNTABLE = (kinds.PODS, kinds.SERVICES, kinds.CLAIMS, kinds.DEVICE_CLAIMS)
# The watcher may list these in every installation.
_ALWAYS = frozenset(each.qualified for each in (kinds.NAMESPACES, *ALWAYS_COUNTABLE, *kinds.MANAGED_KINDS))


def is_countable(resource: str, settings: Config) -> bool:
    """`resource` is `<plural>.<group>`."""
    return settings.count_any_kind or resource in _ALWAYS or resource in settings.counted_kinds


def how_to_count(resource: str) -> str:
    return (
        f"{resource} cannot be counted, so new ones are refused, until an admin adds {resource} "
        "to the chart's countedKinds (ALLOTMENT_COUNTED_KINDS)"
    )
