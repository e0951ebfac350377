"""Teams, groups, and removing a person."""

import pytest

from tenants.actions.accounts import Profile, record_login
from tenants.actions.imports import import_tenant
from tenants.models import ApiToken, AuditEntry, Plan, Team, Tenant
from tenants.permissions import NotAllowedError
from tenants.spec.tenant import TenantSpec
from tests.support.html import form_values, submit
from tests.support.objects import user

ALICE, CREW = "alice@example.com", {"kind": "Team", "name": "crew"}


@pytest.fixture
def call(api, admin):
    call = api(admin)
    assert call("PUT", "teams/crew/", {"name": "crew", "members": ["zed", ALICE]}).status_code == 201
    return call


def test_a_team_becomes_its_members_and_follows_their_changes(call, api, owner, make_tenant):
    oil = make_tenant("oil", {"members": [CREW | {"role": "view"}]})
    assert oil.effective == {"members": [user(name) | {"role": "view"} for name in (ALICE, "zed")]}
    assert api(owner)("GET", "tenants/oil/").status_code == 200
    call("PUT", "teams/crew/", {"name": "crew", "members": ["zed"]})
    assert Tenant.objects.get().effective == {"members": [user("zed") | {"role": "view"}]}
    assert api(owner)("GET", "tenants/oil/").status_code == 404
    assert "Take it out of these tenants first: oil" in call("DELETE", "teams/crew/").text
    make_tenant("oil", {})
    assert call("DELETE", "teams/crew/").status_code == 204


def test_a_team_cannot_smuggle_in_a_system_user(call):
    answer = call("PUT", "teams/crew/", {"name": "crew", "members": ["system:anonymous"]})
    assert answer.json()["errors"][0]["field"] == "members[0]"


def test_a_stale_team_form_brings_nobody_back(call, pages, admin):
    client, url = pages(admin), "/teams/crew/edit/"
    stale = form_values(client.get(url))
    submit(client, url, members=" zed \r\n\r\n")
    client.post(url, stale | {"members": f"{stale['members'][0]}\r\nyan@example.com, xia@example.com"})
    assert Team.objects.get().member_names == ["xia@example.com", "yan@example.com", "zed"]


def test_a_group_is_seen_at_login_and_shown_by_its_display_name(api, pages, admin, member, oil):
    submit(pages(admin), "/groups/oil-devs/edit/", displayName="Drillers")
    row = {"name": "oil-devs", "displayName": "Drillers", "peopleCount": 1, "tenants": ["oil"]}
    assert api(admin)("GET", "groups/?q=drill").json()["results"] == [row]
    assert "Drillers" in pages(member).get("/tenants/oil/").text


@pytest.mark.parametrize("name", ["https://idp.example.com#a/b?c=%41", "/org/dev team", "Zoë"])
def test_a_name_with_url_syntax_has_a_page(pages, admin, make_tenant, name):
    make_tenant("oil", {"owners": [user(name)]})
    client = pages(admin)
    links = [
        part.partition('"')[0] for part in client.get("/people/").text.split('<th scope="row"><a href="')
    ]
    assert name in [client.get(link).context["person"].name for link in links[1:]]


