from playwright.sync_api import expect

from tenants.cluster.resources import SECRETS, SERVICE_ACCOUNTS
from tests.support.checks import problems_on
from tests.support.objects import named, user
from tests.support.waiting import eventually


def test_an_owner_adds_a_pull_secret_and_sees_what_became_of_it(platform, log_in, screenshot):
    deployer = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "deployer"}}
    team = platform.team({"owners": [user("carol@example.com")], "objects": [deployer]}, namespaces=2)
    (home, away), carol = team.namespaces, log_in("carol")
    carol.goto(f"/tenants/{team.name}/")
    carol.get_by_role("link", name="Members, caps and copies").click()
    copies = carol.get_by_role("group", name="Copies", exact=True).last
    copies.get_by_label("Kind").select_option("Pull secret")
    copies.get_by_placeholder("Name", exact=True).fill("pull")
    copies.get_by_label("From namespace").fill("platform-shared")
    carol.get_by_role("button", name="Save").click()
    expect(copies).to_contain_text("only copies from the tenant's own namespaces")
    screenshot(carol, "copies-form")
    copies.get_by_label("From namespace").fill(home)
    carol.get_by_role("button", name="Save").click()
    expect(carol.get_by_role("link", name="Members, caps and copies")).to_be_visible()

    carol.goto(f"/tenants/{team.name}/namespaces/{away}/")
    rows = carol.get_by_role("region", name="Copies and objects").get_by_role("listitem")
    expect(rows.filter(has_text="pull")).to_contain_text(f"Its source is missing from {home}")
    expect(rows.filter(has_text="deployer")).to_contain_text("Ready")
    expect(carol.get_by_text("are missing or out of date")).to_be_visible()
    assert problems_on(carol) == []
    screenshot(carol, "copies")
    platform.admin.create(SECRETS, named(home, "pull"))
    expect(rows.filter(has_text="pull")).to_contain_text("Ready")
    expect(carol.get_by_text("are missing or out of date")).to_be_hidden()
    assert eventually(lambda: platform.admin.get(SECRETS, "pull", away))
    assert platform.admin.get(SERVICE_ACCOUNTS, "default", away)["imagePullSecrets"] == [{"name": "pull"}]
    team.save(owners=[user(team.owner.username)])
