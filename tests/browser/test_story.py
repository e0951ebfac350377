"""End to end, in Chromium and with kubectl: create a tenant and its namespaces, then hit its limits."""

import json
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tenants.cluster.resources import DEPLOYMENTS
from tests.support.objects import replicated, user
from tests.support.platform import Team
from tests.support.waiting import eventually, settles_at


def admin_creates_oil(page, screenshot):
    page.get_by_role("link", name="New tenant").click()
    page.get_by_label("Name", exact=True).fill("oil")
    page.get_by_label("Name of owner").fill("alice@example.com")
    page.get_by_role("button", name="Add owner").click()
    page.get_by_label("Kind of owner").last.select_option("Group")
    page.get_by_label("Name of owner").last.fill("oil-leads")
    for label, value in (
        ("Namespaces", "3"),
        ("Pods", "10"),
        ("CPU requests", "8"),
        ("Memory requests", "10 GB"),
    ):
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_role("button", name="Create tenant").click()
    expect(page.get_by_text("did you mean 10G or 10Gi?")).to_be_visible()
    screenshot(page, "tenant-form")
    page.get_by_label("Memory requests").clear()
    page.get_by_role("button", name="Create tenant").click()
    expect(page.locator(".heading .state")).to_have_text("Ready")


def ask_for_namespace(page, name):
    page.goto("/tenants/oil/")
    page.get_by_role("link", name="New namespace").click()
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("button", name="Create namespace").click()


def alice_creates_oil_dev(page, sandbox, screenshot):
    page.goto("/tenants/")
    expect(page.locator("tbody th a")).to_have_text(["oil"])
    screenshot(page, "tenant-list")
    row = page.get_by_role("row", name="oil-dev")
    # Only the watcher marks a namespace ready, so pausing it makes the page show both states.
    with sandbox.frozen("watcher"):
        ask_for_namespace(page, "oil-dev")
        expect(row).to_contain_text("Setting up")
        page.evaluate("window.neverReloaded = true")
    expect(row).to_contain_text("Ready")
    assert page.evaluate("window.neverReloaded")


def alice_meets_the_namespace_cap(page, kubectl, screenshot):
    assert kubectl("create", "namespace", "oil-prod").returncode == 0
    expect(page.get_by_role("row", name="oil-prod")).to_contain_text("Ready")

    with ThreadPoolExecutor(20) as pool:
        results = list(
            pool.map(lambda number: kubectl("create", "namespace", f"oil-race-{number}"), range(20))
        )
    (winner,) = [each.args[-1] for each in results if each.returncode == 0]

    ask_for_namespace(page, "oil-fourth")
    words = page.get_by_role("alert").inner_text()
    screenshot(page, "namespace-refused")
    assert words.startswith("tenant oil: exceeded quota: requested namespaces=1, used namespaces=3")
    assert (
        kubectl("create", "namespace", "oil-fourth").stderr.strip().endswith(f"denied the request: {words}")
    )

    page.goto("/tenants/oil/")
    expect(page.get_by_role("row", name=winner)).to_contain_text("Ready")
    deletion = kubectl("delete", "namespace", winner)
    assert (deletion.returncode, deletion.stderr) == (0, "")
    expect(page.get_by_role("row", name=winner)).to_have_count(0)
    assert kubectl("create", "namespace", "oil-test").returncode == 0
    expect(page.get_by_role("row", name="oil-test")).to_contain_text("Ready")


def only_ten_of_sixty_pods_are_admitted(admin, alice, oil, kubectl, screenshot):
    for namespace in oil.namespaces:
        body = {
            "apiVersion": DEPLOYMENTS.api_version,
            "kind": DEPLOYMENTS.kind,
            **replicated(namespace, "web", 20, {"cpu": "100m"}),
        }
        assert kubectl("apply", "-f", "-", stdin=json.dumps(body)).returncode == 0
    for namespace in oil.namespaces:
        eventually(
            lambda each=namespace: (
                "exceeded quota" in kubectl("get", "deployment", "web", "-n", each, "-o=json").stdout
            )
        )
    pods = alice.locator("[data-counter=pods] .reading")
    expect(pods).to_have_text("10 of 10")
    settles_at(lambda: len(oil.pods()), 10)
    screenshot(alice, "tenant")

    admin.goto("/tenants/oil/")
    admin.get_by_role("link", name="Edit").click()
    admin.get_by_label("Pods", exact=True).fill("11")
    admin.get_by_role("button", name="Save").click()
    expect(admin.locator(".heading .state")).to_have_text("Ready")
    expect(pods).to_have_text("11 of 11")
    settles_at(lambda: len(oil.pods()), 11)


def bob_has_no_access_to_oil(page, sandbox):
    page.goto("/tenants/")
    expect(page.locator("tbody th a")).to_have_text(["gas"])
    assert page.goto("/tenants/oil/").status == 404
    for attempt in (
        "get tnt oil",
        "get tnt",
        "get namespace oil-dev",
        "get pods -n oil-dev",
        "delete namespace oil-dev",
        "label namespace oil-dev a=b",
    ):
        assert "Forbidden" in sandbox.kubectl(*attempt.split(), who="bob").stderr, attempt
    assert sandbox.kubectl("get", "tnt", "gas", who="bob").returncode == 0


def test_a_new_tenant_from_creation_to_its_limits(platform, sandbox, log_in, screenshot):
    def kubectl(*arguments, **options):
        return sandbox.kubectl(*arguments, who="alice", **options)

    platform.team({"owners": [user("bob@example.com")]}, name="gas")
    oil = Team(platform, "oil")
    oil.namespaces = ["oil-dev", "oil-prod", "oil-test"]

    admin = log_in("admin")
    admin.goto("/tenants/")
    admin_creates_oil(admin, screenshot)
    alice = log_in("alice")
    alice_creates_oil_dev(alice, sandbox, screenshot)
    assert sandbox.kubectl("get", "pods", "-n", "oil-dev", who="carol").returncode == 0, (
        "an owner by her group"
    )
    alice_meets_the_namespace_cap(alice, kubectl, screenshot)
    only_ten_of_sixty_pods_are_admitted(admin, alice, oil, kubectl, screenshot)
    bob_has_no_access_to_oil(log_in("bob"), sandbox)

    alice.get_by_role("link", name="Delete oil-test").click()
    alice.get_by_label("Type oil-test to confirm").fill("oil-test")
    screenshot(alice, "namespace-delete")
    alice.get_by_role("button", name="Delete namespace").click()
    expect(alice.get_by_role("row", name="oil-dev")).to_be_visible()
    expect(alice.get_by_role("row", name="oil-test")).to_have_count(0)
