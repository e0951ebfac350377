"""A tenant's own values are a JSON merge patch on its plan: maps merge, lists replace, null clears.

Quotas merge by key instead; see quotas.py.
"""

from copy import deepcopy
from typing import Any

Spec = dict[str, Any]

# These are cleared whole, since an empty allow list allows nothing and a missing one everything.
ALLOW_LISTS = frozenset(
    {"containerRegistries", "priorityClasses", "runtimeClasses", "storageClasses"}
    | {"allowedClasses", "allowedHostnames"}
)


def merged(base: Spec, patch: Spec) -> Spec:
    result = deepcopy(base)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            below = result.get(key)
            result[key] = merged(below if isinstance(below, dict) else {}, value)
        elif key == "items" and isinstance(value, list):
            # A quota item can hold a null, which clears one of the plan's limits.
            result[key] = [merged({}, each) if isinstance(each, dict) else each for each in value]
        else:
            result[key] = deepcopy(value)
    return result


def overrides(base: Spec, wanted: Spec, earlier: Spec) -> Spec:
    """The patch that turns `base` into `wanted`. Values in the `earlier` patch stay overridden.

    The patch clears single values and not their section, so later additions to the plan still apply.
    """
    patch: Spec = {}
    for key in wanted | base | earlier:
        is_cleared = key in earlier and earlier[key] is None
        if key not in wanted:
            if isinstance(base.get(key), dict) and key not in ALLOW_LISTS and not is_cleared:
                if inner := overrides(base[key], {}, earlier.get(key) or {}):
                    patch[key] = inner
            elif key in base or is_cleared:
                patch[key] = None
        elif isinstance(wanted[key], dict):
            inner = overrides(base.get(key) or {}, wanted[key], earlier.get(key) or {})
            if inner or key not in base or earlier.get(key) == {}:
                patch[key] = inner
        elif wanted[key] != base.get(key) or wanted[key] == earlier.get(key):
            patch[key] = wanted[key]
    return patch


def not_in(base: Spec, patch: Spec) -> Spec:
    """The part of the patch that overrides nothing in `base`."""
    rest: Spec = {}
    for key, value in patch.items():
        if key not in base:
            rest[key] = value
        elif isinstance(value, dict) and (inner := not_in(base[key], value)):
            rest[key] = inner
    return rest


def with_nulls(spec: Spec, written: Spec) -> Spec:
    """Puts back the nulls that validation took for absent fields."""
    result = dict(spec)
    for key, value in written.items():
        if value is None:
            result[key] = None
        elif isinstance(value, dict) and isinstance(spec.get(key), dict):
            result[key] = with_nulls(spec[key], value)
        elif key == "items" and key in spec:
            result[key] = [with_nulls(*pair) for pair in zip(spec[key], value, strict=True)]
    return result
