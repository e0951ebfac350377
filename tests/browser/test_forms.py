"""Form behaviour that needs a real browser: the Back button, scripts, and scrolling."""

from playwright.sync_api import expect

from tests.support.checks import problems_on
from tests.support.objects import quota, unique, user


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def declared(platform, name):
    return platform.api("GET", f"tenants/{name}/").json()["spec"]


def test_back_from_a_preview_mixes_no_old_choice_into_the_form(platform, log_in):
    members = [user("intern") | {"role": "view"}, user("lead") | {"role": "admin"}]
    team, page = platform.team({"members": members} | quota({"memory": "512Mi"})), log_in("admin")
    page.goto(f"/tenants/{team.name}/edit/")
    page.get_by_role("button", name="Remove member").first.click()
    page.get_by_label("Memory requests").fill("2")
    page.get_by_label("Unit of requests.memory").select_option("GiB")
    press(page, "Preview")
    expect(page.locator(".diff .added")).to_contain_text(["memory: 2Gi"])
    team.save(cordoned=True)
    before = declared(platform, team.name)
    page.go_back()
    press(page, "Save")
    expect(page.get_by_text(f"Nothing changed in {team.name}.")).to_be_visible()
    assert declared(platform, team.name) == before


def test_a_new_tenants_form_keeps_input_follows_units_and_shows_its_first_error(platform, log_in, screenshot):
    name, page = unique("t"), log_in("admin")
    platform.api("PUT", f"plans/{name}/", json={"name": name, "spec": quota({"pods": 5})})
    page.goto("/new-tenant/")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Resource of limit", exact=True).fill("requests.storage")
    page.get_by_label("Limit of limit", exact=True).fill("100")
    expect(page.get_by_label("Unit of limit of limit", exact=True)).to_have_value("Gi")
    page.get_by_role("link", name=name).click()
    expect(page.get_by_label("Pods", exact=True)).to_have_value("5")

    page.get_by_role("heading", name="Finer limits").click()
    page.get_by_label("Resource of range").fill("memory")
    page.get_by_label("Default limit of range", exact=True).fill("512m")
    press(page, "Create tenant")
    expect(page.get_by_text("did you mean 512Mi?")).to_be_in_viewport()
    screenshot(page, "question")
    assert problems_on(page) == []
    page.get_by_label("Default limit of range", exact=True).fill("512")
    page.get_by_label("Unit of default limit of range").select_option("MiB")
    press(page, "Create tenant")
    expect(page.get_by_text(f"Created tenant {name}.")).to_be_visible()
    ranges = {"limitRanges": {"items": [{"limits": [{"type": "Container", "default": {"memory": "512Mi"}}]}]}}
    assert declared(platform, name) == {"plan": name} | quota({"requests.storage": "100Gi"}) | ranges
