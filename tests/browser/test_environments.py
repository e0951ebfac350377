from playwright.sync_api import expect

from tenants.cluster.resources import PODS
from tests.support.checks import problems_on
from tests.support.objects import pod, quota, unique, user
from tests.support.waiting import eventually


def test_an_admin_adds_an_environment_and_moves_an_owners_namespace_into_it(platform, log_in, screenshot):
    environments = {"dev": {"default": True, "namespaces": 3, "hard": {"pods": 4}}}
    owners = [user("carol@example.com")]
    team = platform.team({"owners": owners, "environments": environments} | quota({"pods": 10}))
    admin, carol, name = log_in("admin"), log_in("carol"), unique("shop-")
    admin.goto(f"/tenants/{team.name}/environments/")
    admin.get_by_role("link", name="New environment").click()
    admin.get_by_label("Name", exact=True).fill("prod")
    admin.get_by_text("Where they come from").click()
    admin.get_by_role("group", name="Registries").get_by_label("Allowed").fill("prod.example.com")
    screenshot(admin, "environment-form")
    admin.get_by_role("button", name="Create environment").click()
    expect(admin.get_by_role("region", name="prod")).to_contain_text("prod.example.com")

    carol.goto(f"/tenants/{team.name}/new-namespace/")
    expect(carol.get_by_label("Environment")).to_have_value("dev")
    carol.get_by_label("Name").fill(name)
    carol.get_by_role("button", name="Create namespace").click()
    expect(carol.get_by_role("row", name=name).get_by_role("link", name="dev", exact=True)).to_be_visible()
    eventually(lambda: platform.admin.create(PODS, pod(name, "web")))
    carol.get_by_role("link", name="Environments").click()
    expect(carol.get_by_role("region", name="dev")).to_contain_text("1 of 4")
    screenshot(carol, "environments")

    admin.goto(f"/tenants/{team.name}/namespaces/{name}/")
    admin.get_by_role("link", name="Change environment").click()
    admin.get_by_label("Environment", exact=True).select_option("prod")
    admin.get_by_role("button", name="Preview").click()
    expect(admin.get_by_text("1 violation in live objects")).to_be_visible()
    assert problems_on(admin) == []
    screenshot(admin, "environment-change")
    admin.get_by_role("button", name="Change environment").click()
    expect(admin.get_by_role("link", name="Environment prod", exact=True)).to_be_visible()
    expect(admin.get_by_role("region", name="Allowed in this namespace")).to_contain_text("prod.example.com")
    team.save(owners=[user(team.owner.username)], environments=None)
