from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from portal.api.tenants import StoredTenant
from tenants.manifests.tenant import manifest
from tenants.models import ApiToken, AuditEntry, Operation, Tenant, User
from tests.support.objects import quota, user

TWO = """
apiVersion: allotment.dev/v1
kind: Tenant
metadata: {name: one}
spec: {resourceQuotas: {items: [{hard: {cpu: 0.5, memory: 100m}}]}}
---
apiVersion: allotment.dev/v1
kind: Tenant
metadata: {name: two}
spec: {owners: [{kind: %s, name: a}]}
"""


def names(response):
    return [each["metadata"]["name"] for each in response.json()["results"]]


def test_apply_creates_then_changes_nothing_and_leaves_one_audit_row_each(api, admin):
    first, second = (api(admin)("POST", "apply/", TWO % "User").json() for _ in range(2))
    assert [each["result"] for each in first["results"] + second["results"]] == ["created"] * 2 + [
        "unchanged"
    ] * 2
    assert "did you mean 100Mi?" in first["warnings"][0]
    entry = AuditEntry.objects.get(tenant_name="one")
    assert (entry.actor, entry.source, entry.action) == (admin, "api", "created tenant")
    assert "+      cpu: '0.5'" in entry.detail


def test_apply_is_all_or_nothing(api, admin):
    response = api(admin)("POST", "apply/", TWO % "Person")
    assert response.status_code == 400
    (error,) = response.json()["errors"]
    assert error["field"] == "spec.owners[0].kind"
    assert error["message"].startswith('Unsupported value: "Person": supported values: "User", "Group"')
    assert not Tenant.objects.exists()


def test_a_dry_run_answers_the_same_and_saves_nothing(api, admin, django_capture_on_commit_callbacks):
    call = api(admin)
    with django_capture_on_commit_callbacks() as queued:
        dry = call("POST", "apply/?dryRun=true", TWO % "User").json()
        assert call("PUT", "tenants/x/?dryRun=true", manifest("x", {})).status_code == 201
    assert (Tenant.objects.exists(), queued) == (False, [])
    assert call("POST", "apply/?dryRun=maybe", TWO % "User").json()["errors"][0]["field"] == "dryRun"
    assert dry == call("POST", "apply/", TWO % "User").json() | {"dryRun": True}
    assert "not supported" in call("DELETE", "tenants/one/?dryRun=true").text


def test_what_get_returns_can_be_put_back(api, admin, oil):
    call = api(admin)
    fetched = call("GET", "tenants/oil/").json()
    assert fetched["status"]["ready"] is False, "no worker has published it"
    assert fetched["status"]["namespaces"] == ["oil-dev"]
    assert call("PUT", "tenants/oil/", fetched).json()["status"]["revision"] == fetched["status"]["revision"]
    assert call("PUT", "tenants/gas/", fetched).json()["errors"][0]["field"] == "metadata.name"


def test_ready_speaks_only_of_the_current_revision(api, admin, oil, make_tenant):
    condition = {"type": "Ready", "status": "True", "reason": "InForce"}
    oil.note(
        status={"observedRevision": str(oil.revision), "conditions": [condition], "namespaces": ["oil-dev"]}
    )
    assert api(admin)("GET", "tenants/oil/").json()["status"]["ready"] is True
    make_tenant("oil", quota({"pods": 1}))
    assert api(admin)("GET", "tenants/oil/").json()["status"]["ready"] is False


def test_each_person_lists_only_their_tenants(api, admin, owner, member, outsider, oil):
    listed = [names(api(who)("GET", "tenants/")) for who in (admin, owner, member, outsider)]
    assert listed == [["gas", "oil"], ["oil"], ["oil"], ["gas"]]


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "tenants/{}/", ""),
        ("PUT", "tenants/{}/", "manifest"),
        ("DELETE", "tenants/{}/", ""),
        ("GET", "tenants/{}/namespaces/", ""),
        ("POST", "tenants/{}/namespaces/", "name: x"),
        ("DELETE", "tenants/{}/namespaces/oil-dev/", ""),
        ("POST", "apply/", "manifest"),
    ],
)
def test_a_hidden_tenant_and_a_missing_one_look_the_same(api, admin, outsider, oil, method, path, body):
    def ask(who, name):
        response = api(who)(method, path.format(name), manifest(name, {}) if body == "manifest" else body)
        return response.status_code, response.text.replace(name, "NAME")

    assert ask(outsider, "oil") == ask(outsider, "coal")
    assert ask(outsider, "oil")[0] in (403, 404)
    assert not Operation.objects.exists()
    assert ask(admin, "oil")[0] in (200, 202)


def test_a_namespace_cannot_be_reached_through_ones_own_tenant(api, outsider, oil):
    assert api(outsider)("DELETE", "tenants/gas/namespaces/oil-dev/").status_code == 404


def test_owners_edit_members_and_caps_and_nothing_else(api, owner, member, oil):
    def put(who, **fields):
        return api(who)("PUT", "tenants/oil/", manifest("oil", oil.declared | fields))

    assert "owners can change only" in put(owner, **quota({"pods": 99})).text
    assert "does not own a tenant named oil" in put(member, members=[]).text
    for kind, name in (
        ("Group", "system:authenticated"),
        ("Group", "system:serviceaccounts"),
        ("User", "system:anonymous"),
    ):
        assert (
            "only an admin can add" in put(owner, members=[{"kind": kind, "name": name, "role": "view"}]).text
        )
    robot = {"kind": "ServiceAccount", "name": "system:serviceaccount:ci:bot", "role": "edit"}
    assert (
        put(owner, members=[robot], namespaceOptions={"caps": {"oil-dev": {"hard": {"pods": 2}}}}).status_code
        == 200
    )
    assert "only admins can delete" in api(owner)("DELETE", "tenants/oil/").text


