import json

import pytest
from playwright.sync_api import expect

from tenants.manifests.tenant import manifest
from tests.support.gateway import output
from tests.support.objects import unique
from tests.support.waiting import eventually


@pytest.mark.slow
def test_a_plan_with_a_variable_reaches_a_tenant_that_waited_for_it(log_in, platform, sandbox, screenshot):
    name, page = unique("git"), log_in("admin")
    output(sandbox.kubectl("apply", "-f", "-", stdin=json.dumps(manifest(name, {"plan": name}))))
    eventually(lambda: "no plan" in platform.api("GET", f"tenants/{name}/").json()["status"]["message"])
    page.goto(f"/tenants/{name}/")
    expect(page.get_by_text("there is no plan of this name")).to_be_visible()
    screenshot(page, "waiting-for-a-plan")

    page.goto("/new-plan/")
    page.locator("[name=name]").fill(name)
    page.get_by_text("By default, other tenants cannot connect.").click()
    page.get_by_label("Tenants that may connect").fill("$(tenat)-ci")
    page.get_by_role("button", name="Create plan").click()
    expect(page.get_by_text("a plan has no variable $(tenat)").first).to_be_visible()
    screenshot(page, "misspelt-variable")
    page.get_by_label("Tenants that may connect").fill("$(tenant)-ci")
    page.get_by_role("button", name="Create plan").click()
    expect(page.get_by_text("Tenants changed: 1")).to_be_visible()
    screenshot(page, "plan-with-a-variable")

    page.goto(f"/tenants/{name}/edit/")
    expect(page.get_by_label("Tenants that may connect")).to_have_value(f"{name}-ci")
    page.locator("[name=namespaces]").fill("4")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#to-commit")).to_contain_text(f"plan: {name}")
    expect(page.locator("#to-commit")).not_to_contain_text("allowedTenants")
