import pytest
from playwright.sync_api import expect

from tenants.cluster.resources import NAMESPACES
from tenants.labels import is_terminating
from tests.support.checks import problems_on
from tests.support.waiting import eventually


@pytest.mark.slow
def test_an_admin_names_a_creator_who_then_creates_and_deletes_a_protected_namespace(
    log_in, platform, screenshot
):
    team = platform.team({"environments": {"staging": {"hard": {"pods": 20}}, "prod": {"default": True}}}, 1)
    admin = log_in("admin")
    admin.goto(f"/tenants/{team.name}/environments/staging/edit/")
    admin.get_by_label("Protected").check()
    admin.get_by_role("button", name="Add creator").click()
    admin.get_by_placeholder("alice@example.com, or a group").last.fill("alice@example.com")
    screenshot(admin, "creators-form")
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_text(f"Saved tenant {team.name}.")).to_be_visible()
    screenshot(admin, "creators-tab")
    admin.get_by_role("link", name="Tokens of staging").click()
    admin.get_by_role("link", name="New token").click()
    admin.get_by_label("Name").fill("ci")
    admin.get_by_role("button", name="Create token").click()
    expect(admin.get_by_text(f"It acts as service:{team.name}.staging.ci")).to_be_visible()
    admin.get_by_role("link", name="Done").click()
    screenshot(admin, "creators-tokens")
    assert problems_on(admin) == []
    admin.get_by_role("button", name="Revoke ci").click()
    expect(admin.get_by_role("heading", name="No tokens")).to_be_visible()

    page, name = log_in("alice"), f"{team.name}-mine"
    screenshot(page, "creators-home")
    assert problems_on(page) == []
    page.get_by_role("link", name=team.name).click()
    page.get_by_role("link", name="New namespace in staging").click()
    expect(page.get_by_label("Environment").get_by_role("option")).to_have_text(["staging"])
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("button", name="Create namespace").click()
    expect(page.get_by_text(f"Created namespace {name}.")).to_be_visible()
    screenshot(page, "creators-own")
    assert problems_on(page) == []
    page.get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", name="Contents")).to_be_visible()
    screenshot(page, "creators-namespace")
    page.get_by_role("link", name="Delete").click()
    page.get_by_label(f"Type {name} to confirm").fill(name)
    page.get_by_role("button", name="Delete namespace").click()
    eventually(lambda: (found := platform.admin.get(NAMESPACES, name)) is None or is_terminating(found))
    eventually(lambda: platform.admin.get(NAMESPACES, name) is None, 90)
    team.save(environments=None)  # other tests expect alice to have no tenant
