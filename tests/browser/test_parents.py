from playwright.sync_api import expect

from tenants.cluster.resources import PODS
from tests.support.checks import problems_on
from tests.support.objects import pod, quota, unique, user
from tests.support.platform import Team


def test_a_departments_owner_divides_its_budget_with_no_admin(platform, log_in, screenshot):
    energy = platform.team({"owners": [user("carol@example.com")]} | quota({"pods": 10}))
    wind = platform.team({"parent": energy.name} | quota({"pods": 8}), 1)
    for _ in range(7):
        wind.owner.create(PODS, pod(wind.namespaces[0]))
    carol, oil = log_in("carol"), Team(platform, unique("oil"))
    carol.goto(f"/tenants/{energy.name}/children/")
    carol.get_by_role("link", name="New child").click()
    carol.get_by_label("Name", exact=True).fill(oil.name)
    guaranteed = carol.get_by_role("group", name="Guaranteed")
    guaranteed.get_by_role("button", name="Add guarantee").click()
    guaranteed.get_by_label("Resource").last.fill("pods")
    guaranteed.get_by_role("textbox", name="Amount").last.fill("11")
    carol.get_by_label("Pods", exact=True).fill("12")
    carol.get_by_role("button", name="Create tenant").click()
    expect(guaranteed).to_contain_text(f"tenant {energy.name} is limited to 10")
    screenshot(carol, "child-form")
    guaranteed.get_by_role("textbox", name="Amount").first.fill("4")
    carol.get_by_label("Pods", exact=True).fill("6")
    carol.get_by_role("button", name="Create tenant").click()
    expect(carol.get_by_role("region", name=f"Parent: {energy.name}")).to_contain_text("Not yet met")
    screenshot(carol, "child")

    carol.goto(f"/tenants/{energy.name}/children/")
    expect(carol.locator(f"[data-tenant={energy.name}] td")).to_have_text(["7", "None", "10", ""])
    expect(carol.locator(f"[data-tenant={oil.name}] td")).to_have_text(["0", "4 Not yet met", "6", ""])
    assert problems_on(carol) == []
    screenshot(carol, "children")

    carol.goto(f"/tenants/{wind.name}/edit/")
    carol.get_by_role("combobox", name="Parent").select_option(oil.name)
    carol.get_by_role("button", name="Save").click()
    expect(carol.get_by_text(f"(tenant {oil.name}) is 6, below the 7 in use")).to_be_visible()
    screenshot(carol, "move-preview")
    carol.get_by_role("button", name="Save").click()
    expect(carol.get_by_text(f"In {oil.name}")).to_be_visible()
    carol.set_viewport_size({"width": 390, "height": 800})
    carol.goto("/tree/")
    expect(carol.locator(f"[data-tenant={oil.name}] td")).to_have_text(["7", "4", "6", ""])
    assert problems_on(carol) == []
    screenshot(carol, "tree-phone")
    energy.save(owners=[user(energy.owner.username)])
