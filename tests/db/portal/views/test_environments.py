import pytest
from django.utils import timezone

from tenants.manifests.tenant import manifest
from tenants.models import Namespace, Operation, Plan, Tenant
from tests.support.html import form_values, submit
from tests.support.objects import user

EDIT = "/tenants/oil/environments/prod/edit/"
STRICT = {"containerRegistries": {"allowed": ["prod.example.com"]}, "nodeSelector": {"pool": "prod"}}
PLAN = {"containerRegistries": {"allowed": ["any.example.com"]}, "environments": {"prod": {"rules": STRICT}}}


def oil():
    return Tenant.objects.get(name="oil")


def in_prod():
    return oil().spec.in_environment("prod")


@pytest.fixture
def call(api, admin):
    call = api(admin)
    assert call("PUT", "plans/small/", {"name": "small", "spec": PLAN}).status_code == 201
    assert call("PUT", "tenants/oil/", manifest("oil", {"plan": "small"})).status_code == 201
    return call


def test_the_form_saves_only_what_differs_from_the_tenant(pages, admin, make_tenant):
    make_tenant("oil", {"podSecurity": {"requireNonRoot": True}, "environments": {"dev": {"default": True}}})
    client, url = pages(admin), "/tenants/oil/new-environment/"
    shown = form_values(client.get(url))
    assert shown.pop("podSecurity_requireNonRoot") == ["on"]
    typed = {"name": "prod", "is_default": "on", "namespaces": "0", "podSecurity_level": "restricted"}
    for wrong, field, cause in (
        ({"pods": "many"}, "pods", "quantity"),
        ({"name": "dev"}, "name", "There is an environment dev already"),
        ({"name": "Prod"}, "name", "lower-case"),
        ({"imagePullPolicies": "Often"}, "imagePullPolicies", "Often"),
    ):
        errors = client.post(url, shown | typed | wrong).context["form"].errors
        assert (list(errors), cause in errors[field][0]) == ([field], True), errors
    assert client.post(url, shown | typed | {"pods": "4"}).url == "/tenants/oil/environments/"
    rules = {"podSecurity": {"level": "restricted", "requireNonRoot": None}}
    own = {"default": True, "namespaces": 0, "hard": {"pods": "4"}, "rules": rules}
    assert oil().declared["environments"] == {"dev": {}, "prod": own}


def test_a_null_clears_a_rule_of_the_plans_environment_and_of_the_tenant_alike(call):
    own = {"plan": "small", "environments": {"prod": {"rules": {"containerRegistries": None}}}}
    assert call("PUT", "tenants/oil/", manifest("oil", own)).json()["spec"] == own
    assert (in_prod().container_registries, in_prod().node_selector) == (None, {"pool": "prod"})


def test_a_rule_set_back_to_the_tenants_is_the_tenants_and_not_lifted(call, pages, admin):
    assert submit(pages(admin), EDIT, **{"containerRegistries-allowed": "any.example.com"}).status_code == 302
    assert in_prod().container_registries.allowed == ["any.example.com"]
    assert list(oil().declared["environments"]["prod"]["rules"]) == ["containerRegistries"]


def test_a_tenant_can_remove_its_plans_environment_and_an_open_form_does_not_undo_that(call, pages, admin):
    client = pages(admin)
    opened = form_values(client.get(EDIT))
    assert submit(client, "/tenants/oil/environments/prod/remove/").status_code == 302
    assert (oil().declared["environments"], oil().spec.environments) == ({"prod": None}, {})
    assert "changed the same thing" in client.post(EDIT, opened | {"pods": "3"}).text
    assert (oil().spec.environments, client.get(EDIT).status_code) == ({}, 404)


def test_an_edit_of_a_plans_environment_is_previewed_and_reaches_its_tenants(call, pages, admin):
    client, url = pages(admin), "/plans/small/environments/prod/edit/"
    preview = submit(client, url, pods="3")
    assert ("This would change 1 tenant" in preview.text, Plan.objects.get().spec) == (True, PLAN)
    assert client.post(url, form_values(preview)).status_code == 302
    assert oil().effective["environments"] == {"prod": {"hard": {"pods": "3"}, "rules": STRICT}}


def test_a_member_of_one_environment_sees_into_its_namespaces_alone(api, member, make_tenant):
    dave = user(member.name_in_cluster) | {"role": "view", "environments": ["dev"]}
    tenant = make_tenant("oil", {"members": [dave], "environments": {"dev": {}, "prod": {}}})
    times = {"first_at": timezone.now(), "last_at": timezone.now()}
    for name in ("dev", "prod"):
        Namespace.objects.create(tenant=tenant, name=name, environment=name, created_at=timezone.now())
        tenant.refusals.create(namespace=name, digest=name, mode="Enforce", **times)
    call = api(member)
    assert [each["namespace"] for each in call("GET", "tenants/oil/refusals/").json()["results"]] == ["dev"]
    assert "does not cover namespace prod" in call("GET", "tenants/oil/namespaces/prod/").text
    assert (tenant.gives_role(member, "dev"), Operation.objects.count()) == (True, 0)


def test_the_form_sets_and_clears_an_expiry_which_a_new_namespaces_form_shows(call, pages, admin):
    client = pages(admin)
    assert submit(client, EDIT, expires_after="72h").status_code == 302
    assert "prod (deleted after 72h)" in client.get("/tenants/oil/new-namespace/").text
    assert submit(client, EDIT, expires_after="").status_code == 302
    assert oil().spec.environment("prod").expires_after is None
