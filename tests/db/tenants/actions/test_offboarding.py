"""Which operations an offboarding submits, and when. tests/cluster runs them."""

from contextlib import nullcontext
from datetime import timedelta

import pytest
from django.utils import timezone

from tenants.cluster.errors import RefusedError
from tenants.manifests.tenant import manifest
from tenants.models import Namespace, Offboarding, Operation, Tenant, User
from tests.support.html import form_values
from worker.operations.preconditions import check_preconditions
from worker.operations.run import run_operation
from worker.sync.sweep import sweep

URL = "tenants/oil/offboarding/"


@pytest.fixture
def call(api, admin, oil):
    return api(admin)


def operations_after_grace():
    Offboarding.objects.update(due_at=timezone.now())
    sweep()
    return list(Operation.objects.values_list("kind", "target", "target_uid"))


def test_deletion_waits_for_the_grace_period_and_is_ordered_once(call):
    call("POST", URL, {"disposition": "delete"})
    assert Tenant.objects.get().spec.cordoned
    assert Offboarding.objects.get().due_at > timezone.now() + timedelta(days=6, hours=23)
    sweep()
    assert not Operation.objects.exists()
    assert operations_after_grace() == operations_after_grace() == [("delete-namespace", "oil-dev", "uid-1")]


@pytest.mark.parametrize("cordon", [{}, {"cordoned": True}])
def test_cancelling_puts_the_tenant_back_as_it_was(call, oil, make_tenant, cordon):
    make_tenant("oil", oil.declared | cordon)
    call("POST", URL, {"disposition": "delete"})
    assert "Cancel that first" in call("PUT", "tenants/oil/", manifest("oil", oil.declared)).text
    assert call("DELETE", URL).status_code == 204
    assert (Tenant.objects.get().declared, operations_after_grace()) == (oil.declared | cordon, [])


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [
        (lambda call: call("DELETE", URL), "the offboarding has been cancelled"),
        (lambda _: User.objects.update(groups=[]), "admin@example.com is no longer an admin"),
    ],
)
def test_a_waiting_deletion_is_dropped_when_its_grounds_go(call, meanwhile, reason):
    call("POST", URL, {"disposition": "delete"})
    operations_after_grace()
    meanwhile(call)
    run_operation(str(Operation.objects.get().pk))
    assert Operation.objects.values_list("state", "message").get() == ("refused", reason)


def test_a_namespace_that_the_admin_never_saw_stops_it(call):
    call("POST", URL, {"disposition": "delete"})
    Namespace.objects.update(uid="made-anew")
    assert operations_after_grace() == []
    assert call("GET", URL).json()["problem"] == "the offboarding did not cover oil-dev"
    assert "offboarding has stopped" in call("GET", "dashboard/").json()["attention"][0]["message"]


@pytest.mark.parametrize("is_new", [True, False])
def test_it_says_during_the_grace_that_it_will_stop_and_then_deletes_nothing(
    call, pages, person, oil, is_new
):
    browser = pages(person("zoe", "allotment-admins"))
    call("POST", URL, {"disposition": "delete"})
    assert "will stop" not in browser.get("/tenants/oil/").text
    if is_new:
        oil.namespaces.create(name="oil-new", uid="uid-2", created_at=timezone.now())
    else:
        User.objects.filter(name_in_cluster="admin@example.com").update(groups=[])
    reason = "the offboarding did not cover oil-new" if is_new else "admin@example.com is no longer an admin"
    assert reason in browser.get("/tenants/oil/").text
    assert f"will stop: {reason}" in browser.get("/").text
    assert (operations_after_grace(), Offboarding.objects.get().problem) == ([], reason)


@pytest.mark.parametrize(
    ("spec", "body", "words"),
    [
        ({"preventDeletion": True}, {"disposition": "release"}, "has preventDeletion set"),
        ({}, {"disposition": "transfer"}, "is needed for a transfer"),
        ({}, {"disposition": "transfer", "destination": "oil"}, "must be the name of another tenant"),
    ],
)
def test_an_offboarding_that_cannot_end_does_not_begin(call, make_tenant, spec, body, words):
    make_tenant("oil", spec)
    assert words in call("POST", URL, body).text
    assert not Tenant.objects.get().spec.cordoned


def test_a_plan_cannot_protect_a_tenant_whose_namespaces_are_about_to_go(call, oil, make_tenant):
    protective = {"name": "small", "spec": {"preventDeletion": True}}
    call("PUT", "plans/small/", {"name": "small"})
    make_tenant("oil", oil.declared | {"plan": "small"})
    call("POST", URL, {"disposition": "delete"})
    assert "tenant oil is being offboarded" in call("PUT", "plans/small/", protective).text
    call("DELETE", URL)
    assert call("PUT", "plans/small/", protective).status_code == 200


def test_the_page_submits_nothing_for_a_namespace_that_it_did_not_list(pages, admin, oil):
    browser, url = pages(admin), "/tenants/oil/offboard/"
    opened = form_values(browser.get(url)) | {"name": "oil", "disposition": "delete"}
    oil.namespaces.create(name="oil-new", uid="uid-2", created_at=timezone.now())
    again = browser.post(url, opened)
    assert ("has gained a namespace" in again.text, Offboarding.objects.exists()) == (True, False)
    browser.post(url, form_values(again))
    assert Offboarding.objects.get().namespaces == {"oil-dev": "uid-1", "oil-new": "uid-2"}


def test_a_waiting_deletion_of_a_tenant_goes_with_its_authors_rights(call):
    call("DELETE", "tenants/oil/")
    User.objects.update(groups=[])
    run_operation(str(Operation.objects.get().pk))
    assert Operation.objects.get().message == "admin@example.com is no longer an admin"


@pytest.mark.parametrize("is_before", [True, False])
def test_a_namespace_whose_release_still_waits_is_not_covered(call, is_before):
    steps = [("tenants/oil/namespaces/oil-dev/release/", ""), (URL, {"disposition": "delete"})]
    for path, body in steps if is_before else reversed(steps):
        call("POST", path, body)
    assert operations_after_grace() == [("release-namespace", "oil-dev", "uid-1")]
    assert Offboarding.objects.get().problem == ""


def test_an_operation_stands_behind_one_from_a_web_pod_whose_clock_is_ahead(call):
    call("POST", "tenants/oil/namespaces/oil-dev/release/")
    Operation.objects.update(created_at=timezone.now() + timedelta(hours=1))
    deletion = call("DELETE", "tenants/oil/namespaces/oil-dev/").json()["id"]
    run_operation(deletion)
    assert Operation.objects.get(pk=deletion).message == "an earlier operation must end first"


@pytest.mark.parametrize(
    ("path", "is_refused"), [(URL, False), ("tenants/oil/namespaces/oil-dev/release/", True)]
)
def test_only_an_offboarding_outlasts_its_authors_groups(call, path, is_refused):
    call("POST", path, {"disposition": "delete"} if path == URL else "")
    operations_after_grace()
    User.objects.update(last_login=timezone.now() - timedelta(days=7))
    with pytest.raises(RefusedError, match="no longer an admin") if is_refused else nullcontext():
        check_preconditions(Operation.objects.get())
