"""Merges a tenant's quota items onto its plan's, key by key. Items with equal scopes are one quota."""

import json
from typing import Any

from tenants.declared.limits import counter_of
from tenants.spec import quantity
from tenants.spec.merging import Spec

Items = list[Spec]
_Place = tuple[str, str]
"""An item's scopes, and one name for all spellings of a key."""
_Limits = dict[_Place, tuple[Spec, str, Any]]
"""The item without its limits, the key as written, and the amount. A None amount clears the plan's limit."""


def items_of(spec: Spec) -> Items:
    items: Items = (spec.get("resourceQuotas") or {}).get("items") or []
    return items


def with_items(spec: Spec, items: Items | None) -> Spec:
    """A copy of the spec with these quota items. None removes the `items` key."""
    quotas = {key: value for key, value in (spec.get("resourceQuotas") or {}).items() if key != "items"}
    if items is not None:
        quotas["items"] = items
    result = spec | {"resourceQuotas": quotas}
    return result if quotas else {key: spec[key] for key in spec if key != "resourceQuotas"}


def _scopes(item: Spec) -> str:
    found: list[tuple[str, str, list[str]]] = [(name, "Exists", []) for name in item.get("scopes") or ()]
    selected = (item.get("scopeSelector") or {}).get("matchExpressions") or ()
    found += [(each["scopeName"], each["operator"], sorted(each.get("values") or ())) for each in selected]
    return json.dumps(sorted(found))


def _limits(items: Items) -> _Limits:
    limits: _Limits = {}
    for item in items:
        scopes = {field: value for field, value in item.items() if field != "hard"}
        for key, text in (item.get("hard") or {}).items():
            place = _scopes(item), counter_of(key)
            earlier = limits[place][2] if place in limits else None
            if earlier is None or (
                text is not None and quantity.parse(str(text)) < quantity.parse(str(earlier))
            ):
                limits[place] = scopes, key, text
    return limits


def _items(limits: _Limits) -> Items:
    items: dict[str, Spec] = {}
    for (name, _), (scopes, key, text) in limits.items():
        items.setdefault(name, {"hard": {}, **scopes})["hard"][key] = text
    return list(items.values())


def merged_items(base: Items, own: Items) -> Items:
    return _items(
        {place: limit for place, limit in (_limits(base) | _limits(own)).items() if limit[2] is not None}
    )


def item_overrides(base: Items, wanted: Items, earlier: Items) -> Items:
    """The items that turn `base` into `wanted`. Limits in the `earlier` items stay overridden."""
    plans, wanteds, pinned = _limits(base), _limits(wanted), _limits(earlier)
    own = {
        place: limit
        for place, limit in wanteds.items()
        if place not in plans or limit[1:] != plans[place][1:] or place in pinned
    }
    cleared = plans | {place: limit for place, limit in pinned.items() if limit[2] is None}
    return _items(
        own | {place: (*limit[:2], None) for place, limit in cleared.items() if place not in wanteds}
    )
