"""Metering of real pods, claims and Services. Each price is 3600 an hour, so a cost reads as seconds."""

import time
from datetime import datetime
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from tenants.cluster.resources import CLAIMS, DEPLOYMENTS, PODS, SERVICES
from tests.support.checks import problems_on
from tests.support.objects import claim, pod, quota, service, user
from tests.support.waiting import eventually, settles_at
from tests.support.workloads import behaving, deployment, wait_for_ready_pods

PRICED = ("requests.cpu", "requests.memory", "requests.storage", "services.loadbalancers")
STANDARD = "standard.storageclass.storage.k8s.io/requests.storage"


def costs_of(team):
    return team.platform.api("GET", f"tenants/{team.name}/costs/").json()


def seconds(costs):
    return {each["name"]: float(each["cost"]) for each in costs["resources"]}


def costs_after(team, moment):
    """Waits for a report that reaches past the moment."""

    def reported():
        costs = costs_of(team)
        is_observed = all(gap["end"] != costs["until"] for gap in costs["unobserved"])
        return is_observed and datetime.fromisoformat(costs["until"]).timestamp() > moment and costs

    return eventually(reported, 90, interval=0.5)


@pytest.fixture
def priced(platform, new_team, log_in):
    """A team without limits, once an admin has set prices in the form and the watcher has reported."""
    page = log_in("admin")
    page.goto("/prices/edit/")
    page.get_by_label("Currency").fill("eur")
    for index, resource in enumerate(PRICED):
        if index >= 2:
            page.get_by_role("button", name="Add price").click()
        page.locator("[name=hourly-key]:visible").nth(index).fill(resource)
        page.locator("[name=hourly-value]:visible").nth(index).fill("3600")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_label("Preview")).to_contain_text("+  services.loadbalancers: '3600'")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("3600 EUR per core-hour")).to_be_visible()
    started, team = time.time(), new_team()
    costs_after(team, started)
    yield team
    assert platform.api("DELETE", "prices/").status_code == 204


def test_what_is_requested_is_charged_while_it_is_held(priced, log_in):
    team, (name,), started = priced, priced.namespaces, time.time()
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    short = pod(name, "short", {"cpu": "2"}, restartPolicy="Never", volumes=[volume])
    team.owner.create(CLAIMS, claim(name, "data"))
    team.owner.create(PODS, behaving(short, run_seconds=3))
    team.owner.create(PODS, pod(name, "pending", {"memory": "1Gi"}, nodeSelector={"no": "node"}))
    team.owner.create(SERVICES, service(name, kind="LoadBalancer"))
    eventually(lambda: team.owner.get(PODS, "short", name)["status"]["phase"] == "Succeeded")
    ended = time.time()
    found = seconds(costs_after(team, ended + 1))
    assert found.keys() == {"requests.cpu", "services.loadbalancers", STANDARD}
    assert 2 * 2 <= found["requests.cpu"] <= 2 * (ended + 1 - started)

    page = log_in("admin")
    page.goto(f"/tenants/{team.name}/")
    page.locator("#tab-costs").click()
    expect(page.get_by_label("By namespace")).to_contain_text(name)
    expect(page.get_by_label("By resource")).to_contain_text("Storage, class standard")
    assert problems_on(page) == []
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert f"requests.cpu in namespace {name}" in download.value.path().read_text()


@pytest.mark.slow
def test_faults_lose_only_time_that_is_shown_as_unobserved(priced, sandbox):
    team = priced
    team.owner.create(PODS, pod(team.namespaces[0], requests={"cpu": "1"}))
    wait_for_ready_pods(team, 1)
    before = costs_after(team, time.time())
    sandbox.kill("watcher")
    costs_after(team, time.time())
    sandbox.kill("worker")
    sandbox.kill("redis")
    after = costs_after(team, time.time())
    start, end = (datetime.fromisoformat(each["until"]) for each in (before, after))
    missed = after["unobservedSeconds"] - before["unobservedSeconds"]
    charged = seconds(after)["requests.cpu"] - seconds(before)["requests.cpu"]
    assert missed > 0
    assert charged + missed == pytest.approx((end - start).total_seconds(), abs=1.1)


@pytest.mark.slow
def test_sleep_saves_and_the_owners_hear_of_budgets_and_limits(priced, sandbox, platform, log_in):
    team, (name,) = priced, priced.namespaces
    log_in("bob")
    team.save(owners=[*team.spec["owners"], user("bob@example.com")])
    team.save(monthlyBudget=0.5, **quota({"pods": 2}))
    team.owner.create(DEPLOYMENTS, deployment(name, "web", 5, cpu="1"))
    wait_for_ready_pods(team, 2)

    subjects = ("has reached 100% of its budget", "is nearly full", "has refused a controller")
    mailbox = log_in("admin").request

    def mailed():
        text = mailbox.get(sandbox["mailbox"]).text()
        return [text.count(f"enant {team.name} {each}") for each in subjects]

    settles_at(mailed, [1, 1, 1], 60)
    assert platform.outcome(platform.api("POST", f"tenants/{team.name}/namespaces/{name}/sleep/")) == ""
    settles_at(lambda: [each for each in team.pods() if "nodeName" in each["spec"]], [])
    eventually(lambda: float(costs_of(team)["savedBySleep"]))
    before = costs_after(team, time.time() + 1)
    after = costs_after(team, time.time())
    assert after["cost"] == before["cost"]
    assert float(after["savedBySleep"]) > float(before["savedBySleep"])


@pytest.mark.slow
def test_a_running_pod_is_charged_to_the_parent_of_the_time(priced, new_team, log_in, sandbox):
    child, first, second = priced, new_team(namespaces=0), new_team(namespaces=0)
    log_in("bob")
    first.save(owners=[user("bob@example.com")], **quota({"pods": 1}))
    child.save(parent=first.name)
    child.owner.create(DEPLOYMENTS, deployment(child.namespaces[0], "web", 2, cpu="1"))
    wait_for_ready_pods(child, 1)
    mailbox = log_in("admin").request
    subjects = [f"tenant {first.name} {each}" for each in ("is nearly full", "has refused a controller in")]
    settles_at(lambda: [mailbox.get(sandbox["mailbox"]).text().count(each) for each in subjects], [1, 1], 60)
    child.save(parent=second.name)
    left = costs_after(first, time.time())
    joined = costs_after(second, time.time())
    assert [each["name"] for costs in (left, joined) for each in costs["children"]] == [child.name] * 2
    assert costs_of(first)["cost"] == left["cost"]

    def difference():
        whole, *shares = (Decimal(costs_of(each)["cost"]) for each in (child, first, second))
        return abs(whole - sum(shares))

    eventually(lambda: difference() <= Decimal("0.01"))
