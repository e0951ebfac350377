"""What the rest of an open month will cost."""

from collections import Counter
from decimal import Decimal

from django.db.models import Q

from tenants.costs import spans
from tenants.costs.charges import cost_of, total
from tenants.costs.prices import price_of
from tenants.costs.reports import ASLEEP
from tenants.costs.spans import DAY, Span, millis
from tenants.models import BillingAccount, Tenant
from tenants.models.tenant import prefetch_ancestors
from tenants.queries.cost_readers import Reader
from tenants.queries.costs import Statement, usage_in
from tenants.queries.prices import Prices, observations

FORECAST_DAYS = 7

ToCome = dict[BillingAccount, Decimal]


def still_to_come(found: Statement, reader: Reader) -> ToCome:
    """For each tenant's own namespaces, at the rate of the last days and the prices to come."""
    rest = Span(found.until, spans.span_of(found.month).end)
    recent = Span((found.until // DAY - FORECAST_DAYS) * DAY, found.until)
    accounts = {each.account.pk: each.account for each in found.accounts if reader.sees(each.account)}
    if not (rest.length and accounts):
        return {}
    prefetch_ancestors(each.tenant for each in accounts.values() if each.tenant)
    covers = {pk: reader.cover(account.tenant) for pk, account in accounts.items()}
    used: dict[int, Counter[str]] = {pk: Counter() for pk in accounts}
    for pk, _, _, amounts in usage_in(recent, Q(account__in=accounts)):
        for place, resources in amounts.items():
            if (cover := covers[pk]) is None or cover(*place.split("/")):
                used[pk].update(resources)
    observed, periods, costs = observations(recent), list(Prices().during(rest)), {}
    for pk, amount_of in used.items():
        lifetime = Span(millis(accounts[pk].opened_at), recent.end)
        if length := sum(each.within(lifetime).length for each in observed):
            costs[accounts[pk]] = total(
                cost_of(resource, amount * period.length // length, price)
                for period, hourly in periods
                for resource, amount in amount_of.items()
                if not resource.startswith(ASLEEP) and (price := price_of(resource, hourly))
            )
    return costs


def staying_under(top: Tenant | None, to_come: ToCome) -> ToCome:
    """A child that has moved away adds nothing more to its former parent."""
    return {
        account: amount
        for account, amount in to_come.items()
        if (tenant := account.tenant) and top in (tenant, *tenant.ancestors)
    }
