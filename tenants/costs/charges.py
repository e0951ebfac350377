"""The arithmetic of a bill. Usage is an integer, money is a Decimal, and only totals are rounded to cents."""

from collections.abc import Iterable, Mapping
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import reduce
from typing import NamedTuple, TypeVar

from tenants.costs.prices import unit_of
from tenants.costs.spans import HOUR

Key = TypeVar("Key")

# Wide enough that the largest quantity at the highest price loses no digit.
_EXACT = Context(prec=80, rounding=ROUND_HALF_UP)
_CENT, _BILLIONTH = Decimal("0.01"), Decimal("1e-9")


def unit_hours(resource: str, used: int) -> Decimal:
    """`used` is thousandths of a unit, times milliseconds."""
    return _EXACT.quantize(_EXACT.divide(used, unit_of(resource).size * HOUR), _BILLIONTH)


def cost_of(resource: str, used: int, price: str) -> Decimal:
    return _EXACT.multiply(unit_hours(resource, used), Decimal(price))


def total(amounts: Iterable[Decimal]) -> Decimal:
    return reduce(_EXACT.add, amounts, Decimal(0))


def in_cents(amount: Decimal) -> Decimal:
    return _EXACT.quantize(amount, _CENT)


def apportioned(parts: Mapping[Key, Decimal]) -> dict[Key, Decimal]:
    """Cents that add up to the rounded total. The parts with the largest remainders are rounded up."""
    split = {key: divmod(Fraction(amount) * 100, 1) for key, amount in parts.items()}
    missing = int(Fraction(in_cents(total(parts.values()))) * 100) - sum(each[0] for each in split.values())
    raised = set(sorted(split, key=lambda key: -split[key][1])[:missing])
    return {key: _EXACT.multiply(cents + (key in raised), _CENT) for key, (cents, _) in split.items()}


def plain(number: Decimal) -> str:
    """Without an exponent or needless zeros, but always with a point, so that readers see a decimal."""
    whole, _, decimals = f"{number:f}".partition(".")
    return f"{whole}.{decimals.rstrip('0') or 0}"


class Charge(NamedTuple):
    """One resource in one namespace, while one price applied within a month."""

    namespace: str
    environment: str
    resource: str
    start: int
    end: int
    price: str
    used: int
    saved: int
    """What sleeping pods would have used."""

    @property
    def unit_price(self) -> Decimal:
        return Decimal(self.price)

    @property
    def cost(self) -> Decimal:
        return cost_of(self.resource, self.used, self.price)

    @property
    def saving(self) -> Decimal:
        return cost_of(self.resource, self.saved, self.price) if self.saved else Decimal(0)