def test_a_removed_owner_no_longer_sees_the_tenant(api, owner, oil, make_tenant):
    make_tenant("oil", {"owners": [user("someone@example.com")]})
    assert api(owner)("GET", "tenants/oil/").status_code == 404


def test_an_operation_that_no_worker_takes_is_kept_and_answered_with_202(api, owner, outsider, oil):
    response = api(owner)("POST", "tenants/oil/namespaces/", {"name": "oil-prod"})
    path = response["Location"].partition("/api/v1/")[2]
    assert (response.status_code, api(owner)("GET", path).json()["state"]) == (202, "waiting")
    assert api(outsider)("GET", path).status_code == 404
    assert AuditEntry.objects.filter(
        actor=owner, action="asked to create namespace", target="oil-prod"
    ).exists()


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"name": "Oil_Dev"}, "name"),
        ({"nome": "x"}, "name"),
        ({"name": "x", "labels": {"allotment.dev/tenant": "gas"}}, "labels[allotment.dev/tenant]"),
        ("[1]", ""),
        ("", ""),
    ],
)
def test_a_bad_namespace_gets_a_field_error_and_saves_nothing(api, owner, oil, body, field):
    response = api(owner)("POST", "tenants/oil/namespaces/", body)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (400, field)
    assert not Operation.objects.exists()


@pytest.mark.parametrize(
    "lapse",
    [
        lambda: ApiToken.objects.update(expires_at=timezone.now()),
        lambda: User.objects.update(is_active=False),
    ],
)
def test_a_token_stops_working(api, admin, lapse):
    call = api(admin)
    assert call("GET", "tenants/").status_code == 200
    lapse()
    assert call("GET", "tenants/").status_code == 401


def test_rights_from_groups_lapse_without_a_login(api, admin, oil):
    call = api(admin)
    User.objects.update(last_login=timezone.now() - timedelta(hours=25))
    assert names(call("GET", "tenants/")) == []


def test_a_browsers_login_is_no_api_token(pages, admin):
    assert pages(admin).get("/api/v1/tenants/").status_code == 401


def test_the_token_command_prints_a_working_token_and_stores_only_its_hash(client, capsys):
    call_command("token", "ci")
    secret = capsys.readouterr().out.strip()
    assert client.get("/api/v1/tenants/", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    assert secret not in str(ApiToken.objects.values().get())


@pytest.mark.parametrize(
    ("path", "headers", "field", "message"),
    [
        (
            "apply/?dryrun=true",
            {},
            "dryrun",
            "is not supported on this route, which takes dryRun, allowLossy and keepBindings",
        ),
        (
            "apply/?dry_run=true",
            {},
            "dry_run",
            "is not supported on this route, which takes dryRun, allowLossy and keepBindings",
        ),
        ("apply/", {"If-Match": '"a"'}, "If-Match", "is not supported on this route"),
        ("apply/", {"If-None-Match": "*"}, "If-None-Match", "is not supported on this route"),
    ],
)
def test_a_write_ignores_nothing_that_was_meant_to_hold_it_back(api, admin, path, headers, field, message):
    call = api(admin)
    assert call("POST", path, manifest("x", {}), **headers).json() == {
        "errors": [{"field": field, "message": message}]
    }
    assert not Tenant.objects.exists()
    assert call("POST", "apply/", manifest("x", {})).status_code == 200


@pytest.mark.parametrize(
    ("path", "noun"),
    [("requests/9/", "quota request"), ("plans/x/", "plan"), ("tenants/oil/namespaces/x/", "namespace")],
)
def test_what_is_missing_is_named_in_plain_words(api, admin, oil, path, noun):
    assert api(admin)("GET", path).json()["errors"] == [{"field": "", "message": f"no such {noun}"}]


def test_a_bug_is_answered_in_the_callers_format(client, pages, admin, monkeypatch):
    monkeypatch.setattr("portal.api.schema._description", lambda: 1 / 0)
    monkeypatch.setattr("portal.views.home.live_statuses", lambda _: 1 / 0)
    browser = pages(admin)
    client.raise_request_exception = browser.raise_request_exception = False
    answer, page = client.get("/api/v1/schema/"), browser.get("/")
    assert (answer.status_code, page.status_code) == (500, 500)
    assert "in the portal's log" in answer.json()["errors"][0]["message"]
    assert "<h1>Something went wrong</h1>" in page.text


def test_a_tenant_reads_as_the_description_says(api, admin, oil):
    status = StoredTenant.model_validate(api(admin)("GET", "tenants/oil/").json()).status
    assert (status.namespaces, status.quotas[0].hard["pods"]) == (["oil-dev"], "10")


@pytest.mark.parametrize(
    ("path", "field", "choice"),
    [
        ("tenants/", "source", "portal"),
        ("audit/", "source", "api"),
        ("requests/", "state", "open"),
        ("tenants/oil/usage/", "period", "day"),
    ],
)
def test_a_misspelt_filter_is_an_error_and_no_empty_list(api, admin, oil, path, field, choice):
    call = api(admin)
    (error,) = call("GET", f"{path}?{field}=nope").json()["errors"]
    assert (error["field"], choice in error["message"].partition("must be one of")[2]) == (field, True)
    assert call("GET", f"{path}?{field}={choice}").status_code == 200
