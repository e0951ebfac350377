"""Edits at the same moment, each on a connection of its own."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone

from tenants.actions.base import MUST_BE_NEW, EditConflictError, NameTakenError, StaleEditError
from tenants.actions.bundles import apply_bundle
from tenants.actions.edits import Edit, MergeConflictError, edit_tenant
from tenants.actions.groups import save_team
from tenants.actions.metering import close_months, store_report
from tenants.actions.plans import save_plan
from tenants.actions.prices import save_prices
from tenants.actions.quota_requests import Decision, QuotaRequestDraft, decide_request, request_quota
from tenants.actions.restoration import recover
from tenants.actions.tenants import save_tenant
from tenants.costs import spans
from tenants.costs.prices import PriceDraft
from tenants.costs.reports import Holding, Place, Report
from tenants.costs.spans import DAY, HOUR, Span
from tenants.declared.bundle import Bundle
from tenants.declared.drafts import PlanDraft, TeamDraft
from tenants.declared.spec import DeclaredSpec
from tenants.models import AuditEntry, Tenant, User
from tenants.permissions import Actor
from tenants.queries.costs import billed, statement
from tenants.queries.expansion import expand
from tenants.spec.errors import validate
from tests.support.objects import quota

pytestmark = pytest.mark.django_db(transaction=True)

RACERS = 6


def at_once(attempts):
    """Each one's result, or the kind of refusal that it met."""
    barrier = Barrier(len(attempts))

    def run(attempt):
        barrier.wait()
        try:
            return attempt()
        except (EditConflictError, NameTakenError) as refusal:
            return type(refusal)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(attempts)) as pool:
        return list(pool.map(run, attempts))


def pods(limit, **more):
    return DeclaredSpec.model_validate(quota({"pods": limit}) | more)


@pytest.fixture
def actor(admin):
    return Actor(admin, "api")


def test_of_edits_to_one_revision_one_wins(actor, oil):
    results = at_once([partial(save_tenant, actor, "oil", pods(n), str(oil.revision)) for n in range(RACERS)])
    (winner,) = (each for each in results if each is not StaleEditError)
    assert Tenant.objects.get().declared == winner.tenant.declared
    assert oil.revisions.count() == 2


def test_forms_saved_at_once_all_arrive_but_for_those_that_clash(actor, oil):
    def save(hard):
        edited = oil.declared | quota({"pods": "10", "requests.cpu": "8"} | hard)
        return partial(edit_tenant, actor, oil, Edit(oil.declared, edited, timezone.now()))

    apart = {"secrets": "50", "services": "5", "requests.cpu": "9"}
    results = at_once(
        [*(save({key: text}) for key, text in apart.items()), *(save({"pods": n}) for n in "123")]
    )
    (winner,) = (n for n, result in zip("123", results[3:], strict=True) if result is not MergeConflictError)
    assert Tenant.objects.get().declared == oil.declared | quota(apart | {"pods": winner})


def test_one_name_makes_one_tenant(actor):
    results = at_once([partial(save_tenant, actor, "oil", pods(n), MUST_BE_NEW) for n in range(RACERS)])
    assert (results.count(NameTakenError), Tenant.objects.count()) == (RACERS - 1, 1)


def test_batches_do_not_interleave(actor):
    at_once(
        [
            partial(apply_bundle, actor, Bundle(dict.fromkeys("abc"[:: (-1) ** n], pods(n))))
            for n in range(RACERS)
        ]
    )
    assert len({str(tenant.effective) for tenant in Tenant.objects.all()}) == 1
    assert AuditEntry.objects.exclude(revision=None).count() == 3 * RACERS


def test_no_tenant_is_saved_over_a_plans_or_a_teams_old_values(actor):
    def plan(limit):
        return save_plan(actor, PlanDraft.model_validate({"name": "small", "spec": quota({"pods": limit})}))

    def team(member):
        return save_team(actor, TeamDraft(name="crew", members=[member]))

    plan(1), team("leaver")
    spec = DeclaredSpec.model_validate({"plan": "small", "owners": [{"kind": "Team", "name": "crew"}]})
    saves = [partial(save_tenant, actor, f"t{n}", spec) for n in range(RACERS)]
    at_once([*saves, partial(plan, 2), partial(team, "joiner")])
    assert [tenant.effective for tenant in Tenant.objects.all()] == [
        expand(spec.as_written(), Tenant(name="oil")).spec.as_written()
    ] * RACERS


def test_a_request_is_opened_once_and_decided_once(actor, owner, oil):
    wanted = QuotaRequestDraft(limits={"pods": "20"}, reason="growth")
    asked = at_once([partial(request_quota, Actor(owner, "api"), oil, wanted)] * RACERS)
    (request,) = (each for each in asked if each is not EditConflictError)
    decided = at_once([partial(decide_request, actor, request, Decision(verdict="approve"))] * RACERS)
    assert (decided.count(EditConflictError), oil.revisions.count()) == (RACERS - 1, 2)


def test_first_logins_in_several_tabs_make_one_account(person):
    at_once([partial(person, "alice", "oil-devs")] * RACERS)
    assert User.objects.get().provider_groups.count() == 1


def test_one_worker_recovers_a_restored_database(oil):
    assert at_once([partial(recover, "marker", {}, {}, {})] * RACERS).count(True) == 1


@pytest.mark.slow
def test_workers_that_take_the_same_reports_count_and_close_once(actor, oil):
    end = spans.span_of(spans.month_of(spans.now() - 32 * DAY)).start
    whole, first = Span(end - 10 * HOUR, end + HOUR), spans.rfc3339(spans.moment(end - DAY))
    save_prices(
        actor, validate(PriceDraft, {"currency": "EUR", "hourly": {"requests.cpu": 1}, "from": first})
    )
    holdings = [Holding(Place("oil", "1", "oil-dev", ""), whole, {"requests.cpu": 1000})]
    overlapping = [Span(whole.start + n * HOUR, whole.end - (RACERS - 1 - n) * HOUR) for n in range(RACERS)]
    at_once([partial(store_report, Report(each, holdings)) for each in overlapping])
    at_once([close_months] * RACERS)
    found = statement(spans.month_of(whole.start))
    assert (found.is_closed, billed(found.accounts), len(found.accounts)) == (True, 10, 1)
