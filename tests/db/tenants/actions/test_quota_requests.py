import pytest

from tenants.declared.limits import plain_limits
from tenants.models import QuotaRequest, Tenant
from tests.support.html import submit
from tests.support.objects import quota


def limits():
    return plain_limits(Tenant.objects.get(name="oil").spec)


@pytest.fixture
def ask(api, owner, oil):
    call = api(owner)
    return lambda wanted, reason="growth": call(
        "POST", "tenants/oil/requests/", {"limits": wanted, "reason": reason}
    )


@pytest.fixture
def decide(api, admin):
    def send(verdict, who=admin, **more):
        latest = QuotaRequest.objects.first()
        return api(who)("POST", f"requests/{latest.pk}/decision/", {"verdict": verdict, **more})

    return send


def test_approval_applies_it_once_under_any_spelling(ask, decide):
    assert ask({"cpu": "12"}).json()["before"] == {"requests.cpu": "8"}
    assert limits()["requests.cpu"] == "8"
    assert decide("approve").json()["granted"] == {"requests.cpu": "12"}
    assert limits() == {"pods": "10", "requests.cpu": "12"}
    assert "already been approved by admin@example.com" in decide("decline", answer="no").text


def test_an_admin_amends_only_what_was_asked_for(ask, decide):
    ask({"pods": 50, "cpu": 16})
    assert "was not asked for" in decide("approve", limits={"memory": "1Gi"}).text
    assert "below the earlier limit of 10" in decide("approve", limits={"pods": 5}).text
    decide("approve", limits={"pods": 20})
    assert limits() == {"pods": "20", "requests.cpu": "16"}


def test_approval_does_not_undo_a_later_raise(ask, decide, oil, make_tenant):
    ask({"pods": 20})
    make_tenant("oil", oil.declared | quota({"pods": "99"}))
    decide("approve")
    assert limits() == {"pods": "99"}


def test_declining_needs_a_reason_and_changes_nothing(ask, decide):
    ask({"pods": 20})
    assert decide("decline").json()["errors"][0]["field"] == "answer"
    assert decide("decline", answer="Next quarter").json()["state"] == "declined"
    assert limits()["pods"] == "10"


def test_an_owner_withdraws_and_cannot_approve(ask, decide, owner, pages):
    url = f"/requests/{ask({'pods': 20}).json()['id']}/"
    assert "is still open" in ask({"pods": 30}).text
    forged = {"verdict": "approve", "limits[pods]": "20"}
    assert "only admins can approve" in pages(owner).post(url, forged).text
    assert decide("withdraw", owner).json()["state"] == "withdrawn"
    assert (ask({"pods": 30}).status_code, limits()["pods"]) == (201, "10")


@pytest.mark.parametrize(
    ("wanted", "reason", "words"),
    [
        ({"pods": 10}, "x", "must be above the present limit of 10"),
        ({"memory": "1Gi"}, "x", "has no such limit"),
        ({"pods": "10.5"}, "x", "must be a whole number"),
        ({}, "x", "raise at least one limit"),
        ({"pods": 11}, " ", "say what it is for"),
        ({"pods": 11}, "x" * 2001, "at most 2000 characters"),
    ],
    ids=range(6),
)
def test_a_bad_request_is_not_kept(ask, wanted, reason, words):
    assert words in ask(wanted, reason).text
    assert not QuotaRequest.objects.exists()


@pytest.mark.parametrize(
    ("wanted", "state"),
    [
        ({"pods": 20, "namespaces": 4}, "approved"),
        ({"pods": 21}, "open"),
        ({"pods": 20, "cpu": 9}, "open"),
    ],
)
def test_a_request_wholly_under_the_ceiling_approves_itself(ask, api, admin, oil, make_tenant, wanted, state):
    plan = {
        "name": "small",
        "spec": {"namespaceOptions": {"quota": 3}},
        "ceiling": {"pods": 20, "namespaces": 4},
    }
    api(admin)("PUT", "plans/small/", plan)
    make_tenant("oil", oil.declared | {"plan": "small"})
    assert ask(wanted).json()["state"] == state
    assert (limits()["pods"], limits()["namespaces"]) == (("20", "4") if state == "approved" else ("10", "3"))


def test_the_forms_take_units(pages, owner, admin, oil, make_tenant):
    make_tenant("oil", oil.declared | quota({"memory": "512Mi"}))
    wanted = {"limits[requests.memory]": "2", "reason": "a cache"}
    url = submit(pages(owner), "/tenants/oil/new-request/", **wanted).url
    assert QuotaRequest.objects.get().asked == {"requests.memory": "2Gi"}
    amended = {"limits[requests.memory]": "1536", "limits[requests.memory]-unit": "Mi"}
    submit(pages(admin), url, verdict="approve", **amended)
    assert limits() == {"requests.memory": "1536Mi"}
