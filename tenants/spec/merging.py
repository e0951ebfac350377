"""JSON merge patches: maps merge, lists replace, and null clears.

A tenant's values go on its plan's in this way, and an environment's rules on its tenant's.
"""

from copy import deepcopy
from typing import Any

Spec = dict[str, Any]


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


def combined(first: Spec, second: Spec) -> Spec:
    """One patch in place of two. It keeps the nulls of both, which still have to clear what is below."""
    result = deepcopy(first)
    for key, value in second.items():
        below = result.get(key)
        is_map = isinstance(value, dict) and isinstance(below, dict)
        result[key] = combined(result[key], value) if is_map else deepcopy(value)
    return result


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
