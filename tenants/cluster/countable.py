"""Which kinds a shared quota can limit: those that the installation lets the watcher list."""

from tenants.cluster import resources as kinds
from tenants.config import Config

# The watcher follows these in any case.
_ALWAYS = frozenset(
    each.qualified
    for each in (
        kinds.NAMESPACES,
        kinds.PODS,
        kinds.SERVICES,
        kinds.CLAIMS,
        kinds.DEVICE_CLAIMS,
        *kinds.MANAGED_KINDS,
    )
)


def is_countable(resource: str, settings: Config) -> bool:
    """Takes `<plural>.<group>`, as a limit's `resource` has it."""
    return settings.count_any_kind or resource in _ALWAYS or resource in settings.counted_kinds


def how_to_count(resource: str) -> str:
    return (
        f"{resource} cannot be counted, so new ones are refused, until an admin adds {resource} "
        "to the chart's countedKinds (ALLOTMENT_COUNTED_KINDS)"
    )
