"""Approved requests as grants on top of the spec and the plan, and quotas that merge by key."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from tenants.declared.limits import plain_limits
from tenants.manifests.tenant import manifest
from tenants.models import AuditEntry, QuotaRequest, Tenant
from tenants.queries.expansion import expand
from tests.support.html import submit
from tests.support.objects import quota
from worker.sync.sweep import sweep


@pytest.fixture
def call(api, admin):
    return api(admin)


def apply(call, spec, name="oil", kind="Tenant"):
    answer = call("POST", "apply/", manifest(name, {"tenant": spec} if kind == "Plan" else spec, kind))
    assert answer.status_code == 200, answer.text
    return answer.json()


def set_plan(call, hard):
    apply(call, quota(hard), "small", "Plan")


def limits():
    return plain_limits(Tenant.objects.get().spec)


def approve(call, amounts, **terms):
    number = call("POST", "tenants/oil/requests/", {"limits": amounts, "reason": "launch"}).json()["id"]
    answer = call("POST", f"requests/{number}/decision/", {"verdict": "approve", **terms})
    assert answer.status_code == 200, answer.text
    return number


def test_the_unchanged_file_does_not_take_an_approval_back(call):
    apply(call, quota({"pods": 20}))
    number = approve(call, {"pods": 25})
    again = apply(call, quota({"pods": 20}))
    assert (again["results"][0]["result"], limits()) == ("unchanged", {"pods": "25"})
    assert f"pods is at least 25, by request {number}" in again["warnings"][0]
    assert (apply(call, quota({"pods": 30}))["warnings"], limits()) == ([], {"pods": "30"})


def test_after_an_approval_the_tenant_still_follows_its_plan(call):
    set_plan(call, {"pods": 20, "cpu": 4})
    apply(call, {"plan": "small"})
    approve(call, {"pods": 25})
    set_plan(call, {"pods": 10, "cpu": 8, "services.loadbalancers": 0})
    assert limits() == {"pods": "25", "requests.cpu": "8", "services.loadbalancers": "0"}
    assert Tenant.objects.get().declared == {"plan": "small"}


def test_a_grant_ends_on_its_date_and_takes_the_caps_down_with_it(call, redis):
    apply(call, quota({"pods": 20}))
    approve(call, {"pods": 22})
    number = approve(call, {"pods": 30}, until=f"{timezone.now() + timedelta(days=1):%Y-%m-%d}")
    apply(call, quota({"pods": 20}) | {"namespaceOptions": {"caps": {"oil-dev": {"hard": {"pods": 28}}}}})
    sweep()
    assert limits() == {"pods": "30"}
    QuotaRequest.objects.filter(pk=number).update(until=timezone.now())
    sweep()
    assert limits() == {"pods": "22"}
    assert Tenant.objects.get().spec.namespace_options.caps["oil-dev"].hard == {"pods": "22"}
    assert AuditEntry.objects.filter(action="ended the grant of", target=f"request {number}").count() == 1


def test_only_an_admin_ends_a_grant_early_and_only_once(call, api, pages, admin, owner, oil):
    before = limits()
    number = approve(call, {"pods": 99})
    assert "keeps pods at 99 or more" in pages(admin).get("/tenants/oil/edit/").text
    assert api(owner)("POST", f"requests/{number}/decision/", {"verdict": "end"}).status_code == 403
    assert pages(admin).post(f"/requests/{number}/", {"verdict": "end"}).status_code == 302
    assert limits() == before
    again = call("POST", f"requests/{number}/decision/", {"verdict": "end"})
    assert (again.status_code, "has no grant in force" in again.text) == (409, True)


@pytest.mark.parametrize(
    ("meanwhile", "terms", "cause"),
    [
        ({}, {}, "no longer has these limits"),
        (quota({"pods": 20}), {"limits": {"pods": 20}}, "no amount is above"),
    ],
)
def test_an_approval_that_would_raise_nothing_is_refused(call, meanwhile, terms, cause):
    apply(call, quota({"pods": 20}))
    number = call("POST", "tenants/oil/requests/", {"limits": {"pods": 25}, "reason": "x"}).json()["id"]
    apply(call, meanwhile)
    answer = call("POST", f"requests/{number}/decision/", {"verdict": "approve", **terms})
    assert (answer.status_code, cause in answer.text, QuotaRequest.objects.get().state) == (409, True, "open")


def test_a_request_says_of_each_limit_what_came_of_it(call, pages, admin):
    apply(call, quota({"pods": 20, "cpu": 1, "memory": "1Gi", "services": 1}))
    number = approve(call, {"pods": 25, "cpu": 2, "memory": "2Gi", "services": 2}, limits={"services": 1})
    apply(call, quota({"pods": 20, "cpu": 8, "services": 1}))
    assert {row[0]: row[-1] for row in pages(admin).get(f"/requests/{number}/").context["rows"]} == {
        "Services": ("Nothing", ""),
        "Pods": ("25", ""),
        "CPU requests": ("2", "No effect: the limit is 8 anyway"),
        "Memory requests": ("2Gi", "No effect: there is no such limit now"),
    }


def test_an_end_in_the_past_is_refused(call, oil):
    number = call("POST", "tenants/oil/requests/", {"limits": {"pods": 99}, "reason": "x"}).json()["id"]
    answer = call("POST", f"requests/{number}/decision/", {"verdict": "approve", "until": "2020-01-31"})
    assert (answer.status_code, "must be in the future" in answer.text) == (400, True)


BEST_EFFORT = {"hard": {"pods": "2"}, "scopes": ["BestEffort"]}
SELECTED = {"scopeSelector": {"matchExpressions": [{"scopeName": "BestEffort", "operator": "Exists"}]}}


@pytest.mark.parametrize(
    ("own", "effective"),
    [
        ([{"hard": {"pods": 30}}], [{"hard": {"pods": "30", "cpu": "4"}}, BEST_EFFORT]),
        ([{"hard": {"requests.cpu": 9, "pods": None}}], [{"hard": {"requests.cpu": "9"}}, BEST_EFFORT]),
        ([{"hard": {"pods": None}, **SELECTED}], [{"hard": {"pods": "20", "cpu": "4"}}]),
        ([], []),
    ],
)
def test_a_tenants_quotas_merge_with_its_plans_by_scope_and_key(call, own, effective):
    apply(
        call, {"resourceQuotas": {"items": [{"hard": {"pods": 20, "cpu": 4}}, BEST_EFFORT]}}, "small", "Plan"
    )
    apply(call, {"plan": "small", "resourceQuotas": {"items": own}})
    assert Tenant.objects.get().effective == {"resourceQuotas": {"items": effective}}
    exported = call("GET", "tenants/oil/").json()["spec"]
    assert apply(call, exported)["results"][0]["result"] == "unchanged"


def test_the_form_declares_only_the_limits_that_differ_from_the_plan(call, pages, admin):
    set_plan(call, {"pods": 20, "requests.cpu": 4, "services": 5})
    apply(call, {"plan": "small"})
    assert submit(pages(admin), "/tenants/oil/edit/", pods="30", cpu="").status_code == 302
    assert Tenant.objects.get().declared == {"plan": "small", **quota({"pods": "30", "requests.cpu": None})}
    set_plan(call, {"pods": 20, "requests.cpu": 4, "services": 6})
    assert limits() == {"pods": "30", "count/services": "6"}


@pytest.mark.parametrize(
    ("granted", "declared"),
    [({}, {"pods": "25", "cpu": "4", "services": None}), ({"pods": "25"}, {"pods": "25", "services": None})],
)
def test_the_migration_changes_no_limit(call, admin, granted, declared):
    set_plan(call, {"pods": 20, "cpu": 4, "services": 5})
    apply(call, {"plan": "small"})
    stored = quota({"pods": "25", "cpu": "4"})  # as a list that replaced the plan's
    Tenant.objects.update(declared={"plan": "small", **stored}, effective=stored)
    for amounts in filter(None, (granted, granted and {"pods": "40"})):
        Tenant.objects.get().quota_requests.create(
            requester=admin, before={}, asked=amounts, granted=amounts, state="approved"
        )

    import_module("tenants.migrations.0007_quotas_by_key").convert(apps, None)

    oil = Tenant.objects.get()
    assert oil.declared == {"plan": "small", **quota(declared)}
    assert expand(oil.declared, oil).spec == oil.spec
    assert [each.granted for each in oil.quota_requests.in_force()] == [granted] * bool(granted)


@pytest.mark.parametrize("has_plan", [True, False])
def test_ending_a_migrated_approval_lowers_its_limits(call, admin, has_plan):
    earlier = quota({"pods": "20", "cpu": "4"}) | {"namespaceOptions": {"quota": 3}}
    raised = quota({"pods": "25", "cpu": "4"}) | {"namespaceOptions": {"quota": 5}}
    own = {"plan": "small"} if has_plan else earlier
    apply(call, earlier, "small", "Plan")
    apply(call, own)
    before = limits()
    Tenant.objects.update(declared=own | raised, effective=raised)
    amounts = {"pods": "25", "namespaces": "5"}
    request = Tenant.objects.get().quota_requests.create(
        requester=admin,
        before={key: before[key] for key in amounts},
        asked=amounts,
        granted=amounts,
        state="approved",
    )

    import_module("tenants.migrations.0007_quotas_by_key").convert(apps, None)

    oil = Tenant.objects.get()
    assert (oil.declared, expand(oil.declared, oil).spec) == (own, oil.spec)
    assert call("POST", f"requests/{request.pk}/decision/", {"verdict": "end"}).status_code == 200
    assert limits() == before