def test_removal_takes_all_that_the_portal_gave_and_tells_what_is_left(call, api, pages, person, make_tenant):
    alice, binding = person("alice", "devs"), {"clusterRoleName": "view", "subjects": [user(ALICE)]}
    call("PUT", "plans/small/", {"name": "small", "spec": {"additionalRoleBindings": [binding]}})
    make_tenant("by-name", {"owners": [user(ALICE), {"kind": "Group", "name": ALICE}]})
    make_tenant("by-team", {"members": [CREW | {"role": "edit"}]})
    make_tenant("by-plan", {"plan": "small"})
    make_tenant("by-group", {"owners": [{"kind": "Group", "name": "devs"}]})
    import_tenant("by-manifest", TenantSpec.model_validate({"owners": [user(ALICE)]}), None)
    her_script, her_browser = api(alice), pages(alice)

    def reach(answer):
        return {each["tenant"]: each["outlivesRemoval"] for each in answer.json()["reach"]}

    left = {"by-group": True, "by-manifest": True}
    assert reach(call("GET", f"people/{ALICE}/")) == left | dict.fromkeys(
        ["by-name", "by-team", "by-plan"], False
    )
    assert reach(call("DELETE", f"people/{ALICE}/")) == left
    still = [
        each.name
        for each in Tenant.objects.all()
        if ("User", ALICE) in {s.principal for s in each.spec.subjects()}
    ]
    assert (still, ALICE in str(Plan.objects.get().spec)) == (["by-manifest"], False)
    assert Tenant.objects.get(name="by-name").declared == {"owners": [{"kind": "Group", "name": ALICE}]}
    assert (her_script("GET", "me/").status_code, her_browser.get("/").status_code) == (401, 302)
    with pytest.raises(NotAllowedError, match="switched off"):
        person("alice", "devs")

    call("POST", f"people/{ALICE}/readmit/")
    assert (person("alice").is_active, her_script("GET", "me/").status_code) == (True, 401)
    assert (her_browser.get("/").status_code, pages(person("alice")).get("/").status_code) == (302, 200)


def test_a_misspelt_name_does_not_pass_for_a_removal(call):
    answer = call("DELETE", "people/Zed/")
    assert (answer.status_code, "nobody of exactly this name" in answer.text) == (400, True)
    assert (call("DELETE", "people/zed/").status_code, Team.objects.get().member_names) == (200, [ALICE])


def test_a_service_account_is_removed_under_its_short_name_too(call, make_tenant):
    ours, theirs = ({"kind": "ServiceAccount", "name": "bot", "namespace": each} for each in ("ci", "cd"))
    make_tenant("oil", {"additionalRoleBindings": [{"clusterRoleName": "view", "subjects": [ours, theirs]}]})
    assert call("DELETE", "people/system:serviceaccount:ci:bot/").json()["reach"] == []
    assert Tenant.objects.get().declared["additionalRoleBindings"][0]["subjects"] == [theirs]


def test_someone_whom_only_owners_have_bound_can_be_looked_up(pages, admin):
    assert 'href="/people/contractor/"' in pages(admin).get("/people/?q=contractor%0A").text


def test_removing_an_admin_revokes_the_service_tokens_that_they_made(call, pages, person, client):
    page = submit(pages(person("zoe", "allotment-admins")), "/new-token/", name="hers", role="admin")
    hers = {"Authorization": f"Bearer {page.context['secret']}"}
    spare = client.post(
        "/api/v1/tokens/", {"name": "spare", "role": "admin"}, "application/json", headers=hers
    )
    assert spare.status_code == 201
    call("POST", "tokens/", {"name": "ours", "role": "admin"})
    call("DELETE", "people/zoe@example.com/")
    assert [token.name for token in ApiToken.objects.exclude(name="test")] == ["ours"]
    assert "cannot remove yourself" in call("DELETE", "people/admin@example.com/").text


def test_going_back_to_a_revision_with_a_removed_person_warns(call, owner, oil):
    revert = f"tenants/oil/revisions/{oil.revision}/revert/"
    assert call("POST", revert).json()["warnings"] == []
    call("DELETE", f"people/{ALICE}/")
    assert call("POST", revert).json()["warnings"] == [f"spec: gives access to {ALICE}, who has been removed"]


def test_lists_of_tenants_name_owners_as_people_know_them(call, pages, admin, person, make_tenant):
    person("dave", "0a1b-guid")
    call("PUT", "groups/0a1b-guid/", {"displayName": "Drillers"})
    make_tenant("oil", {"owners": [{"kind": "Group", "name": "0a1b-guid"}, CREW, user("0a1b-guid")]})
    for url in ("/", "/tenants/"):
        assert "Drillers, crew, 0a1b-guid" in pages(admin).get(url).text


def test_a_display_name_cannot_pass_for_an_address_in_the_audit_log(admin):
    record_login(Profile("issuer#other", "", admin.name_in_cluster, [], ""))
    assert [each.actor_name for each in AuditEntry.objects.all()] == [
        f"{admin} (unverified)",
        "admin@example.com",
    ]
