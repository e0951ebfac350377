"""Apply of plans and teams, the upload page, and the portal's side of a tenant that a manifest manages."""

import html

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tenants.actions.imports import import_tenant
from tenants.manifests.reader import MAX_BYTES, read_documents, to_yaml
from tenants.manifests.tenant import manifest
from tenants.models import Operation, Plan, Team, Tenant
from tenants.spec.tenant import TenantSpec
from tests.support.capsule import capsule_tenant
from tests.support.html import form_values
from tests.support.objects import quota, user

IN_GIT = {"owners": [user("alice@example.com")], **quota({"pods": "10"})}
TOGETHER = [
    manifest("oil", {"plan": "small", "owners": [{"kind": "Team", "name": "sre"}]}),
    manifest("small", {"tenant": quota({"pods": 5})}, "Plan"),
    manifest("sre", {"members": ["alice@example.com"]}, "Team"),
]


def from_git(spec):
    return import_tenant("oil", TenantSpec.model_validate(spec), None)


def results(response):
    assert response.status_code == 200, response.text
    return [(each["kind"], each["result"]) for each in response.json()["results"]]


def counts():
    return [model.objects.count() for model in (Team, Plan, Tenant)]


def test_a_tenant_can_name_the_plan_and_team_that_come_with_it(api, admin):
    call = api(admin)
    created = [(kind, "created") for kind in ("Team", "Plan", "Tenant")]
    assert (results(call("POST", "apply/?dryRun=true", to_yaml(TOGETHER))), counts()) == (created, [0, 0, 0])
    assert results(call("POST", "apply/", to_yaml(TOGETHER))) == created
    assert Tenant.objects.get().effective == {"owners": [user("alice@example.com")], **quota({"pods": "5"})}
    assert {result for _, result in results(call("POST", "apply/", to_yaml(TOGETHER)))} == {"unchanged"}

    answer = call("POST", "apply/", manifest("small", {"tenant": quota({"pods": 6})}, "Plan")).json()
    assert answer["warnings"] == ["plan small: these tenants change with it: oil"]
    assert answer["results"][0]["diff"].endswith("+      pods: '6'")


@pytest.mark.parametrize(
    ("document", "field", "message"),
    [
        (manifest("gas", {"plan": "huge"}), "spec.plan", "there is no plan of this name (tenant gas)"),
        (manifest("p", {"tenant": {"owners": []}}, "Plan"), "spec.tenant.owners", "a plan cannot have it"),
        (manifest("p", {"tenat": {}}, "Plan"), "spec.tenat", "did you mean tenant? (document 4)"),
        (manifest("t", {"members": ["system:admin"]}, "Team"), "spec.members[0]", "a team holds people"),
        (manifest("sre", {}, "Team"), "metadata.name", "appears twice"),
        (manifest("p", {}, "Pland"), "kind", '"Tenant", "Plan", "Team"'),
        (manifest("p", {}, "plan"), "kind", 'Unsupported value: "plan"'),
    ],
)
def test_one_bad_document_stops_them_all(api, admin, document, field, message):
    (error,) = api(admin)("POST", "apply/", to_yaml([*TOGETHER, document])).json()["errors"]
    assert (error["field"], message in error["message"], counts()) == (field, True, [0, 0, 0])


@pytest.mark.parametrize("document", TOGETHER[1:], ids=["plan", "team"])
def test_only_admins_apply_plans_and_teams(api, owner, document):
    answer = api(owner)("POST", "apply/", document)
    assert (answer.status_code, "only admins can change a" in answer.text) == (403, True)


