"""A form that was open while something else changed."""

import html

import pytest

from tenants.manifests.reader import to_yaml
from tenants.manifests.tenant import manifest
from tenants.models import ApiToken, Operation, Plan, Tenant
from tests.support.html import form_values, submit
from tests.support.objects import quota

EDIT, YAML, CAP = (f"/tenants/oil/{page}/" for page in ("edit", "yaml", "namespaces/oil-dev/cap"))
FEW = {"name": "few", "resources": ["pods"], "expression": "true"}


def stored(name="oil"):
    return Tenant.objects.get(name=name)


def hard():
    return stored().effective["resourceQuotas"]["items"][0]["hard"]


@pytest.fixture
def client(pages, admin):
    return pages(admin)


@pytest.fixture
def other(pages, person):
    return pages(person("olga", "allotment-admins"))


@pytest.fixture
def put_plan(api, admin):
    def put(spec, name="small"):
        assert api(admin)("PUT", f"plans/{name}/", {"name": name, "spec": spec}).status_code in (200, 201)

    return put


def saved(client, url, values):
    """Submits the form, and submits it again if the answer was a preview."""
    answer = client.post(url, values)
    if answer.status_code == 200 and "lookup" in answer.context and not answer.context["form"].errors:
        answer = client.post(url, form_values(answer))
    return answer


@pytest.mark.parametrize("url", [EDIT, YAML, CAP])
def test_an_untouched_stale_form_undoes_nothing(client, oil, make_tenant, url):
    stale = form_values(client.get(url))
    caps = {"namespaceOptions": {"caps": {"oil-dev": {"hard": {"pods": "3"}}}}}
    theirs = make_tenant("oil", oil.declared | caps | {"cordoned": True, "members": []})
    assert (client.post(url, stale).status_code, stored().revision) == (302, theirs.revision)


def test_only_a_conflict_stops_a_save_and_saving_again_keeps_unrelated_edits(
    client, other, pages, owner, oil
):
    stale = form_values(client.get(EDIT))
    submit(other, EDIT, pods="20", prevent_deletion="on")
    submit(pages(owner), EDIT, **{"members-role": "view"})
    assert client.post(EDIT, stale | {"cpu": "9"}).status_code == 302
    warned = client.post(EDIT, stale | {"pods": "30"})
    assert warned.context["form"].clashes == [("Pods", "olga@example.com", "20", "30")]
    assert ("olga@example.com changed the same thing" in warned.text, hard()["pods"]) == (True, "20")

    submit(other, EDIT, pods="25")
    again = client.post(EDIT, form_values(warned))
    assert again.context["form"].clashes[0].theirs == "25"
    assert client.post(EDIT, form_values(again)).status_code == 302
    assert hard() == {"pods": "30", "requests.cpu": "9"}
    assert (stored().spec.prevent_deletion, stored().spec.members[0].role) == (True, "view")


def test_a_form_that_was_open_during_a_plans_edit_pins_none_of_its_old_values(client, put_plan, make_tenant):
    put_plan(quota({"pods": "10"}))
    make_tenant("oil", {"plan": "small"})
    new, old = (form_values(client.get(url)) for url in ("/new-tenant/?plan=small", EDIT))
    put_plan(quota({"pods": "20"}) | {"forceTenantPrefix": True})
    client.post("/new-tenant/?plan=small", new | {"name": "gas", "cpu": "2"})
    client.post(EDIT, old | {"cpu": "2"})
    for name in ("oil", "gas"):
        assert stored(name).declared == {"plan": "small"} | quota({"requests.cpu": "2"})


def test_an_owner_who_became_an_admin_meanwhile_empties_nothing(pages, person, owner, oil):
    stale = form_values(pages(owner).get(EDIT))
    assert pages(person("alice", "allotment-admins")).post(EDIT, stale).status_code == 302
    assert stored().revision == oil.revision


def test_a_form_without_its_signed_document_saves_nothing(client, oil):
    assert "out of date" in submit(client, EDIT, based_on=str(oil.revision), pods="20").text
    assert stored().revision == oil.revision


@pytest.mark.parametrize(("url", "field"), [(EDIT, "pods"), (YAML, "spec"), (CAP, "pods")])
@pytest.mark.parametrize("is_replaced", [False, True])
def test_input_survives_a_deletion_and_skips_a_replacement(client, oil, make_tenant, url, field, is_replaced):
    stale = form_values(client.get(url))
    oil.namespaces.all().delete(), oil.delete()
    if is_replaced:
        make_tenant("oil", {})
    answer = client.post(url, stale | {field: "4711"})
    assert (answer.status_code, form_values(answer)[field]) == (404, ["4711"])
    assert "was deleted while you were editing it" in answer.text
    assert [each.declared for each in Tenant.objects.all()] == [{}] * is_replaced


def test_input_survives_another_plan_and_the_plans_deletion(client, put_plan):
    put_plan(quota({"pods": "10"}))
    typed = form_values(client.get("/new-tenant/")) | {"name": "oil", "cpu": "not yet", "owners-name": "ann"}
    started = form_values(client.post("/new-tenant/?plan=small", typed | {"start": ""}))
    assert [started[key] for key in ("name", "cpu", "owners-name", "pods")] == [
        ["oil"],
        ["not yet"],
        ["ann"],
        ["10"],
    ]
    Plan.objects.all().delete()
    answer = client.post("/new-tenant/?plan=small", started)
    assert ("Plan small has been deleted" in answer.text, Tenant.objects.count()) == (True, 0)
    assert [form_values(answer)[key] for key in ("name", "pods")] == [["oil"], [""]]


