"""A month's costs in cents, grouped as the pages and the REST API show them."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from itertools import pairwise

from tenants.costs.charges import Charge, Key, apportioned, in_cents, total, unit_hours
from tenants.costs.prices import unit_of
from tenants.costs.spans import SECOND, moment, next_second
from tenants.models import BillingAccount, Tenant, User
from tenants.queries.cost_readers import Reader
from tenants.queries.costs import AccountCosts, Statement, billed, by_account, rolled_up, statement
from tenants.queries.forecasts import ToCome, staying_under, still_to_come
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


class Account(Record):
    name: str
    deleted: bool
    visible: bool
    """Whether the caller can still open the tenant."""


class ChildCost(CostPart, Account):
    """With the child's own descendants."""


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
    """With the costs of its descendants, for the time in which they were below it."""

    budget: Decimal | None
    partial: bool
    """Whether namespaces or descendants are left out, because the caller's roles do not cover them."""
    own: CostPart
    """The share of the tenant's own namespaces."""
    children: list[ChildCost]
    namespaces: list[CostPart]
    environments: list[CostPart]
    resources: list[ResourceCost]


class TenantTotal(Figures, Account):
    """The figures are of the tenant's own namespaces, so that those of all tenants add up."""

    budget: Decimal | None
    with_descendants: Figures | None
    """What a parent's budget is compared with. Null for other tenants."""


class AllCosts(MonthOfCosts):
    tenants: list[TenantTotal]


def _figures(accounts: list[AccountCosts], to_come: ToCome) -> dict[str, Decimal | None]:
    """Like `billed`, it rounds each tenant's own figures first."""
    groups = by_account(accounts)
    charges = {account: [one for each in group for one in each.charges] for account, group in groups.items()}
    savings = (total(each.saving for each in theirs) for theirs in charges.values())
    forecasts = (
        total([*(each.cost for each in theirs), to_come.get(account, Decimal(0))])
        for account, theirs in charges.items()
    )
    return {
        "cost": in_cents(billed(accounts)),
        "saved_by_sleep": in_cents(total(map(in_cents, savings))),
        "forecast": total(map(in_cents, forecasts)) if any(each in to_come for each in groups) else None,
    }


def _account(account: BillingAccount, reader: Reader) -> dict[str, object]:
    return {"name": account.name, "deleted": account.tenant is None, "visible": reader.sees(account)}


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


def _shares(
    accounts: list[AccountCosts], key: Callable[[AccountCosts, Charge], Key]
) -> dict[Key, dict[str, Decimal]]:
    """The dearest first. Each tenant's cents are apportioned alone, so the shares add up to `_figures`."""
    found: dict[Key, dict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for theirs in by_account(accounts).values():
        groups = defaultdict(list)
        for each in theirs:
            for charge in each.charges:
                groups[key(each, charge)].append(charge)
        for figure, amount in (("cost", "cost"), ("saved_by_sleep", "saving")):
            exact = {name: total(getattr(each, amount) for each in group) for name, group in groups.items()}
            for name, cents in apportioned(exact).items():
                found[name][figure] = total([found[name][figure], cents])
    return dict(sorted(found.items(), key=lambda each: (-each[1]["cost"], str(each[0]))))


def _parts(accounts: list[AccountCosts], by: str) -> list[CostPart]:
    shares = _shares(accounts, lambda _, charge: getattr(charge, by))
    return [CostPart(name=name, **share) for name, share in shares.items()]


def _resources(accounts: list[AccountCosts]) -> list[ResourceCost]:
    charges = [charge for each in accounts for charge in each.charges]
    return [
        ResourceCost(
            **dict(part),
            quantity=unit_hours(part.name, sum(each.used for each in charges if each.resource == part.name)),
            unit=unit_of(part.name).name,
        )
        for part in _parts(accounts, "resource")
    ]


def _by_child(accounts: list[AccountCosts], tenant: Tenant, reader: Reader) -> dict[str, object]:
    def child_of(costs: AccountCosts, _: Charge) -> BillingAccount | None:
        return next((child for above, child in pairwise(costs.lineage) if above.tenant_id == tenant.pk), None)

    shares = _shares(accounts, child_of)
    own = shares.get(None) or dict.fromkeys(("cost", "saved_by_sleep"), in_cents(Decimal(0)))
    children = [_account(child, reader) | dict(share) for child, share in shares.items() if child]
    return {
        "own": CostPart(name=tenant.name, **own),
        "children": list(map(ChildCost.model_validate, children)),
    }


def tenant_costs(month: date, user: User, tenant: Tenant) -> TenantCosts:
    found = statement(month, reader := Reader(user), [tenant])
    own = [each for each in found.accounts if each.account.tenant_id == tenant.pk]
    is_partial = reader.cover(tenant) is not None or any(each.is_partial for each in own)
    budget = next((each.budget for each in own), None) if found.is_closed else tenant.spec.monthly_budget
    return TenantCosts.model_validate(
        _month(found, _figures(found.accounts, staying_under(tenant, still_to_come(found, reader))))
        | _by_child(found.accounts, tenant, reader)
        | {
            "budget": None if is_partial else budget or None,
            "partial": is_partial,
            "namespaces": _parts(found.accounts, "namespace"),
            "environments": _parts(found.accounts, "environment"),
            "resources": _resources(found.accounts),
        }
    )


def all_costs(month: date, user: User) -> AllCosts:
    found = statement(month, reader := Reader(user))
    to_come, trees, tenants = still_to_come(found, reader), rolled_up(found.accounts), []
    for account, own in by_account(found.accounts).items():
        is_parent = len(tree := trees[account]) > len(own)
        whole = _figures(tree, staying_under(account.tenant, to_come)) if is_parent else None
        rest = {"budget": own[-1].budget or None, "with_descendants": whole and Figures.model_validate(whole)}
        tenants.append(
            TenantTotal.model_validate(_account(account, reader) | dict(_figures(own, to_come)) | rest)
        )
    tenants.sort(key=lambda each: -((each.with_descendants or each).cost or 0))
    return AllCosts.model_validate(_month(found, _figures(found.accounts, to_come)) | {"tenants": tenants})
