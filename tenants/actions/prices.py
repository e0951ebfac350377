"""Dated prices. Those of a month that has ended cannot be changed."""

from dataclasses import dataclass

from django.db import transaction

from tenants import permissions
from tenants.actions.base import EditConflictError, StaleEditError, after_commit, audit
from tenants.actions.metering import lock_costs
from tenants.costs import spans
from tenants.costs.prices import PriceDraft, parse_start
from tenants.costs.spans import DAY, Span, millis, moment
from tenants.manifests.diffs import text_diff
from tenants.manifests.reader import to_yaml
from tenants.models import PriceList
from tenants.permissions import Actor
from tenants.queries.prices import Prices, closed_until, observations, present
from tenants.runtime.queue import Lane, Task
from tenants.spec.errors import InvalidError, invalid


@dataclass(frozen=True)
class SavedPrices:
    prices: PriceList
    created: bool
    diff: str


def _text(prices: PriceList | None) -> str:
    if prices is None:
        return ""
    return to_yaml({"currency": prices.currency, "hourly": dict(sorted(prices.hourly.items()))})


def earliest_change() -> int:
    return max(closed_until(), spans.span_of(spans.month_of(spans.now())).start)


def _is_final(start: int) -> bool:
    """Whether prices from then would change the costs of a month that has ended."""
    ended = Span(start, earliest_change())
    return start < closed_until() or bool(ended.length and observations(ended))


def _locked_prices(actor: Actor, based_on: str | None) -> Prices:
    permissions.CHANGE_PRICES.require(actor)
    lock_costs()
    prices = Prices()
    if based_on not in (None, str(prices.revision)):
        raise StaleEditError("someone else has changed the prices since you opened them")
    return prices


def _check(draft: PriceDraft, start: int, prices: Prices) -> None:
    """Usage is stored by the day and by the price list, so past prices can change only where those begin."""
    rest_of_day, errors = Span(start, (start // DAY + 1) * DAY), []
    if _is_final(start):
        earliest = moment(earliest_change())
        reason = f"must be {earliest:%Y-%m-%d} or later, since a month that has ended never changes"
        errors.append(invalid("from", draft.start, reason))
    elif start % DAY and start not in prices.starts and observations(rest_of_day):
        reason = "is in the past, so it must be a date, or the start of the prices that it corrects"
        errors.append(invalid("from", draft.start, reason))
    if draft.currency != prices.currency and set(prices.starts) - {start}:
        reason = f"must be {prices.currency}, like the other prices"
        errors.append(invalid("currency", draft.currency, reason))
    if errors:
        raise InvalidError(errors)


@transaction.atomic
def save_prices(
    actor: Actor, draft: PriceDraft, based_on: str | None = None, *, dry_run: bool = False
) -> SavedPrices:
    prices = _locked_prices(actor, based_on)
    start = millis(parse_start(draft.start)) if draft.start else present()
    before, saved = (
        prices.at(start),
        PriceList(start=moment(start), currency=draft.currency, hourly=draft.hourly),
    )
    diff = text_diff(_text(before), _text(saved))
    if before and not diff:
        return SavedPrices(before, False, "")
    _check(draft, start, prices)
    saved.pk = before.pk if before and before.start == saved.start else None
    created = saved.pk is None
    saved.save()
    audit(actor, "set" if created else "corrected", str(saved), detail=diff)
    after_commit(Task.COLLECT_COSTS, "", Lane.ROUTINE)
    transaction.set_rollback(dry_run)
    return SavedPrices(saved, created, diff)


@transaction.atomic
def delete_prices(actor: Actor, start: str, based_on: str | None = None) -> PriceList:
    """The list before it then applies for longer."""
    prices = _locked_prices(actor, based_on)
    try:
        wanted = parse_start(start)
    except ValueError as error:
        raise InvalidError([invalid("from", start, str(error))]) from None
    if not (found := next((each for each in prices.lists if each.start == wanted), None)):
        raise EditConflictError(f"no prices start at {spans.rfc3339(wanted)}")
    if _is_final(millis(wanted)):
        raise EditConflictError(f"the {found} applied in a month that has ended, which never changes")
    audit(actor, "deleted", str(found), detail=text_diff(_text(found), ""))
    found.delete()
    after_commit(Task.COLLECT_COSTS, "", Lane.ROUTINE)
    return found