def test_rows_typed_before_choosing_a_plan_clear_none_of_its_rows(client, put_plan):
    put_plan(quota({"services": "5", "secrets": "5"}))
    put_plan(quota({"configmaps": "7"}), "large")
    rows = {"name": "oil", "other_limits-key": "secrets", "other_limits-value": "3"}
    typed = form_values(client.get("/new-tenant/")) | rows
    for plan in ("large", "small"):
        typed = form_values(client.post(f"/new-tenant/?plan={plan}", typed | {"start": ""}))
    client.post("/new-tenant/?plan=small", typed)
    assert stored().declared == {"plan": "small"} | quota({"secrets": "3"})


def test_an_import_applies_only_what_its_preview_showed(client, oil, make_tenant):
    text = to_yaml(manifest("oil", oil.declared | quota({"pods": "5"})))
    preview = client.post("/import/", {"text": text})
    assert list(preview.context["scans"]) == ["oil"]
    theirs = make_tenant("oil", oil.declared | {"cordoned": True})
    again = client.post("/import/", form_values(preview) | {"apply": ""})
    assert ("-cordoned: true" in again.text, stored().revision) == (True, theirs.revision)
    assert client.post("/import/", form_values(again) | {"apply": ""}).status_code == 302
    assert hard() == {"pods": "5"}


def test_a_revert_is_previewed_with_a_scan(client, oil, make_tenant):
    make_tenant("oil", oil.declared | quota({"pods": "50"}))
    client.get(f"/tenants/oil/revisions/{oil.revision}/revert/")
    assert Operation.objects.get(kind=Operation.Kind.SCAN).arguments["spec"] == oil.effective


def test_reloading_a_new_tokens_page_makes_no_second_one(client):
    sent = form_values(client.get("/new-token/")) | {"name": "laptop"}
    answers = [client.post("/new-token/", sent, follow=True) for _ in range(2)]
    assert ["allot_" in each.text for each in answers] == [True, False]
    assert ApiToken.objects.count() == 1
    assert "allot_" in submit(client, "/new-token/", name="laptop").text


class TestOverAPlan:
    def test_a_cleared_value_leaves_its_section_to_the_plan(
        self, client, pages, owner, put_plan, oil, make_tenant
    ):
        plan = {"namespaceOptions": {"quota": 3}, "ruleModes": {"scheduling": "Warn"}} | quota({"pods": "9"})
        put_plan(plan)
        make_tenant("oil", {"plan": "small", "owners": oil.declared["owners"]})
        cleared = {"namespaces": "", "ruleModes_scheduling": "", "pods": ""}
        assert saved(client, EDIT, form_values(client.get(EDIT)) | cleared).status_code == 302
        put_plan(
            plan
            | {"ruleModes": {"scheduling": "Warn", "podSecurity": "Warn"}}
            | quota({"pods": "9", "cpu": "1"})
        )
        assert (stored().spec.rule_modes, hard()) == ({"podSecurity": "Warn"}, {"cpu": "1"})
        assert submit(pages(owner), CAP, pods="1").status_code == 302
        assert stored().effective["namespaceOptions"] == {"caps": {"oil-dev": {"hard": {"pods": "1"}}}}

    def test_an_owner_can_cap_where_the_whole_section_is_cleared(
        self, pages, owner, put_plan, oil, make_tenant
    ):
        put_plan({"namespaceOptions": {"quota": 3}})
        make_tenant("oil", {"plan": "small", "owners": oil.declared["owners"], "namespaceOptions": None})
        assert submit(pages(owner), CAP, pods="1").status_code == 302
        assert stored().effective["namespaceOptions"] == {"caps": {"oil-dev": {"hard": {"pods": "1"}}}}

    def test_a_plans_custom_rule_takes_a_mode_and_still_follows_the_plan(self, client, put_plan, make_tenant):
        put_plan({"customRules": [FEW | {"expression": "true\n"}]})
        make_tenant("oil", {"plan": "small"})
        assert submit(client, EDIT, **{"customRules-mode": "Warn"}).status_code == 302
        assert stored().declared == {"plan": "small", "ruleModes": {"few": "Warn"}}

    def test_a_rule_that_goes_with_a_change_of_plan_takes_its_mode_along(
        self, api, admin, put_plan, make_tenant
    ):
        put_plan({"customRules": [FEW]})
        make_tenant("oil", {"customRules": [FEW | {"name": "own"}], "ruleModes": {"own": "Warn"}})
        assert api(admin)("PUT", "tenants/oil/plan/", {"plan": "small"}).status_code == 200
        assert stored().declared == {"plan": "small"}


def test_the_manifest_tabs_text_can_be_pasted_as_yaml(client, oil):
    text = html.unescape(client.get("/tenants/oil/manifest/").context["text"])
    assert (submit(client, YAML, spec=text).status_code, stored().revision) == (302, oil.revision)
    assert "must be oil" in submit(client, YAML, spec=text.replace("name: oil\n", "name: gas\n")).text
    submit(client, YAML, spec=text.replace("name: oil\n", "name: oil\n  labels: {tier: gold}\n"))
    assert stored().labels == {"tier": "gold"}
