"""Failed operations and declined quota requests stay on the tenant's page."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tenants.actions.operations import NewNamespace, create_namespace, finish_operation
from tenants.actions.quota_requests import Decision, QuotaRequestDraft, decide_request, request_quota
from tenants.models import Operation, QuotaRequest
from tenants.permissions import Actor

REASON = "No room for <b>it</b>"


@pytest.fixture
def is_shown(pages, owner):
    browser = pages(owner)
    return lambda: "No room for &lt;b&gt;it" in browser.get("/tenants/oil/").text


@pytest.mark.parametrize("status", [403, 500])
def test_an_unsuccessful_operation_stays_for_a_week_or_until_it_is_given_again(owner, oil, is_shown, status):
    def submit(name):
        return create_namespace(Actor(owner, "portal"), oil, NewNamespace(name=name))

    finish_operation(submit("oil-qa"), REASON, status)
    finish_operation(submit("oil-other"))
    assert is_shown()
    for days, shown in ((8, False), (6, True)):
        Operation.objects.update(finished_at=timezone.now() - timedelta(days=days))
        assert is_shown() == shown
    submit("oil-qa")
    assert not is_shown()


def test_a_declined_request_stays_for_a_week_or_until_the_next(admin, owner, oil, is_shown):
    def ask():
        return request_quota(
            Actor(owner, "portal"), oil, QuotaRequestDraft(limits={"pods": "99"}, reason="launch")
        )

    decide_request(Actor(admin, "portal"), ask(), Decision(verdict="decline", answer=REASON))
    for days, shown in ((8, False), (6, True)):
        QuotaRequest.objects.update(decided_at=timezone.now() - timedelta(days=days))
        assert is_shown() == shown
    ask()
    assert not is_shown()
