"""What is removed when a person or a namespace leaves a tenant. tests/cluster has the rest."""

import pytest
from django.utils import timezone

from tenants.actions.departed_namespaces import drop_members_and_caps
from tenants.actions.imports import import_tenant
from tenants.manifests.tenant import manifest
from tenants.models import Operation, Team, Tenant
from tenants.spec.tenant import TenantSpec
from tests.support.html import form_values, submit
from tests.support.objects import user
from worker.operations.preconditions import check_preconditions

ALICE, ZED = "alice@example.com", "zed@example.com"
CAP = {"hard": {"pods": "2"}}


def member(name, *namespaces):
    return user(name) | {"role": "admin"} | ({"namespaces": list(namespaces)} if namespaces else {})


def unbindings():
    return [each.arguments["subjects"] for each in Operation.objects.filter(kind="unbind-members")]


@pytest.mark.parametrize(
    ("query", "expected"), [("", [[["Group", "oil-devs"]]]), ("?keepBindings=true", []), ("?dryRun=true", [])]
)
def test_an_owner_who_removes_a_member_gets_their_bindings_cleared(api, owner, oil, query, expected):
    assert (
        api(owner)("PUT", f"tenants/oil/{query}", manifest("oil", oil.declared | {"members": []})).status_code
        == 200
    )
    assert unbindings() == expected
    for each in Operation.objects.all():
        check_preconditions(each)


def test_someone_who_keeps_a_role_or_is_the_tenants_own_workload_keeps_their_bindings(oil, make_tenant):
    account = {"kind": "ServiceAccount", "name": "system:serviceaccount:oil-dev:ci", "role": "edit"}
    make_tenant("oil", oil.declared | {"members": [*oil.declared["members"], member(ALICE), account]})
    make_tenant("oil", oil.declared)
    assert unbindings() == []


def test_leaving_a_team_clears_the_bindings_and_warns_of_a_tenant_without_an_owner(
    api, admin, oil, make_tenant
):
    call = api(admin)
    call("PUT", "teams/crew/", {"name": "crew", "members": [ALICE]})
    make_tenant("oil", oil.declared | {"owners": [{"kind": "Team", "name": "crew"}]})
    assert (
        "leaves tenant oil with no owner"
        in call("PUT", "teams/crew/", {"name": "crew"}).json()["warnings"][0]
    )
    assert unbindings() == [[["User", ALICE]]]


@pytest.mark.parametrize("others", [[], [user(ZED)]])
def test_removing_a_sole_owner_warns(api, pages, admin, oil, make_tenant, others):
    make_tenant("oil", {"owners": [user(ALICE), *others]})
    assert ("the only owner of" in pages(admin).get(f"/people/{ALICE}/remove/").text) == (not others)
    warnings = api(admin)("DELETE", f"people/{ALICE}/").json()["warnings"]
    assert ("tenant oil now has no owner" in warnings) == (not others)
    assert Operation.objects.get(kind="unbind-person").target == ALICE


def test_a_removed_person_comes_back_only_by_an_admin_who_has_been_told(api, pages, admin, owner, oil):
    call, browser = api(admin), pages(admin)
    call("PUT", "teams/crew/", {"name": "crew", "members": [ZED]})
    call("DELETE", f"people/{ZED}/")

    def add(name):
        return api(owner)("PUT", "tenants/oil/", manifest("oil", oil.declared | {"members": [member(name)]}))

    assert f"an admin has removed {ZED}" in add(ZED).text
    assert add("new@example.com").status_code == 200
    asked = submit(browser, "/teams/crew/edit/", members=ZED)
    assert (
        f"gives access to {ZED}, who has been removed" in asked.text,
        Team.objects.get().member_names,
    ) == (True, [])
    browser.post("/teams/crew/edit/", form_values(asked))
    assert Team.objects.get().member_names == [ZED]


def test_people_and_groups_include_additional_role_bindings(api, pages, admin, person, make_tenant):
    subjects = [user(ZED), {"kind": "Group", "name": "support"}]
    make_tenant("oil", {"additionalRoleBindings": [{"clusterRoleName": "view", "subjects": subjects}]})
    call = api(admin)
    assert [each["name"] for each in call("GET", "people/?q=ZED").json()["results"]] == [ZED]
    row = {"name": "support", "displayName": "", "peopleCount": 0, "tenants": ["oil"]}
    assert call("GET", "groups/?q=supp").json()["results"] == [row]
    assert "support" in pages(admin).get("/groups/").text
    assert api(person("zed"))("GET", "tenants/oil/").status_code == 404


def test_members_and_a_cap_go_with_their_namespace_and_a_file_that_brings_them_back_warns(
    api, admin, make_tenant
):
    account = {"kind": "ServiceAccount", "name": "system:serviceaccount:dev:ci", "role": "edit"}
    staying = [member("everywhere"), member("early", "planned")]
    spec = {
        "members": [member("only", "dev"), member("both", "dev", "prod"), account, *staying],
        "namespaceOptions": {"caps": {"dev": CAP, "planned": CAP}},
    }
    make_tenant("oil", spec)
    drop_members_and_caps("oil", ["dev"])
    assert Tenant.objects.get().declared == {
        "members": [member("both", "prod"), *staying],
        "namespaceOptions": {"caps": {"planned": CAP}},
    }
    warnings = api(admin)("POST", "apply/", manifest("oil", spec)).json()["warnings"]
    assert len([each for each in warnings if "still name namespace dev, which has left" in each]) == 1
    assert not any("namespace planned, which has left" in each for each in warnings)


def test_a_manifest_keeps_its_members_and_the_page_says_so(pages, admin):
    spec, browser = {"members": [member("only", "dev")]}, pages(admin)
    tenant = import_tenant("oil", TenantSpec.model_validate(spec), None)
    drop_members_and_caps("oil", ["dev"])
    assert Tenant.objects.get().declared == spec
    assert "still name namespace dev" in browser.get("/tenants/oil/").text
    tenant.namespaces.create(name="dev", uid="anew", created_at=timezone.now())
    assert "still name namespace dev" not in browser.get("/tenants/oil/").text
