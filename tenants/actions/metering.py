"""Stores the watcher's reports as usage, and closes the months that have ended."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date

from django.db import transaction

from tenants.actions.base import audit
from tenants.actions.revisions import lock_until_commit
from tenants.costs import spans
from tenants.costs.reports import Holding, Report
from tenants.costs.spans import DAY, MINUTE, Span, millis, moment
from tenants.models import Bill, BillingAccount, ClosedMonth, MeteredUsage, Observation, Tenant
from tenants.models.costs import Ancestry
from tenants.permissions import CLUSTER_ACTOR
from tenants.queries.costs import metered_months, statement
from tenants.queries.forecasts import FORECAST_DAYS
from tenants.queries.prices import Prices, closed_until, observations, observed_until

_COSTS_LOCK = 0xC0575
# How far the watcher's clock may be ahead. Beyond that, it would use up time that has yet to come.
_CLOCK_SKEW = 2 * MINUTE
# Time for a former leader's last report to arrive.
_CLOSING_DELAY = 10 * MINUTE

Amounts = dict[str, Counter[str]]


def lock_costs() -> None:
    lock_until_commit(_COSTS_LOCK)


def _accounts(holdings: Iterable[Holding], span: Span) -> dict[str, BillingAccount]:
    """By the Tenant object's UID, which a restore of the cluster changes while the tenant stays."""
    seen: dict[str, tuple[str, Span]] = {}
    for place, whole, _ in holdings:
        if (held := whole.within(span)).length:
            for name, uid in (*place.ancestors, (place.tenant, place.tenant_uid)):
                known = seen[uid][1] if uid in seen else held
                seen[uid] = name, Span(min(*known, *held), max(*known, *held))
    tenants = Tenant.objects.only("name", "labels", "created_at").in_bulk(field_name="name")
    rows = list(BillingAccount.objects.filter(name__in={name for name, _ in seen.values()}).order_by("pk"))
    by_uid, by_tenant = {each.tenant_uid: each for each in rows}, {each.tenant_id: each for each in rows}
    accounts = {}
    for uid, (name, held) in seen.items():
        tenant = tenants.get(name)
        # What ended before the tenant was created belongs to an earlier tenant of that name.
        tenant = tenant if tenant and millis(tenant.created_at) <= held.end else None
        account = (by_tenant.get(tenant.pk) if tenant else None) or by_uid.get(uid)
        account = accounts[uid] = account or BillingAccount(name=name, opened_at=moment(held.start))
        before = account.tenant_id, account.tenant_uid, account.labels
        account.tenant_uid = uid
        if tenant:
            account.tenant, account.labels, by_tenant[tenant.pk] = tenant, tenant.labels, account
        if before != (account.tenant_id, account.tenant_uid, account.labels):
            account.save()
    return accounts


def _add_usage(holdings: list[Holding], span: Span, changes: list[int]) -> None:
    """`changes` are the moments at which the prices change."""
    accounts, cuts = _accounts(holdings, span), sorted({*span.midnights(), *changes})
    added: dict[tuple[int, BillingAccount, str], Amounts] = defaultdict(lambda: defaultdict(Counter))
    for place, held, amounts in holdings:
        for part in held.within(span).cut(cuts):
            ancestors = Ancestry.joined(accounts[uid] for _, uid in place.ancestors)
            row = cuts[bisect_right(cuts, part.start) - 1], accounts[place.tenant_uid], ancestors
            used = added[row][f"{place.namespace}/{place.environment}"]
            used.update({resource: amount * part.length for resource, amount in amounts.items()})
    found = MeteredUsage.objects.filter(start__in={moment(start) for start, *_ in added})
    stored = {(millis(each.start), each.account_id, each.ancestors): each.amounts for each in found}
    rows = []
    for (start, account, ancestors), places in added.items():
        earlier = stored.get((start, account.pk, ancestors), {})
        sums = earlier | {key: used + Counter(earlier.get(key, {})) for key, used in places.items()}
        rows.append(MeteredUsage(account=account, ancestors=ancestors, start=moment(start), amounts=sums))
    unique = ["start", "account", "ancestors"]
    MeteredUsage.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=unique, update_fields=["amounts"]
    )


@transaction.atomic
def store_report(report: Report) -> None:
    """Counts only time that is not counted yet, so a report may come twice, late, or from a second leader."""
    lock_costs()
    span, changes = report.observed.within(Span(closed_until(), spans.now() + _CLOCK_SKEW)), Prices().starts
    for new in span.without(observations(span)):
        _add_usage(report.holdings, new, changes)
        if not Observation.objects.filter(end=moment(new.start)).update(end=moment(new.end)):
            Observation.objects.create(start=moment(new.start), end=moment(new.end))


@transaction.atomic
def _close(month: date) -> None:
    lock_costs()
    if (found := statement(month)).is_closed:
        return
    row = ClosedMonth.objects.create(
        month=month, currency=found.currency, cluster=found.cluster, gaps=found.gaps
    )
    Bill.objects.bulk_create(
        Bill(
            month=row,
            account=each.account,
            ancestors=Ancestry.joined(each.ancestors),
            labels=each.labels,
            budget=each.budget,
            charges=each.charges,
        )
        for each in found.accounts
    )
    MeteredUsage.objects.filter(start__lt=moment(found.until - FORECAST_DAYS * DAY)).delete()
    audit(CLUSTER_ACTOR, "closed the costs of", str(row))


def close_months() -> None:
    """The watcher's reports must have passed a month's end too, so that one wrong clock closes nothing."""
    span = Span(closed_until(), min(observed_until(), spans.now()) - _CLOSING_DELAY)
    for month in metered_months():
        if span.start < spans.span_of(month).end <= span.end:
            _close(month)
