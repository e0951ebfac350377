from playwright.sync_api import expect

from tenants.cluster.resources import DEPLOYMENTS, PODS
from tests.support.checks import problems_on
from tests.support.objects import pod, quota, replicated, user
from tests.support.platform import eventually_refused, refused
from tests.support.waiting import eventually

NOT_ALLOWED = "on registry.example.com is not allowed"


def test_an_admin_previews_a_rule_and_its_owner_learns_why_she_is_refused(platform, log_in, screenshot):
    team = platform.team({"owners": [user("carol@example.com")], **quota({"pods": 10})}, 1)
    (namespace,) = team.namespaces
    platform.admin.create(DEPLOYMENTS, replicated(namespace, "web", 2))
    eventually(lambda: len(team.pods()) == 2)

    admin = log_in("admin")
    admin.goto(f"/tenants/{team.name}/edit/")
    admin.get_by_text("Where they come from").click()
    admin.get_by_role("group", name="Registries").get_by_label("Allowed").fill("ghcr.io")
    admin.get_by_label("Pods", exact=True).fill("1")
    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_text("1 violation in live objects")).to_be_visible()
    expect(admin.get_by_text("The limit on pods is 1, below the 2 in use")).to_be_visible()
    assert problems_on(admin) == []
    screenshot(admin, "preview")
    assert platform.admin.dry_run(PODS, pod(namespace))

    admin.get_by_role("button", name="Save").click()
    expect(admin.get_by_text(f"Saved tenant {team.name}")).to_be_visible()
    eventually_refused(NOT_ALLOWED, lambda: platform.admin.dry_run(PODS, pod(namespace)))
    with refused(NOT_ALLOWED):
        platform.person("carol@example.com").create(PODS, pod(namespace, "debug"))

    carol = log_in("carol")
    carol.goto(f"/tenants/{team.name}/")
    expect(carol.get_by_role("region", name="Recent refusals")).to_contain_text("debug")
    carol.get_by_role("link", name="Refusals").click()
    expect(carol.get_by_text("by carol@example.com")).to_be_visible()
    screenshot(carol, "refusals")
    carol.get_by_role("link", name="Compliance").click()
    expect(carol.get_by_text(f"Deployment web in {namespace}")).to_be_visible()
    assert problems_on(carol) == []
    screenshot(carol, "compliance")
    team.save(owners=[user(team.owner.username)])