def test_every_edit_of_a_manifests_tenant_is_answered_with_the_manifest_to_commit(api, admin, owner):
    tenant, call = from_git(IN_GIT), api(admin)
    first = tenant.revision
    from_git(IN_GIT | {"forceTenantPrefix": True})
    call("POST", "apply/", to_yaml(TOGETHER[1:]))
    member = IN_GIT | {"forceTenantPrefix": True, "members": [user("bob") | {"role": "view"}]}
    edits = [
        (api(owner)("PUT", "tenants/oil/", manifest("oil", member)), member),
        (call("POST", "apply/", TOGETHER[0]), TOGETHER[0]["spec"]),
        (call("POST", f"tenants/oil/revisions/{first}/revert/"), IN_GIT),
    ]
    for answer, spec in edits:
        assert (answer.status_code, "is managed by a manifest" in answer.text) == (409, True)
        assert read_documents(answer.json()["manifest"].encode()) == [manifest("oil", spec)]
    assert tenant.revisions.count() == 2


def test_the_edit_page_shows_the_manifest_to_commit(pages, admin):
    from_git(IN_GIT)
    client = pages(admin)
    assert "/tenants/oil/edit/" in client.get("/tenants/oil/").text
    page = client.post(
        "/tenants/oil/edit/", form_values(client.get("/tenants/oil/edit/")) | {"cordoned": "on"}
    )
    shown = page.text.partition('id="to-commit" tabindex="0">')[2].partition("</pre>")[0]
    assert read_documents(html.unescape(shown).encode()) == [manifest("oil", IN_GIT | {"cordoned": True})]
    assert not Tenant.objects.get().spec.cordoned


def test_a_quota_request_is_approved_once_the_manifest_has_the_new_limit(api, admin, owner):
    from_git(IN_GIT)
    asked = api(owner)("POST", "tenants/oil/requests/", {"limits": {"pods": 20}, "reason": "launch"}).json()
    path, approval = f"requests/{asked['id']}/decision/", {"verdict": "approve"}
    (to_commit,) = read_documents(api(admin)("POST", path, approval).json()["manifest"].encode())
    assert to_commit["spec"] == IN_GIT | quota({"pods": "20"})
    from_git(to_commit["spec"])
    assert api(admin)("POST", path, approval).json()["state"] == "approved"


def test_only_an_admin_switches_the_source(api, pages, admin, owner, oil):
    refusal = api(owner)("PUT", "tenants/oil/source/", {"source": "manifest"})
    assert (refusal.status_code, "only admins can switch" in refusal.text) == (403, True)
    assert pages(owner).get("/tenants/oil/source/").status_code == 403
    client = pages(admin)
    assert (
        client.post("/tenants/oil/source/", form_values(client.get("/tenants/oil/source/"))).status_code
        == 302
    )
    assert Operation.objects.get().arguments == {"source": "manifest"}


def test_the_upload_page_applies_only_what_it_has_previewed(pages, admin, owner):
    assert pages(owner).get("/import/").status_code == 403
    client, text = pages(admin), to_yaml(capsule_tenant(spec={"owner": "zoë"}, version="v1alpha1"))
    preview = client.post(
        "/import/", {"file": SimpleUploadedFile("oil.yaml", text.encode("utf-16")), "apply": ""}
    )
    assert ("will be created" in preview.text, Tenant.objects.count()) == (True, 0)
    edited = client.post("/import/", form_values(preview) | {"text": text.replace("oil", "gas"), "apply": ""})
    assert ("<strong>gas</strong> will be created" in edited.text, Tenant.objects.count()) == (True, 0)
    assert client.post("/import/", form_values(preview) | {"apply": ""}).status_code == 302
    assert Tenant.objects.get(name="oil").declared["owners"] == [user("zoë")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" ", "choose a file, or paste some manifests"),
        (b"a:\n\tb: 1", "line 2, column 1: YAML does not allow a tab here"),
        (b"\xff\xff", "is not valid UTF-8"),
        (b"#" * (MAX_BYTES + 1), "larger than 2 MiB"),
        (to_yaml(capsule_tenant(spec={"deviceClasses": {}})).encode(), "Tick “Allow a lossy import”"),
    ],
    ids=["empty", "tab", "binary", "huge", "lossy"],
)
def test_the_upload_page_says_what_is_wrong_with_a_file(pages, admin, content, message):
    page = pages(admin).post("/import/", {"file": SimpleUploadedFile("oil.yaml", content)})
    assert (message in page.text, 'name="apply"' in page.text) == (True, False)
