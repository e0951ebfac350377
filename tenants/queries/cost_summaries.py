"""A month's costs in cents, grouped as the pages and the REST API show them."""

from collections import defaultdict
from datetime import date, datetime
from decimal import Decimal

from tenants import permissions
from tenants.costs.charges import Charge, apportioned, in_cents, total, unit_hours
from tenants.costs.prices import unit_of
from tenants.costs.spans import SECOND, moment, next_second
from tenants.models import Tenant, User
from tenants.queries.costs import AccountCosts, Statement, statement, still_to_come
from tenants.queries.lookups import Record


class Gap(Record):
    start: datetime
    end: datetime


class CostPart(Record):
    name: str
    cost: Decimal
    saved_by_sleep: Decimal


class ResourceCost(CostPart):
    quantity: Decimal
    unit: str


class Figures(Record):
    cost: Decimal | None
    """Null if none of the month was observed."""
    saved_by_sleep: Decimal
    forecast: Decimal | None
    """For the whole month, while it runs."""


class MonthOfCosts(Figures):
    month: str
    currency: str
    closed: bool
    until: datetime
    """The time that the figures reach to."""
    unobserved_seconds: int
    unobserved: list[Gap]
    """The times that were not observed, and so are in none of the figures."""


class TenantCosts(MonthOfCosts):
    budget: Decimal | None
    partial: bool
    """Whether the caller's roles cover only some of the namespaces, so that the others are left out."""
    namespaces: list[CostPart]
    environments: list[CostPart]
    resources: list[ResourceCost]


class TenantTotal(Figures):
    name: str
    deleted: bool
    budget: Decimal | None


class AllCosts(MonthOfCosts):
    tenants: list[TenantTotal]


def _figures(accounts: list[AccountCosts], to_come: dict[int, Decimal]) -> dict[str, Decimal | None]:
    charges = [charge for each in accounts for charge in each.charges]
    cost = total(each.cost for each in charges)
    expected = [to_come[pk] for pk in {each.account.pk for each in accounts} & to_come.keys()]
    return {
        "cost": in_cents(cost),
        "saved_by_sleep": in_cents(total(each.saving for each in charges)),
        "forecast": in_cents(total([cost, *expected])) if expected else None,
    }


def _month(found: Statement, figures: dict[str, Decimal | None]) -> dict[str, object]:
    missed = sum(each.length for each in found.gaps)
    return {
        **figures,
        "cost": figures["cost"] if found.was_observed else None,
        "month": f"{found.month:%Y-%m}",
        "currency": found.currency,
        "closed": found.is_closed,
        "until": moment(found.until),
        "unobserved_seconds": next_second(missed) // SECOND,
        "unobserved": [Gap(start=moment(each.start), end=moment(each.end)) for each in found.gaps],
    }


def _parts(charges: list[Charge], by: str) -> list[CostPart]:
    groups = defaultdict(list)
    for charge in sorted(charges):
        groups[getattr(charge, by)].append(charge)
    costs = apportioned({name: total(each.cost for each in group) for name, group in groups.items()})
    savings = apportioned({name: total(each.saving for each in group) for name, group in groups.items()})
    parts = (CostPart(name=name, cost=costs[name], saved_by_sleep=savings[name]) for name in groups)
    return sorted(parts, key=lambda each: (-each.cost, each.name))


def _resources(charges: list[Charge]) -> list[ResourceCost]:
    return [
        ResourceCost(
            **dict(part),
            quantity=unit_hours(part.name, sum(each.used for each in charges if each.resource == part.name)),
            unit=unit_of(part.name).name,
        )
        for part in _parts(charges, "resource")
    ]


def tenant_costs(month: date, user: User, tenant: Tenant) -> TenantCosts:
    found = statement(month, user, [tenant])
    charges = [charge for each in found.accounts for charge in each.charges]
    is_partial = permissions.role_cover(user, tenant) is not None
    billed = (each.budget for each in found.accounts if each.account.tenant == tenant)
    budget = next(billed, None) if found.is_closed or is_partial else tenant.spec.monthly_budget
    return TenantCosts.model_validate(
        _month(found, _figures(found.accounts, still_to_come(found, user, [tenant])))
        | {
            "budget": budget or None,
            "partial": is_partial,
            "namespaces": _parts(charges, "namespace"),
            "environments": _parts(charges, "environment"),
            "resources": _resources(charges),
        }
    )


def all_costs(month: date, user: User) -> AllCosts:
    """The totals are the sums of the tenants' rounded figures, since each tenant gets a bill of its own."""
    found, by_account = statement(month, user), defaultdict(list)
    to_come = still_to_come(found, user, None)
    for each in found.accounts:
        by_account[each.account].append(each)
    tenants = [
        TenantTotal.model_validate(
            _figures(parts, to_come)
            | {"name": account.name, "deleted": account.tenant is None, "budget": parts[-1].budget or None}
        )
        for account, parts in by_account.items()
    ]
    tenants.sort(key=lambda each: -(each.cost or 0))
    forecast = total(each.forecast or each.cost or Decimal(0) for each in tenants)
    figures = {
        "cost": in_cents(total(each.cost or Decimal(0) for each in tenants)),
        "saved_by_sleep": in_cents(total(each.saved_by_sleep for each in tenants)),
        "forecast": in_cents(forecast) if to_come else None,
    }
    return AllCosts.model_validate(_month(found, figures) | {"tenants": tenants})
