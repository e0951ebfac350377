"""A list of prices as an admin writes it, and the unit in which each resource is priced."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from tenants.spec import quantity, quota_keys
from tenants.spec.base import InvalidField, SpecModel
from tenants.spec.money import Money
from tenants.spec.scalars import check_label_key

CPU, MEMORY, STORAGE = "requests.cpu", "requests.memory", "requests.storage"
LOAD_BALANCERS = "services.loadbalancers"
_OF_A_CLASS = quota_keys.STORAGE_CLASS_INFIX + STORAGE
EXAMPLES = (CPU, MEMORY, STORAGE, f"fast{_OF_A_CLASS}", LOAD_BALANCERS, "requests.nvidia.com/gpu")
MOST_PRICES = 100


class Unit(NamedTuple):
    name: str
    """As FOCUS writes it."""
    size: int
    """In the thousandths that quantities are held in."""


def unit_of(resource: str) -> Unit:
    # An extended resource is counted in its own unit, even if it is called gpu-memory.
    if quota_keys.is_bytes(resource) and not quota_keys.charges_claims_too(resource):
        return Unit("GiB-Hours", 2**30 * quantity.ONE)
    return Unit("Core-Hours" if resource == CPU else "Unit-Hours", quantity.ONE)


def storage_class_of(resource: str) -> str:
    return resource.removesuffix(_OF_A_CLASS) if resource.endswith(_OF_A_CLASS) else ""


def can_be_priced(resource: str) -> bool:
    meter = quota_keys.meter_for(resource)
    is_requested = resource.startswith("requests.") or storage_class_of(resource)
    return resource == LOAD_BALANCERS or bool(meter and is_requested)


def price_of(resource: str, hourly: Mapping[str, str]) -> str | None:
    """A storage class without a price of its own has that of storage in general."""
    return hourly.get(resource, hourly.get(STORAGE) if storage_class_of(resource) else None)


def _check_resource(key: str) -> str:
    if not can_be_priced(key):
        hint = f"did you mean requests.{key}?" if can_be_priced(f"requests.{key}") else ""
        raise ValueError(f"cannot have a price; {hint or 'use keys such as ' + ', '.join(EXAMPLES)}")
    return check_label_key(key)


def _check_currency(code: str) -> str:
    if not re.fullmatch(r"[A-Z]{3}", code):
        raise ValueError("must be an ISO 4217 code of three capital letters, such as EUR")
    return code


def parse_start(text: str) -> datetime:
    try:
        found = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("must be a date or a time, such as 2030-01-31 or 2030-01-31T17:00:00Z") from None
    if not 2000 <= found.year < 3000:
        raise ValueError("must be in the years 2000 to 2999")
    return (found if found.tzinfo else found.replace(tzinfo=UTC)).astimezone(UTC).replace(microsecond=0)


def _check_start(text: str) -> str:
    parse_start(text)
    return text


class PriceDraft(SpecModel):
    currency: Annotated[str, AfterValidator(_check_currency)]
    """An ISO 4217 code. All prices have the same one."""
    hourly: dict[Annotated[str, AfterValidator(_check_resource)], Money]
    """The price of one core, GiB or object for an hour, by quota key. What is left out is free."""
    start: Annotated[str, AfterValidator(_check_start)] | None = Field(default=None, alias="from")
    """When these prices take over: an RFC 3339 time, or a date in UTC. The default is now."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        if len(self.hourly) > MOST_PRICES:
            yield InvalidField(("hourly",), len(self.hourly), f"must have at most {MOST_PRICES} entries")
