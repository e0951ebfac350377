from importlib import import_module
from uuid import uuid4

import pytest
from django.apps import apps

from tenants.manifests.tenant import manifest
from tenants.models import Plan, Tenant
from tests.support.html import form_values


def pool(value):
    return {"nodeSelector": {"pool": value}}


@pytest.fixture
def call(api, admin):
    call = api(admin)
    answer = call("POST", "apply/", manifest("small", {"tenant": pool("$(tenant)-pool")}, "Plan"))
    assert answer.status_code == 200, answer.text
    return call


def test_a_tenants_form_shows_its_name_and_overrides_nothing(call, pages, admin):
    client, new, edit = pages(admin), "/new-tenant/?plan=small", "/tenants/oil/edit/"
    assert client.post(new, form_values(client.get(new)) | {"name": "oil"}).status_code == 302
    assert 'value="oil-pool"' in (page := client.get(edit)).text
    assert client.post(edit, form_values(page) | {"cordoned": "on"}).status_code == 302
    oil = Tenant.objects.get()
    assert (oil.declared, oil.spec.node_selector) == (
        {"plan": "small", "cordoned": True},
        {"pool": "oil-pool"},
    )


def test_a_name_that_makes_a_value_invalid_is_refused_with_the_plans_value(call):
    def put(name):
        return call("PUT", f"tenants/{name}/", manifest(name, {"plan": "small"}))

    (error,) = put("a" * 59).json()["errors"]
    assert error["message"].endswith("""makes this value from "$(tenant)-pool" and the tenant's name""")
    assert put("a" * 58).status_code == 201
    longer = call("PUT", "plans/small/", {"name": "small", "spec": pool("$(tenant)-pools")})
    assert f"in tenant {'a' * 58}, spec.nodeSelector[pool]" in longer.text


@pytest.mark.slow
def test_a_plans_forms_take_variables(call, pages, admin):
    client = pages(admin)
    row = {"traffic-direction": "In from", "traffic-peer": "Tenant", "traffic-name": "$(tenant)-ops"}
    for url, typed in (
        ("/plans/small/edit/", row),
        ("/plans/small/new-environment/", {"name": "prod", "allowed_tenants": "$(tenant)-ci"}),
    ):
        assert client.post(url, form_values(client.get(url)) | typed).status_code == 302
    spec = call("PUT", "tenants/oil/", manifest("oil", {"plan": "small"})) and Tenant.objects.get().spec
    assert spec.in_environment("prod").network_policies.allowed_tenants == ["oil-ci"]
    assert "oil-ops" in str(spec.network_policies.items)


def test_a_stored_plan_with_such_text_keeps_its_meaning(db):
    spec = {"namespaceOptions": {"additionalMetadata": {"annotations": {"run": "$(tenant) $$(HOME)"}}}}
    Plan.objects.create(name="old", spec=spec, revision=uuid4())
    import_module("tenants.migrations.0014_escape_plans").escape(apps, None)
    assert Plan.objects.get().spec_for("oil") == spec
