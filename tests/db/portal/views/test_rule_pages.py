"""The rules' forms, the preview before saving, and the refusal log."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from enforcement.admission import recorder
from enforcement.admission.request import Caller, Request
from enforcement.policy.impact.changes import needs_preview
from enforcement.policy.violation import Violation
from portal.forms.rule_fields import read_selector, selector_text
from portal.forms.rules import RulesForm
from tenants.actions.operations import finish_operation
from tenants.manifests.warnings import advise
from tenants.models import Operation, Refusal, Tenant
from tenants.queries.lookups import Scan, Shortfall
from tenants.runtime.connections import connect
from tenants.spec.tenant import TenantSpec
from tests.support.html import form_values, submit
from tests.support.objects import user
from tests.support.rules import EVERY_RULE
from worker.sync import refusals

EDIT = "/tenants/oil/edit/"
LEVEL = "pod-security.kubernetes.io/enforce"
PREVIEW = "Nothing is saved yet"


def declared(name="oil"):
    return Tenant.objects.get(name=name).declared


class TestForms:
    def test_every_rule_can_be_typed_into_the_form(self, pages, admin, make_tenant):
        owners = {"owners": [user("alice@example.com")]}
        make_tenant("model", owners | EVERY_RULE)
        make_tenant("oil", owners)
        client = pages(admin)
        shown = form_values(client.get("/tenants/model/edit/"))
        rules = {name for section in RulesForm.layout for name in section.fields}
        typed = {key: text for key, text in shown.items() if key.partition("-")[0] in rules}
        assert submit(client, EDIT, **typed).status_code == 302
        assert declared() == declared("model")

    def test_saving_them_untouched_changes_nothing(self, pages, admin, make_tenant):
        before = make_tenant("oil", EVERY_RULE | {"imagePullPolicies": []}).revision
        assert submit(pages(admin), EDIT).status_code == 302
        assert Tenant.objects.get().revision == before

    @pytest.mark.parametrize(
        ("field", "text", "error"),
        [
            ("containerRegistries-allowedRegex", "(", "missing )"),
            ("storageClasses-selector", "a in b", "Cannot read"),
            ("serviceOptions_externalIPs_allowed", "10.0.0.300", "10.0.0.300"),
            ("imagePullPolicies", "always", "Always"),
        ],
    )
    def test_a_mistake_is_shown_at_its_field(self, pages, admin, oil, field, text, error):
        form = submit(pages(admin), EDIT, **{field: text}).context["form"]
        assert error in form.errors[field.partition("-")[0]][0]
        assert declared() == oil.declared

    def test_an_owner_cannot_loosen_a_rule(self, pages, owner, make_tenant):
        before = make_tenant("oil", {"owners": [user("alice@example.com")], **EVERY_RULE}).declared
        assert submit(pages(owner), EDIT, ruleModes_podSecurity="Audit").status_code == 302
        assert declared() == before

    @pytest.mark.parametrize("text", ["a=b", "a=", "a=b, c in (d, e), f notin (g), h, !i", "x.io/y=z"])
    def test_a_selector_reads_back_as_it_was_written(self, text):
        assert selector_text(read_selector(text)) == text


class TestPreview:
    @pytest.mark.parametrize("change", [{"containerRegistries-allowed": "ghcr.io"}, {"pods": "9"}])
    def test_a_change_that_may_hurt_is_shown_first_and_saved_on_the_second_click(
        self, pages, admin, oil, change
    ):
        client = pages(admin)
        shown = submit(client, EDIT, **change)
        assert (PREVIEW in shown.text, declared()) == (True, oil.declared)
        assert Operation.objects.get().arguments["spec"] != oil.effective
        assert client.post(EDIT, form_values(shown)).status_code == 302
        assert declared() != oil.declared

    def test_another_change_after_the_preview_is_shown_again(self, pages, admin, oil):
        client = pages(admin)
        again = client.post(EDIT, form_values(submit(client, EDIT, pods="9")) | {"pods": "1"})
        assert (PREVIEW in again.text, declared()) == (True, oil.declared)

    def test_a_harmless_change_is_shown_only_on_asking(self, pages, admin, oil):
        assert PREVIEW in submit(pages(admin), EDIT, pods="11", preview="").text
        assert declared() == oil.declared
        assert submit(pages(admin), EDIT, pods="11").status_code == 302

    def test_a_plans_change_scans_each_tenant_that_it_may_hurt(self, api, pages, admin, oil, make_tenant):
        call, rule = api(admin), {"containerRegistries": {"allowed": ["ghcr.io"]}}
        call("PUT", "plans/small/", {"name": "small"})
        call("PUT", "tenants/oil/plan/", {"plan": "small"})
        make_tenant("empty", {"plan": "small"})
        scans = call("PUT", "plans/small/?dryRun=true", {"name": "small", "spec": rule}).json()["scans"]
        scan = Operation.objects.get()
        assert scans == {"oil": str(scan.pk)}
        assert rule.items() <= scan.arguments["spec"].items()
        page = submit(pages(admin), "/plans/small/edit/", **{"containerRegistries-allowed": "ghcr.io"})
        assert f"/tenants/oil/scans/{scan.pk}/" in page.text

    @pytest.mark.parametrize(
        ("change", "is_risky"),
        [
            ({"limitRanges": {"items": [{"limits": [{"type": "Container", "max": {"cpu": "1"}}]}]}}, True),
            ({"namespaceOptions": {"additionalMetadata": {"labels": {LEVEL: "restricted"}}}}, True),
            ({"namespaceOptions": {"additionalMetadata": {"labels": {"team": "oil"}}}}, False),
        ],
    )
    def test_what_kubernetes_enforces_may_hurt_too(self, change, is_risky):
        assert needs_preview(TenantSpec(), TenantSpec.model_validate(change)) == is_risky

    @pytest.mark.parametrize(
        ("scan", "headline"),
        [
            (Scan(), "No live object breaks the rules"),
            (Scan(not_evaluated=["the custom rule few"]), "Not everything was checked"),
            (
                Scan(shortfalls=[Shortfall(key="pods", where="", hard="1", used="2")]),
                "What is running does not fit in the limits",
            ),
        ],
    )
    def test_the_headline_gives_the_all_clear_only_when_all_is_clear(self, pages, owner, oil, scan, headline):
        lookup = pages(owner).get("/tenants/oil/compliance/").context["lookup"]
        finish_operation(lookup, result=scan.as_json())
        assert re.findall("<h2>(.*?)</h2>", pages(owner).get(f"/tenants/oil/scans/{lookup.pk}/").text) == [
            headline
        ]

    def test_an_owner_cannot_read_what_an_admin_is_considering(self, pages, admin, owner, oil):
        submit(pages(admin), EDIT, pods="9")
        url = f"/tenants/oil/scans/{Operation.objects.get().pk}/"
        assert [pages(who).get(url).status_code for who in (admin, owner)] == [200, 404]


@pytest.mark.parametrize(
    ("resource", "meant"),
    [
        ("deployments", ["did you mean deployments.apps?"]),
        ("pod", ["did you mean pods?"]),
        ("widgets", ["write it as <plural>.<group>"]),
        *((each, []) for each in ("deployments.apps", "events", "widgets.example.com")),
    ],
)
def test_a_custom_rule_on_a_kind_that_cannot_exist_is_valid_and_warned_of(resource, meant):
    rule = {"name": "few", "resources": [resource], "expression": "true"}
    warnings = advise(TenantSpec.model_validate({"customRules": [rule]}), ())
    assert [each.message.rpartition("; ")[2] for each in warnings] == meant


class TestFeed:
    @pytest.fixture
    def refuse(self, redis):
        def record(*names, key="nginx", writer=None):
            writer = writer or recorder.RefusalRecorder(redis)
            for metadata in names:
                request = Request(Caller("robot"), "pods", "oil-dev", {"metadata": metadata})
                writer.record(request, "oil", [Violation("containerRegistries", key, f"no <b>{key}</b>")])
            writer.flush()
            refusals.collect_refusals()

        return record

    def test_a_controllers_repeats_are_folded_across_rollouts(self, api, pages, member, oil, refuse):
        refuse({"generateName": "web-5d4f8b7c9-"}, {"generateName": "web-5d4f8b7c9-"}, {"name": "solo"})
        refuse({"generateName": "web-7b9c6d5f44-"})
        listed = api(member)("GET", "tenants/oil/refusals/").json()["results"]
        assert [(each["name"], each["times"], each["who"]) for each in listed] == [
            ("web-*", 3, "robot"),
            ("solo", 1, "robot"),
        ]
        for url in ("", "refusals/?q=web", "namespaces/oil-dev/"):
            assert "&lt;b&gt;nginx" in pages(member).get(f"/tenants/oil/{url}").text
        assert "nginx" not in pages(member).get("/tenants/oil/refusals/?namespace=other").text

    def test_a_member_of_other_namespaces_sees_none_of_it(self, api, pages, member, oil, make_tenant, refuse):
        refuse({"name": "solo"})
        limited = {"kind": "Group", "name": "oil-devs", "role": "edit", "namespaces": ["oil-prod"]}
        make_tenant("oil", oil.declared | {"members": [limited]})
        assert api(member)("GET", "tenants/oil/refusals/").json()["results"] == []
        for url in ("", "refusals/", "namespaces/oil-dev/", "compliance/"):
            assert "nginx" not in pages(member).get(f"/tenants/oil/{url}").text
        assert Operation.objects.get(kind=Operation.Kind.SCAN).arguments["only"] == ["oil-prod"]

    def test_a_search_stays_in_its_namespace(self, pages, member, oil):
        page = pages(member).get("/tenants/oil/refusals/?namespace=oil-dev&page=2")
        assert (form_values(page)["namespace"], "page" in form_values(page)) == (["oil-dev"], False)

    @pytest.mark.parametrize(
        ("scope", "unseen"),
        [
            ("Tenant", ["The cap of oil-dev on Services (1)"]),
            (
                "Namespace",
                [
                    "Each namespace's limit on Pods (the fullest has ? of 10)",
                    "The cap of oil-dev on Pods (2)",
                    "The cap of oil-dev on Services (1)",
                ],
            ),
        ],
    )
    def test_the_page_names_the_limits_whose_refusals_it_cannot_see(
        self, pages, admin, make_tenant, scope, unseen
    ):
        caps = {"caps": {"oil-dev": {"hard": {"pods": 2, "services": 1}}}}
        make_tenant(
            "oil",
            {"resourceQuotas": {"scope": scope, "items": [{"hard": {"pods": 10}}]}, "namespaceOptions": caps},
        )
        assert pages(admin).get("/tenants/oil/refusals/").context["native_limits"] == unseen

    def test_the_oldest_are_pruned_by_number_and_by_age(self, oil, refuse, monkeypatch):
        monkeypatch.setattr(refusals, "MAX_PER_TENANT", 3)
        refuse(*({"name": name} for name in "abcde"))
        assert [each.name for each in oil.refusals.all()] == ["e", "d", "c"]
        oil.refusals.filter(name="d").update(last_at=timezone.now() - refusals.KEPT_FOR - timedelta(hours=1))
        refusals.forget_old_refusals()
        assert [each.name for each in oil.refusals.all()] == ["e", "c"]

    def test_without_redis_entries_are_dropped_and_nothing_fails(self, oil, refuse, tmp_path):
        refuse({"name": "lost"}, writer=recorder.RefusalRecorder(connect(f"unix://{tmp_path}/absent.sock")))
        refuse({"name": "kept"})
        assert [each.name for each in Refusal.objects.all()] == ["kept"]
