"""LimitRange specs, checked as the API server checks them."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, Literal

from tenants.spec import quantity
from tenants.spec.base import InvalidField, SpecModel
from tenants.spec.quota_keys import COMPUTE
from tenants.spec.scalars import LabelKey, Quantity

Amounts = dict[LabelKey, Quantity]

_ASCENDING = ("min", "defaultRequest", "default", "max")


class LimitRangeItem(SpecModel):
    type: Literal["Container", "Pod", "PersistentVolumeClaim"]
    """The kind of object that the amounts apply to."""
    min: Amounts = {}
    """The smallest request that the object may have."""
    max: Amounts = {}
    """The largest limit that the object may have."""
    default: Amounts = {}
    """A container's limits when it sets none."""
    default_request: Amounts = {}
    """A container's requests when it sets none."""
    max_limit_request_ratio: Amounts = {}
    """The most that a limit may be, as a multiple of its request."""

    def _amounts(self) -> dict[str, dict[str, str]]:
        return self.model_dump(by_alias=True, exclude={"type"})

    def invalid_fields(self) -> Iterator[InvalidField]:
        amounts = self._amounts()
        for lower, upper in combinations(_ASCENDING, 2):
            for key, text in amounts[lower].items():
                if key in amounts[upper] and quantity.parse(text) > quantity.parse(amounts[upper][key]):
                    yield InvalidField(
                        (lower, key), text, f"must not be above {upper} ({amounts[upper][key]})"
                    )
        for key, text in self.max_limit_request_ratio.items():
            if quantity.parse(text) < quantity.ONE:
                yield InvalidField(("maxLimitRequestRatio", key), text, "must be at least 1")
        yield from self._invalid_for_type(amounts)

    def _invalid_for_type(self, amounts: dict[str, dict[str, str]]) -> Iterator[InvalidField]:
        if self.type == "PersistentVolumeClaim":
            if "storage" not in self.min | self.max:
                yield InvalidField(("type",), self.type, "needs min.storage or max.storage")
            return
        for field, values in amounts.items():
            if values and self.type == "Pod" and field.startswith("default"):
                yield InvalidField((field,), values, "may be set only for the type Container")
            for key in values:
                if key not in COMPUTE and "/" not in key and not key.startswith("hugepages-"):
                    yield InvalidField(
                        (field, key), key, f"must be {', '.join(COMPUTE)} or an extended resource"
                    )

    def native(self) -> dict[str, Any]:
        """As the API server stores it, with its defaults."""
        amounts = self._amounts()
        if self.type == "Container":
            amounts["default"] = self.max | self.default
            amounts["defaultRequest"] = self.min | amounts["default"] | self.default_request
        spelt = {
            field: {key: quantity.canonical(text) for key, text in values.items()}
            for field, values in amounts.items()
            if values
        }
        return {"type": self.type, **spelt}


class LimitRange(SpecModel):
    limits: list[LimitRangeItem]
    """The bounds, with at most one entry for each type."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        types = [item.type for item in self.limits]
        for index, name in enumerate(types):
            if name in types[:index]:
                yield InvalidField(("limits", index, "type"), name, "appears twice")

    def native(self) -> dict[str, Any]:
        return {"limits": [item.native() for item in self.limits] or None}


class LimitRanges(SpecModel):
    items: list[LimitRange] = []
    """LimitRange specs, which Allotment keeps in each namespace."""
