"""Notices to owners about a budget or a limit. Each is sent once, however long its cause lasts."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import chain

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from tenants.actions.notices import notify
from tenants.config import config
from tenants.costs import spans
from tenants.models import Reported, Tenant
from tenants.queries.costs import billed, rolled_up, statement
from tenants.queries.people import owner_emails
from tenants.queries.tree import namespaces_below
from tenants.spec import quantity

NEARLY_FULL_PERCENT = 80
# A cause that comes back within this time counts as the same one, so a nightly job sends one notice.
_QUIET = timedelta(days=7)
_REFRESH = timedelta(days=1)


def _can_notify() -> bool:
    return bool(config().email_url.get_secret_value() or config().notice_webhook_url.get_secret_value())


def _standing() -> dict[tuple[int, str], datetime]:
    return {(pk, key): until for pk, key, until in Reported.objects.values_list("tenant", "key", "until")}


def _is_news(tenant: Tenant, key: str, until: datetime) -> bool:
    """Call this in the transaction that saves the notice."""
    row, created = Reported.objects.get_or_create(tenant=tenant, key=key, defaults={"until": until})
    if row.until < until - _REFRESH:
        Reported.objects.filter(pk=row.pk).update(until=until)
    return created


def _tell(event: str, tenant: Tenant, subject: str, body: str, route: str) -> None:
    notify(event, tenant, subject, body, reverse(route, args=[tenant.name]), owner_emails(tenant))


def check_budgets() -> None:
    """A tenant that passes both marks at once hears only of the second. A new budget has new marks."""
    tenants = list(Tenant.objects.filter(held=False, effective__has_key="monthlyBudget"))
    if not (tenants and _can_notify()):
        return
    month, standing = spans.month_of(spans.now()), _standing()
    found, until = statement(month, tenants=tenants), spans.moment(spans.span_of(month).end)
    trees = {account.tenant_id: tree for account, tree in rolled_up(found.accounts).items()}
    for tenant in tenants:
        budget, cost = Decimal(tenant.spec.monthly_budget or 0), billed(trees.get(tenant.pk, ()))
        mark = next((each for each in (100, 80) if budget and cost * 100 >= budget * each), None)
        key, last = (f"budget {month} {budget.normalize():f} {each}" for each in (mark, 100))
        if mark is None or (tenant.pk, key) in standing or (tenant.pk, last) in standing:
            continue
        with transaction.atomic():
            if _is_news(tenant, key, until):
                subject = f"Tenant {tenant} has reached {mark}% of its budget for {month:%B %Y}"
                body = f"It has cost {cost:,} of {budget:,} {found.currency} so far. A budget blocks nothing."
                _tell(f"budget.{mark}", tenant, subject, body, "tenant-costs")


def _readings(tenant: Tenant, below: int) -> Iterator[tuple[str, str, str]]:
    """Each limit's name, use and amount. The status counts all of the descendants but their namespaces."""
    status, most = tenant.reported, tenant.spec.namespace_options.quota
    if most is not None:
        yield "namespaces", str(status.size + below), str(most)
    places = [("", each.hard, each.used) for each in status.quotas]
    if tenant.spec.resource_quotas.scope == "Namespace":
        places = [(" in the fullest namespace", each.hard, each.fullest) for each in status.quotas]
    places += [(f" in environment {each.name}", each.hard, each.used) for each in status.environments]
    for where, hard, used in places:
        yield from ((key + where, used[key], hard[key]) for key in hard if key in used)


def check_limits() -> None:
    if not _can_notify():
        return
    now, standing, below = timezone.now(), _standing(), namespaces_below()
    for tenant in Tenant.objects.filter(held=False):
        due = {
            key: f"{name}: {used} of {hard}"
            for name, used, hard in _readings(tenant, below[tenant.name])
            if quantity.parse(used) * 100 >= quantity.parse(hard) * NEARLY_FULL_PERCENT > 0
            and standing.get((tenant.pk, key := f"full {name} {hard}"), now) < now + _QUIET - _REFRESH
        }
        if not due:
            continue
        with transaction.atomic():
            if news := [line for key, line in due.items() if _is_news(tenant, key, now + _QUIET)]:
                body = "\n".join([*news, "", "Once a limit is full, whatever needs more of it is refused."])
                _tell(
                    "limit.nearly-full", tenant, f"A limit of tenant {tenant} is nearly full", body, "tenant"
                )
    if any(until < now for until in standing.values()):
        Reported.objects.filter(until__lt=now).delete()


def report_refused_controller(tenant: Tenant, limit: str, what: str, message: str) -> None:
    """Nobody sees a controller's errors. If the limit is an ancestor's, its owners hear too."""
    if tenant.held or not _can_notify():
        return
    above = [each for each in tenant.ancestors if f" of tenant {each} " in f"{limit} "]
    keys = {tenant: limit} | {each: limit.replace(f" of tenant {each}", "") for each in above}
    until = timezone.now() + _QUIET
    if told := [
        each for each, key in keys.items() if not each.held and _is_news(each, f"refused {key}", until)
    ]:
        subject = f"A limit of tenant {(above or [tenant])[0]} has refused a controller"
        subject += f" in tenant {tenant}" if above else ""
        body = f"It could not write {what}: {message}\n\nFurther refusals by this limit send no notice."
        path, addresses = reverse("tenant-refusals", args=[tenant.name]), chain(*map(owner_emails, told))
        notify("limit.refused", tenant, subject, body, path, addresses)
