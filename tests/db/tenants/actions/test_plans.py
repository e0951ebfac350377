from unittest.mock import Mock

import pytest
from django.db.models import F

from tenants.manifests.tenant import manifest
from tenants.models import AuditEntry, Plan, Tenant
from tests.support.html import form_values, submit
from tests.support.objects import quota, user

SMALL = {"namespaceOptions": {"quota": 3}, "forceTenantPrefix": True, **quota({"pods": "10"})}


@pytest.fixture
def call(api, admin):
    call = api(admin)
    assert call("PUT", "plans/small/", {"name": "small", "spec": SMALL}).status_code == 201
    return call


def effective(name):
    return Tenant.objects.get(name=name).effective


def test_over_a_plan_maps_and_quotas_merge_and_null_clears(call):
    caps = {"caps": {"a": {"hard": {"cpu": "1"}}}}
    own = {"plan": "small", "forceTenantPrefix": None, "namespaceOptions": caps, **quota({"cpu": "2"})}
    assert call("PUT", "tenants/oil/", manifest("oil", own)).json()["spec"] == own
    expected = {"namespaceOptions": {"quota": 3} | caps, **quota({"pods": "10", "cpu": "2"})}
    assert call("GET", "tenants/oil/effective/").json()["spec"] == expected


def test_a_missing_plan_is_a_field_error(call):
    (error,) = call("PUT", "tenants/oil/", manifest("oil", {"plan": "huge"})).json()["errors"]
    assert (error["field"], "no plan of this name" in error["message"]) == ("spec.plan", True)


def test_a_plan_has_no_people(call):
    answer = call("PUT", "plans/small/", {"name": "small", "spec": {"owners": [user("a")]}})
    assert answer.json()["errors"][0]["field"] == "spec.owners"


def test_an_edit_is_previewed_and_then_reaches_the_tenants_that_do_not_override_it(call, make_tenant):
    make_tenant("oil", {"plan": "small"})
    make_tenant("gas", {"plan": "small", **quota({"pods": "5"})})
    bigger = {"name": "small", "spec": SMALL | quota({"pods": "20"})}
    preview = call("PUT", "plans/small/?dryRun=true", bigger).json()
    assert ("+      pods: '20'" in preview["tenants"]["oil"], preview["untouched"]) == (True, ["gas"])
    assert effective("oil") == SMALL
    assert call("PUT", "plans/small/", bigger).json() == preview | {"dryRun": False}
    assert (effective("oil"), effective("gas")) == (bigger["spec"], SMALL | quota({"pods": "5"}))
    assert AuditEntry.objects.filter(tenant_name="oil").first().action == "applied a changed plan to"


def test_an_edit_that_would_break_one_tenant_changes_none(call, make_tenant):
    make_tenant("gas", {"plan": "small"})
    make_tenant("oil", {"plan": "small", "namespaceOptions": {"caps": {"a": {"hard": {"pods": "8"}}}}})
    answer = call("PUT", "plans/small/", {"name": "small", "spec": quota({"pods": "5"})})
    assert "in tenant oil" in answer.json()["errors"][0]["message"]
    assert (Plan.objects.get().spec, effective("gas")) == (SMALL, SMALL)


def test_the_page_saves_only_the_very_change_that_it_previewed(call, pages, admin, make_tenant):
    make_tenant("oil", {"plan": "small"})
    client, url = pages(admin), "/plans/small/edit/"
    first = submit(client, url, pods="20")
    second = client.post(url, form_values(first) | {"pods": "30"})
    assert ("would change 1 tenant" in second.text, effective("oil")) == (True, SMALL)
    assert client.post(url, form_values(second)).status_code == 302
    assert effective("oil") == SMALL | quota({"pods": "30"})


def test_two_admins_edits_of_a_plan_merge_unless_they_clash(call, pages, admin):
    client, url = pages(admin), "/plans/small/edit/"
    stale = form_values(client.get(url))
    submit(client, url, pods="20")
    assert client.post(url, stale | {"description": "mine"}).status_code == 302
    merged = Plan.objects.get()
    assert (merged.description, merged.spec["resourceQuotas"]["items"][0]["hard"]["pods"]) == ("mine", "20")
    warned = client.post(url, stale | {"pods": "30"})
    assert warned.context["form"].clashes == [("Pods", "admin@example.com", "20", "30")]
    assert Plan.objects.get().revision == merged.revision
    assert client.post(url, form_values(warned)).status_code == 302


