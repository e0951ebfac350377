"""A page that stays open keeps up with the cluster."""

from playwright.sync_api import expect

from tenants.cluster.resources import NAMESPACES, PODS
from tests.support.checks import problems_on
from tests.support.objects import pod


def test_a_namespaces_page_follows_its_cap_an_outage_and_its_deletion(platform, sandbox, log_in, screenshot):
    team, admin = platform.team(namespaces=1), log_in("admin")
    (namespace,) = team.namespaces
    team.owner.create(PODS, pod(namespace, requests={"cpu": "250m"}))
    admin.goto(f"/tenants/{team.name}/namespaces/{namespace}/")
    expect(admin.get_by_text("1 × Pod")).to_be_visible()  # noqa: RUF001

    team.save(namespaceOptions={"caps": {namespace: {"hard": {"pods": 3}}}})
    expect(admin.get_by_role("region", name="Cap")).to_contain_text("Pods3")
    expect(admin.get_by_role("region", name="Usage in this namespace")).to_contain_text("of 3")
    assert problems_on(admin) == []

    def qualifier():
        return admin.evaluate(
            "getComputedStyle(document.querySelector('.heading .state'), '::after').content"
        )

    with sandbox.frozen("redis"):
        expect(admin.get_by_text("Redis is not answering")).to_be_visible()
        assert qualifier() == '" when last seen"'
        screenshot(admin, "outage")
    expect(admin.locator(".banner")).to_have_count(0)
    assert qualifier() == "none"

    platform.admin.remove(NAMESPACES, team.namespace())
    expect(admin.get_by_text(f"Namespace {namespace} is no longer in {team.name}")).to_be_visible()
