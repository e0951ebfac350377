"""What tenants cost in a month. Pages, REST, the CSV, budgets and closing all read it through `statement`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal

from django.db.models import Q

from tenants.config import config
from tenants.costs import spans
from tenants.costs.charges import Charge, in_cents, total
from tenants.costs.prices import price_of
from tenants.costs.reports import ASLEEP
from tenants.costs.spans import MINUTE, Span, millis, moment
from tenants.models import BillingAccount, ClosedMonth, MeteredUsage, Observation, Tenant
from tenants.models.costs import Ancestry
from tenants.queries.cost_readers import Reader, accounts_of
from tenants.queries.prices import Prices, observations, observed_until

# Time that has not been reported for this long is a gap, and not merely on its way.
_REPORT_DELAY = 3 * MINUTE


@dataclass
class AccountCosts:
    """What one tenant's own namespaces cost while it had these ancestors. A parent has one even if idle."""

    account: BillingAccount
    ancestors: tuple[BillingAccount, ...]
    """From the top."""
    labels: dict[str, str]
    budget: str
    charges: list[Charge]
    is_partial: bool = False
    """Whether some of its namespaces or descendants are hidden from the reader."""

    @property
    def lineage(self) -> tuple[BillingAccount, ...]:
        return *self.ancestors, self.account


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


def by_account(accounts: Iterable[AccountCosts]) -> dict[BillingAccount, list[AccountCosts]]:
    found = defaultdict(list)
    for each in accounts:
        found[each.account].append(each)
    return found


def rolled_up(accounts: Iterable[AccountCosts]) -> dict[BillingAccount, list[AccountCosts]]:
    """Each account's costs, with those that were below it."""
    found = defaultdict(list)
    for each in accounts:
        for account in each.lineage:
            found[account].append(each)
    return found


def billed(accounts: Iterable[AccountCosts]) -> Decimal:
    """Each tenant's own cost is rounded first, so that a parent's is the sum of its children's bills."""
    groups = by_account(accounts).values()
    return total(in_cents(total(one.cost for each in group for one in each.charges)) for group in groups)


def _named_in(rows: Iterable[tuple[int, str]]) -> dict[int, BillingAccount]:
    named = {each for pk, ancestors in rows for each in (pk, *Ancestry.split(ancestors))}
    return BillingAccount.objects.select_related("tenant").in_bulk(named)


def usage_in(span: Span, chosen: Q) -> Iterator[tuple[int, str, int, dict[str, dict[str, int]]]]:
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
    for pk, ancestors, start, amounts in usage_in(whole, chosen):
        for index in (index for index, (each, _) in enumerate(periods) if each.start <= start < each.end):
            used = sums[pk, ancestors].setdefault(index, defaultdict(Counter))
            for place, resources in amounts.items():
                used[place].update(resources)
    gaps = list(span.without(observations(span)))
    found = Statement(month, prices.currency, config().cluster_name, False, max(span), gaps)
    accounts = _named_in(sums)
    for _, ancestors in list(sums):
        above = [accounts[each] for each in Ancestry.split(ancestors)]
        for level, ancestor in enumerate(above):
            sums.setdefault((ancestor.pk, Ancestry.joined(above[:level])), {})
    for (pk, ancestors), by_period in sums.items():
        charges = [each for index, used in by_period.items() for each in _charges(*periods[index], used)]
        account, tenant = accounts[pk], accounts[pk].tenant
        labels, budget = (tenant.labels, tenant.spec.monthly_budget) if tenant else (account.labels, "")
        path = tuple(accounts[each] for each in Ancestry.split(ancestors))
        found.accounts.append(AccountCosts(account, path, labels, budget or "", sorted(charges)))
    return found


def _closed(row: ClosedMonth, chosen: Q) -> Statement:
    bills, gaps = list(row.bills.filter(chosen)), [Span(*each) for each in row.gaps]
    accounts = _named_in((each.account_id, each.ancestors) for each in bills)
    found = Statement(row.month, row.currency, row.cluster, True, spans.span_of(row.month).end, gaps)
    for bill in bills:
        path = tuple(accounts[each] for each in Ancestry.split(bill.ancestors))
        charges = [Charge(*each) for each in bill.charges]
        found.accounts.append(
            AccountCosts(accounts[bill.account_id], path, bill.labels, bill.budget, charges)
        )
    return found


def _seen_by(reader: Reader, found: Statement) -> Iterator[AccountCosts]:
    parents = {ancestor for each in found.accounts for ancestor in each.ancestors}
    for costs in found.accounts:
        is_visible = reader.sees(costs.account)
        if reader.reads_all_under(costs.lineage):
            # An open month has today's budget, which is no business of a former parent.
            yield costs if is_visible or found.is_closed else replace(costs, budget="")
        elif is_visible:
            covers = reader.cover(costs.account.tenant)
            charges = [
                each for each in costs.charges if not covers or covers(each.namespace, each.environment)
            ]
            is_partial = covers is not None or costs.account in parents
            yield replace(costs, charges=charges, budget="", is_partial=True) if is_partial else costs


def statement(month: date, reader: Reader | None = None, tenants: list[Tenant] | None = None) -> Statement:
    """What the reader may see of these tenants and their descendants. The default is all of all tenants."""
    reader = reader or Reader()
    wanted = reader.visible if tenants is None else accounts_of(tenants)
    chosen = Q() if wanted is None else Ancestry.at_or_below(wanted)
    row = ClosedMonth.objects.filter(month=month).first()
    found = _closed(row, chosen) if row else _open(month, chosen)
    if not row and (row := ClosedMonth.objects.filter(month=month).first()):
        found = _closed(row, chosen)  # it was closed meanwhile, which deletes usage
    seen = (
        each
        for each in _seen_by(reader, found)
        if wanted is None or any(account.pk in wanted for account in each.lineage)
    )
    found.accounts = sorted(seen, key=lambda each: (each.account.name, [one.pk for one in each.lineage]))
    return found


def metered_months() -> list[date]:
    """From the first month with an observation to this one."""
    first, now = Observation.objects.first(), spans.now()
    months = [spans.month_of(min(millis(first.start), now) if first else now)]
    while (following := spans.span_of(months[-1]).end) <= now:
        months.append(spans.month_of(following))
    return months
