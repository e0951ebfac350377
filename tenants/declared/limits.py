"""The limits that a quota request can raise: the number of namespaces, and every quota without scopes."""

from collections.abc import Iterator
from typing import Annotated

from tenants.spec import quantity, quota_keys
from tenants.spec.base import InvalidField, on_save, raise_invalid_fields
from tenants.spec.merging import Spec
from tenants.spec.quota_keys import NAMESPACES
from tenants.spec.scalars import Quantity
from tenants.spec.tenant import TenantSpec, stored_spec

_MOST_NAMESPACES = 1_000_000


def counter_of(key: str) -> str:
    """One name for all spellings of a key."""
    meter = quota_keys.meter_for(key)
    return meter.counter if meter else key


def _invalid_amounts(amounts: dict[str, str]) -> Iterator[InvalidField]:
    for key, text in amounts.items():
        counts = key == NAMESPACES or quota_keys.is_count(key)
        if counts and (quantity.parse(text) % quantity.ONE or quantity.is_binary(text)):
            yield InvalidField((key,), text, "must be a whole number")
        elif key == NAMESPACES and quantity.parse(text) > _MOST_NAMESPACES * quantity.ONE:
            yield InvalidField((key,), text, f"must be at most {_MOST_NAMESPACES}")


_Key = Annotated[str, on_save(lambda key: key == NAMESPACES or quota_keys.check_key(key))]
Amounts = Annotated[dict[_Key, Quantity], on_save(lambda hard: raise_invalid_fields(_invalid_amounts(hard)))]


def by_counter(amounts: dict[str, str]) -> dict[str, str]:
    return {counter_of(key): text for key, text in amounts.items()}


def plain_limits(spec: TenantSpec) -> dict[str, str]:
    """The limits without scopes, by counter. Where two items limit the same thing, the lower one counts."""
    most = spec.namespace_options.quota
    limits = {} if most is None else {NAMESPACES: str(most)}
    for item in spec.resource_quotas.items:
        if not item.requirements():
            for counter, text in by_counter(item.hard).items():
                limits[counter] = min(text, limits.get(counter, text), key=quantity.parse)
    return limits


def limits_in_spec(spec: Spec) -> dict[str, str]:
    """Like `plain_limits`, for a spec whose plan has been applied but whose teams are not expanded."""
    quota = {"quota": spec.get("namespaceOptions", {}).get("quota")}
    return plain_limits(
        stored_spec({"resourceQuotas": spec.get("resourceQuotas"), "namespaceOptions": quota})
    )


def raise_limits(spec: Spec, amounts: dict[str, str]) -> None:
    """Raises the spec's existing limits to the amounts, in place. No limit is lowered or added."""
    options = spec.get("namespaceOptions", {})
    if NAMESPACES in amounts and "quota" in options:
        options["quota"] = max(options["quota"], quantity.parse(amounts[NAMESPACES]) // quantity.ONE)
    for item in spec.get("resourceQuotas", {}).get("items", ()):
        if not (item.get("scopes") or item.get("scopeSelector", {}).get("matchExpressions")):
            for key, text in item.get("hard", {}).items():
                item["hard"][key] = max(text, amounts.get(counter_of(key), text), key=quantity.parse)


def lower_caps(caps: Spec, limits: dict[str, str]) -> None:
    """Lowers each cap, in place, to the tenant's limit for the same counter."""
    for cap in caps.values():
        for key, text in ((cap or {}).get("hard") or {}).items():
            if text is not None:
                cap["hard"][key] = min(text, limits.get(counter_of(key), text), key=quantity.parse)
