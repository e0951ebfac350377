"""Input that is valid, but not what its author meant."""

import pytest

from tenants.manifests.tenant import manifest
from tenants.models import Operation, QuotaRequest, Tenant
from tests.support.html import form_values, submit
from tests.support.objects import user

EDIT = "/tenants/oil/edit/"
CAP = {"caps-resource": "pods", "caps-limit": "1"}


def declared():
    return Tenant.objects.get(name="oil").declared


def test_an_unambiguous_typo_is_corrected(pages, person, owner, oil):
    person("carol")
    typed = {
        "members-kind": ["User", "Group"],
        "members-name": ["Carol@Example.com; b@example.com", "cn=devs,dc=example"],
        "members-role": ["view", "edit"],
        "members-namespaces": ["dev", ""],
        "caps-namespace": "dev",
        "caps-resource": "requests.memory",
        "caps-limit": "2",
        "caps-limit-unit": "Gi",
    }
    assert submit(pages(owner), EDIT, **typed).status_code == 302
    assert declared()["members"] == [
        user("carol@example.com") | {"role": "view", "namespaces": ["oil-dev"]},
        user("b@example.com") | {"role": "view", "namespaces": ["oil-dev"]},
        {"kind": "Group", "name": "cn=devs,dc=example", "role": "edit"},
    ]
    assert declared()["namespaceOptions"]["caps"] == {"oil-dev": {"hard": {"requests.memory": "2Gi"}}}


@pytest.mark.parametrize(
    ("typed", "field", "question"),
    [
        (
            {"members-kind": "User", "members-name": "Zed@Example.com"},
            "members",
            "did you mean zed@example.com?",
        ),
        (CAP | {"caps-namespace": "oil-deb"}, "caps", "did you mean oil-dev?"),
        (CAP | {"caps-namespace": "oil-dev", "caps-resource": "memory"}, "caps", "did you mean 1Gi or 1Mi?"),
        (
            CAP | {"caps-namespace": "oil-dev", "caps-resource": "memory", "caps-limit": "512m"},
            "caps",
            "512Mi?",
        ),
    ],
)
def test_a_possible_typo_needs_one_confirmation(pages, owner, oil, typed, field, question):
    client = pages(owner)
    asked = submit(client, EDIT, **typed)
    assert (question in asked.context["form"].errors[field][0], declared()) == (True, oil.declared)
    assert client.post(EDIT, form_values(asked)).status_code == 302
    assert declared() != oil.declared
    assert submit(client, EDIT, **{"members-role": "view"}).status_code == 302


@pytest.mark.parametrize("field", ["members-name", "overrules"])
def test_a_nul_is_refused_on_the_form(pages, owner, oil, field):
    answer = submit(pages(owner), EDIT, **{"members-kind": "User", field: "a\0"})
    assert (bool(answer.context["form"].errors), declared()) == (True, oil.declared)


def test_a_manifest_is_taken_as_written_with_warnings(api, admin, person, oil):
    person("carol")
    members = [
        user(name) | {"role": "view", "namespaces": ["dev"]} for name in ("Carol@Example.com", "a@x, b@x")
    ]
    ranges = {"limitRanges": {"items": [{"limits": [{"type": "Container", "default": {"memory": "100"}}]}]}}
    answer = api(admin)("PUT", "tenants/oil/", manifest("oil", oil.declared | {"members": members} | ranges))
    for hint in (
        "mean carol@example.com?",
        "give each address apart",
        "mean oil-dev?",
        "mean 100Gi or 100Mi?",
    ):
        assert hint in answer.text
    assert declared()["members"] == members


def test_only_an_admins_form_suggests_people_from_outside_the_tenant(pages, admin, owner, outsider, oil):
    option = '<option value="bob@example.com">'
    assert [option in pages(each).get(EDIT).text for each in (admin, owner)] == [True, False]
    assert '<option value="oil-dev">' in pages(owner).get(EDIT).text


def test_an_emptied_amount_grants_nothing(pages, admin, owner, oil):
    submit(pages(owner), "/tenants/oil/new-request/", reason="growth", **{"limits[pods]": "20"})
    url = QuotaRequest.objects.get().get_absolute_url()
    assert (
        "Give the amount to grant"
        in submit(pages(admin), url, verdict="approve", **{"limits[pods]": ""}).text
    )
    assert QuotaRequest.objects.get().state == "open"
    assert submit(pages(admin), url, verdict="approve").status_code == 302


def test_an_unlikely_unit_needs_confirming_by_requester_and_approver(pages, admin, owner, oil):
    client, url = pages(owner), "/tenants/oil/new-request/"
    asked = submit(client, url, reason="growth", **{"limits[requests.cpu]": "9000Mi"})
    assert ("did you mean 9000m?" in asked.text, QuotaRequest.objects.count()) == (True, 0)
    client, url = pages(admin), client.post(url, form_values(asked)).url
    asked = submit(client, url, verdict="approve")
    assert ("did you mean 9000m?" in asked.text, QuotaRequest.objects.get().state) == (True, "open")
    assert client.post(url, form_values(asked) | {"verdict": "approve"}).status_code == 302


def test_a_second_request_keeps_its_text_and_an_empty_one_is_refused_with_a_reason(pages, owner, oil):
    client, url = pages(owner), "/tenants/oil/new-request/"
    blank = form_values(client.get(url))
    assert client.post(url, blank | {"reason": "x"}).context["form"].non_field_errors() == [
        "Raise at least one limit"
    ]
    answers = [client.post(url, blank | {"reason": text, "limits[pods]": "20"}) for text in ("one", "two")]
    assert (answers[0].status_code, form_values(answers[1])["reason"]) == (302, ["two"])


@pytest.mark.parametrize(("is_required", "name"), [(True, "oil-test"), (False, "test")])
def test_the_api_adds_a_required_prefix_as_the_form_does(
    api, pages, owner, oil, make_tenant, is_required, name
):
    make_tenant("oil", oil.declared | {"forceTenantPrefix": is_required})
    api(owner)("POST", "tenants/oil/namespaces/", {"name": "test"})
    submit(pages(owner), "/tenants/oil/new-namespace/", name="test")
    assert [each.target for each in Operation.objects.changes()] == [name, name]


@pytest.mark.parametrize(
    ("query", "found"), [("actor=ADMIN@", 2), ("tenant=oi", 2), ("tenant=oil", 1), ("tenant=x", 0)]
)
def test_the_audit_page_finds_parts_of_names(pages, admin, make_tenant, query, found):
    make_tenant("oil", {}), make_tenant("oil-two", {})
    assert len(pages(admin).get(f"/audit/?{query}&q=created").context["page"]) == found


@pytest.mark.parametrize("kind", ["Plan", "Team"])
def test_a_plans_or_a_teams_manifest_is_a_body_for_its_route(api, admin, kind):
    spec = {"description": "d"} | (
        {"tenant": {"forceTenantPrefix": True}} if kind == "Plan" else {"members": ["a"]}
    )
    call, path = api(admin), f"{kind.lower()}s/x/"
    assert call("PUT", path, manifest("x", spec, kind)).status_code == 201
    assert call("POST", "apply/", manifest("x", spec, kind)).json()["results"][0]["result"] == "unchanged"
    assert "must be x" in call("PUT", path, manifest("y", spec, kind)).text
