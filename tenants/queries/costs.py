"""What tenants cost in a month. Pages, REST, the CSV, budgets and closing all read it through `statement`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal

from django.db.models import Q

from tenants import permissions
from tenants.config import config
from tenants.costs import spans
from tenants.costs.charges import Charge, cost_of, total
from tenants.costs.prices import price_of
from tenants.costs.reports import ASLEEP
from tenants.costs.spans import DAY, MINUTE, Span, millis, moment
from tenants.models import BillingAccount, ClosedMonth, MeteredUsage, Observation, Tenant, User
from tenants.queries.prices import Prices, observations, observed_until

FORECAST_DAYS = 7
# Time that has not been reported for this long is a gap, and not merely on its way.
_REPORT_DELAY = 3 * MINUTE


@dataclass
class AccountCosts:
    account: BillingAccount
    ancestors: str
    labels: dict[str, str]
    budget: str
    charges: list[Charge]


@dataclass
class Statement:
    month: date
    currency: str
    cluster: str
    is_closed: bool
    until: int
    """The time that it reaches to."""
    gaps: list[Span]
    accounts: list[AccountCosts] = field(default_factory=list)

    @property
    def was_observed(self) -> bool:
        return sum(each.length for each in self.gaps) < self.until - spans.span_of(self.month).start


def ancestors_of(account: BillingAccount) -> str:
    """What to store with the account's usage, so that a later move leaves past costs where they were."""
    return ""


def _chosen(user: User | None, tenants: list[Tenant] | None) -> Q:
    """Selects rows of usage and bills. A deleted tenant's are only for those who see all."""
    chosen = Q() if tenants is None else Q(account__tenant__in=tenants)
    if user is None or user.sees_all:
        return chosen
    return chosen & Q(account__tenant__in=Tenant.objects.visible_to(user))


def _cover(user: User | None, account: BillingAccount) -> Callable[[str, str], bool] | None:
    return permissions.role_cover(user, account.tenant) if user and account.tenant else None


def _usage(span: Span, chosen: Q) -> Iterator[tuple[int, str, int, dict[str, dict[str, int]]]]:
    rows = MeteredUsage.objects.filter(chosen, start__gte=moment(span.start), start__lt=moment(span.end))
    for account, ancestors, start, amounts in rows.values_list("account", "ancestors", "start", "amounts"):
        yield account, ancestors, millis(start), amounts


def _charges(period: Span, hourly: dict[str, str], used: dict[str, Counter[str]]) -> Iterator[Charge]:
    for place, amounts in used.items():
        namespace, _, environment = place.partition("/")
        for resource in {key.removeprefix(ASLEEP) for key in amounts}:
            if (price := price_of(resource, hourly)) is not None:
                both = amounts[resource], amounts[ASLEEP + resource]
                yield Charge(namespace, environment, resource, *period, price, *both)


def _open(month: date, chosen: Q) -> Statement:
    whole, prices, now, reported = spans.span_of(month), Prices(), spans.now(), observed_until()
    span = whole.within(Span(whole.start, reported if now - reported < _REPORT_DELAY else now))
    periods = list(prices.during(whole.within(Span(span.start, spans.next_second(span.end)))))
    sums: dict[tuple[int, str], dict[int, dict[str, Counter[str]]]] = defaultdict(dict)
    for pk, ancestors, start, amounts in _usage(whole, chosen):
        for index in (index for index, (each, _) in enumerate(periods) if each.start <= start < each.end):
            used = sums[pk, ancestors].setdefault(index, defaultdict(Counter))
            for place, resources in amounts.items():
                used[place].update(resources)
    gaps = list(span.without(observations(span)))
    found = Statement(month, prices.currency, config().cluster_name, False, max(span), gaps)
    accounts = BillingAccount.objects.select_related("tenant").in_bulk({account for account, _ in sums})
    for (pk, ancestors), by_period in sums.items():
        charges = [each for index, used in by_period.items() for each in _charges(*periods[index], used)]
        account, tenant = accounts[pk], accounts[pk].tenant
        labels, budget = (tenant.labels, tenant.spec.monthly_budget) if tenant else (account.labels, "")
        found.accounts.append(AccountCosts(account, ancestors, labels, budget or "", sorted(charges)))
    return found


def _closed(row: ClosedMonth, chosen: Q) -> Statement:
    bills = row.bills.filter(chosen).select_related("account__tenant")
    accounts = [
        AccountCosts(
            each.account, each.ancestors, each.labels, each.budget, [Charge(*c) for c in each.charges]
        )
        for each in bills
    ]
    gaps = [Span(*each) for each in row.gaps]
    return Statement(row.month, row.currency, row.cluster, True, spans.span_of(row.month).end, gaps, accounts)


def _seen_by(user: User | None, costs: AccountCosts) -> AccountCosts:
    if (covers := _cover(user, costs.account)) is None:
        return costs
    charges = [each for each in costs.charges if covers(each.namespace, each.environment)]
    return replace(costs, charges=charges, budget="")


def statement(month: date, user: User | None = None, tenants: list[Tenant] | None = None) -> Statement:
    """What the user may see of these tenants' costs. None stands for Allotment, and for all tenants."""
    row, chosen = ClosedMonth.objects.filter(month=month).first(), _chosen(user, tenants)
    found = _closed(row, chosen) if row else _open(month, chosen)
    if not row and (row := ClosedMonth.objects.filter(month=month).first()):
        found = _closed(row, chosen)  # it was closed meanwhile, which deletes usage
    seen = (_seen_by(user, each) for each in found.accounts)
    found.accounts = sorted(seen, key=lambda each: (each.account.name, each.account.pk, each.ancestors))
    return found


def still_to_come(found: Statement, user: User | None, tenants: list[Tenant] | None) -> dict[int, Decimal]:
    """By account, what the rest of the month costs at the rate of the last days and the prices to come."""
    rest = Span(found.until, spans.span_of(found.month).end)
    recent = Span((found.until // DAY - FORECAST_DAYS) * DAY, found.until)
    if not rest.length or not found.accounts:
        return {}
    accounts = {each.account.pk: each.account for each in found.accounts if each.account.tenant}
    covers = {pk: _cover(user, account) for pk, account in accounts.items()}
    used: dict[int, Counter[str]] = {pk: Counter() for pk in accounts}
    for pk, _, _, amounts in _usage(recent, _chosen(user, tenants)):
        for place, resources in amounts.items() if pk in used else ():
            if (cover := covers[pk]) is None or cover(*place.split("/")):
                used[pk].update(resources)
    observed, periods, costs = observations(recent), list(Prices().during(rest)), {}
    for pk, amount_of in used.items():
        lifetime = Span(millis(accounts[pk].opened_at), recent.end)
        if length := sum(each.within(lifetime).length for each in observed):
            costs[pk] = total(
                cost_of(resource, amount * period.length // length, price)
                for period, hourly in periods
                for resource, amount in amount_of.items()
                if not resource.startswith(ASLEEP) and (price := price_of(resource, hourly))
            )
    return costs


def metered_months() -> list[date]:
    """From the first month with an observation to this one."""
    first, now = Observation.objects.first(), spans.now()
    months = [spans.month_of(min(millis(first.start), now) if first else now)]
    while (following := spans.span_of(months[-1]).end) <= now:
        months.append(spans.month_of(following))
    return months
