import pytest
from playwright.sync_api import expect

from tests.support.objects import user


@pytest.mark.slow
def test_an_admin_sets_an_end_and_an_owner_extends_it_with_one_click(platform, log_in, screenshot):
    team = platform.team({"owners": [user("alice@example.com")], "environments": {"preview": {}}})
    (name,) = team.add_namespaces(1, "preview")
    admin = log_in("admin")
    admin.goto(f"/tenants/{team.name}/environments/")
    admin.get_by_role("link", name="Edit preview").click()
    admin.get_by_label("Expires after").fill("3 days")
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_text("must be a duration from 10s to 365d")).to_be_visible()
    admin.get_by_label("Expires after").fill("72h")
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_text(f"Namespace {name} will expire in 72h")).to_be_visible()
    screenshot(admin, "expiry-preview")
    admin.get_by_role("button", name="Save").click()

    page = log_in("alice")
    page.goto(f"/tenants/{team.name}/")
    expect(page.get_by_role("rowheader", name=name)).to_contain_text("Expires")
    screenshot(page, "expiry-list")
    page.get_by_role("link", name=name, exact=True).click()
    end = page.locator("#expiry time")
    before = end.get_attribute("datetime")
    page.get_by_role("button", name="Extend to 72h from now").click()
    expect(page.get_by_text(f"Extended namespace {name}.")).to_be_visible()
    expect(end).not_to_have_attribute("datetime", before)
    screenshot(page, "expiry")
