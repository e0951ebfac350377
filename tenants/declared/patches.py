"""Works out a tenant's own values, as a merge patch on its plan. Quotas merge by key; see quotas.py."""

from functools import partial

from tenants.spec.merging import Spec

# These are cleared whole, since an empty allow list allows nothing and a missing one everything.
ALLOW_LISTS = frozenset(
    {"containerRegistries", "priorityClasses", "runtimeClasses", "storageClasses"}
    | {"allowedClasses", "allowedHostnames"}
)


def overrides(base: Spec, wanted: Spec, earlier: Spec, *, is_whole: bool = False) -> Spec:
    """The patch that turns `base` into `wanted`. Values in the `earlier` patch stay overridden.

    The patch clears single values and not their section, so later additions to the plan still apply.
    The entries of a map that `is_whole` exist even when they are empty, so they are cleared whole.
    """
    patch: Spec = {}
    for key in wanted | base | earlier:
        is_cleared = key in earlier and earlier[key] is None
        below = partial(overrides, earlier=earlier.get(key) or {}, is_whole=key == "environments")
        if key not in wanted:
            if isinstance(base.get(key), dict) and not (key in ALLOW_LISTS or is_cleared or is_whole):
                if inner := below(base[key], {}):
                    patch[key] = inner
            elif key in base or is_cleared:
                patch[key] = None
        elif isinstance(wanted[key], dict):
            inner = below(base.get(key) or {}, wanted[key])
            if inner or key not in base or earlier.get(key) == {}:
                patch[key] = inner
        elif wanted[key] != base.get(key, ...) or wanted[key] == earlier.get(key, ...):
            patch[key] = wanted[key]
    return patch


def not_in(base: Spec, patch: Spec) -> Spec:
    """The part of the patch that overrides nothing in `base`."""
    rest: Spec = {}
    for key, value in patch.items():
        if key not in base:
            rest[key] = value
        elif isinstance(value, dict) and (inner := not_in(base[key] or {}, value)):
            rest[key] = inner
    return rest