def test_the_tenants_form_stores_only_what_differs_from_the_plan(call, pages, admin, owner):
    submit(pages(admin), "/new-tenant/?plan=small", name="oil", namespaces="5", **{"owners-name": str(owner)})
    own = {"plan": "small", "owners": [user(str(owner))], "namespaceOptions": {"quota": 5}}
    assert Tenant.objects.get().declared == own
    submit(pages(owner), "/tenants/oil/edit/", **{"members-name": "dave"})
    assert Tenant.objects.get().declared == own | {"members": [user("dave") | {"role": "view"}]}


def test_an_owner_can_neither_leave_the_plan_nor_pin_or_clear_its_values(call, api, owner, make_tenant):
    oil = make_tenant("oil", {"plan": "small", "owners": [user(str(owner))]})
    for change in ({"plan": None}, {"resourceQuotas": None}, {"namespaceOptions": None}, SMALL):
        answer = api(owner)("PUT", "tenants/oil/", manifest("oil", oil.declared | change))
        assert "owners can change only" in answer.text, change


def test_joining_and_leaving_a_plan(call, oil):
    people = {key: oil.declared[key] for key in ("owners", "members")}
    assert (
        "-      requests.cpu"
        in call("PUT", "tenants/oil/plan/?dryRun=true", {"plan": "small"}).json()["diff"]
    )
    call("PUT", "tenants/oil/plan/", {"plan": "small", "keepOwn": True})
    assert effective("oil") == SMALL | oil.declared
    call("PUT", "tenants/oil/plan/", {"plan": "small"})
    assert Tenant.objects.get().declared == {"plan": "small"} | people
    assert "is in use" in call("DELETE", "plans/small/").text
    assert call("PUT", "tenants/oil/plan/", "{}").json()["diff"] == ""
    assert Tenant.objects.get().declared == SMALL | people
    assert call("DELETE", "plans/small/").status_code == 204


def test_the_page_previews_a_change_of_plan_first(call, pages, admin, oil):
    client, url = pages(admin), "/tenants/oil/plan/"
    preview = submit(client, url, plan="small")
    assert ("Nothing is saved yet" in preview.text, Tenant.objects.get().plan) == (True, None)
    client.post(url, form_values(preview))
    assert Tenant.objects.get().plan.name == "small"


@pytest.mark.parametrize(("redis_answers", "tries"), [(True, 3), (False, 1)])
def test_an_edit_waits_for_a_silent_redis_only_once(
    call, make_tenant, monkeypatch, django_capture_on_commit_callbacks, redis_answers, tries
):
    enqueue = Mock(return_value=redis_answers)
    monkeypatch.setattr("tenants.actions.base.enqueue", enqueue)
    monkeypatch.setattr("tenants.actions.base._PAUSE_SECONDS", 3600)
    for name in "abc":
        make_tenant(name, {"plan": "small"})
    Tenant.objects.update(published_revision=F("revision"))
    with django_capture_on_commit_callbacks(execute=True):
        call("PUT", "plans/small/", {"name": "small"})
    assert (enqueue.call_count, Tenant.objects.unpublished().count()) == (tries, 3)


def test_a_doubtful_plan_is_warned_of_wherever_it_is_saved_or_chosen(call, pages, admin, oil):
    def plan(pattern):
        return {"containerRegistries": {"allowedRegex": pattern}}

    assert call("PUT", "plans/small/", {"name": "small", "spec": plan("^a$")}).json()["warnings"] == []
    for answer in (
        call("PUT", "plans/small/", {"name": "small", "spec": plan("^a-")}),
        call("POST", "apply/", manifest("small", {"tenant": plan("^a-")}, "Plan")),
        call("PUT", "tenants/oil/plan/?dryRun=true", {"plan": "small"}),
    ):
        assert "must match the whole value" in answer.json()["warnings"][0]
    browser = pages(admin)
    assert "must match the whole value" in browser.get(submit(browser, "/plans/small/edit/")["Location"]).text
