"""Amounts that are valid, but whose unit is probably not the one that their author meant."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tenants.spec import quantity, quota_keys
from tenants.spec.errors import FieldError

_FEWEST_LIKELY_BYTES = 2**20 * quantity.ONE
_BOUNDS = ("defaultRequest", "default", "min", "max")


def _doubt(key: str, text: str) -> str:
    found = re.fullmatch(r"([0-9.]+)([A-Za-z]*)", text)
    if found is None or not quantity.parse(text):
        return ""
    number, unit = found.groups()
    if quota_keys.is_bytes(key) and unit == "m":
        return f"{text} is thousandths of a byte; did you mean {number}Mi?"
    if quota_keys.is_bytes(key) and not unit and quantity.parse(text) < _FEWEST_LIKELY_BYTES:
        return f"{text} is a number of bytes; did you mean {number}Gi or {number}Mi?"
    if quota_keys.is_cpu(key) and unit[:1].isupper():
        return f"{text} is far more cores than any cluster has; did you mean {number}m?"
    return ""


def doubtful_amounts(field: str, amounts: Mapping[str, Any]) -> Iterator[FieldError]:
    for key, text in amounts.items():
        if text is not None and (doubt := _doubt(key, text)):
            yield FieldError(f"{field}[{key}]", doubt)


def doubtful_units(spec: Mapping[str, Any]) -> Iterator[FieldError]:
    """Takes a valid spec, as a dict that has nulls only in its environments' rules."""
    for index, item in enumerate(spec.get("resourceQuotas", {}).get("items", ())):
        yield from doubtful_amounts(f"spec.resourceQuotas.items[{index}].hard", item.get("hard", {}))
    for name, cap in spec.get("namespaceOptions", {}).get("caps", {}).items():
        yield from doubtful_amounts(f"spec.namespaceOptions.caps[{name}].hard", cap.get("hard", {}))
    yield from _in_limit_ranges("spec", spec)
    for name, environment in spec.get("environments", {}).items():
        yield from doubtful_amounts(f"spec.environments[{name}].hard", environment.get("hard", {}))
        if months := re.fullmatch(r"([1-9]|1[0-2])m", environment.get("expiresAfter") or ""):
            doubt = f"{months[0]} is minutes, not months; did you mean {int(months[1]) * 30}d?"
            yield FieldError(f"spec.environments[{name}].expiresAfter", doubt)
        yield from _in_limit_ranges(f"spec.environments[{name}].rules", environment.get("rules", {}))


def _in_limit_ranges(prefix: str, rules: Mapping[str, Any]) -> Iterator[FieldError]:
    for index, item in enumerate((rules.get("limitRanges") or {}).get("items") or ()):
        for position, limit in enumerate(item.get("limits", ())):
            for bound in _BOUNDS:
                field = f"{prefix}.limitRanges.items[{index}].limits[{position}].{bound}"
                yield from doubtful_amounts(field, limit.get(bound, {}))
