"""The everyday tasks of owners and admins. test_story.py covers setting up a first tenant."""

import csv
import re

import yaml
from playwright.sync_api import expect

from tenants.cluster.resources import NAMESPACES, PODS, RESOURCE_QUOTAS, ROLE_BINDINGS
from tenants.labels import tenant_of
from tests.support.checks import problems_on
from tests.support.objects import named, pod, quota, unique, user
from tests.support.waiting import eventually, settles_at


def click(page, *names):
    for name in names:
        page.get_by_role("link", name=name, exact=True).or_(
            page.get_by_role("button", name=name, exact=True)
        ).last.click()


def confirm(page, name, verb):
    page.get_by_label(f"Type {name} to confirm").fill(name)
    click(page, verb)


def tab_to(page, locator):
    for _ in range(60):
        page.keyboard.press("Tab")
        if locator.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"the keyboard does not reach {locator}")


def test_an_owner_runs_her_tenant_and_an_admin_amends_her_request(platform, log_in):
    team = platform.team({"owners": [user("carol@example.com")], **quota({"pods": 2, "memory": "1Gi"})}, 1)
    (namespace,) = team.namespaces
    platform.admin.create(PODS, pod(namespace, "web", {"memory": "1Gi"}))
    team.wait_for_usage({"pods": "1"})
    carol = log_in("carol")
    expect(carol.get_by_text("At a limit: Memory requests 1Gi of 1Gi")).to_be_visible()
    assert problems_on(carol) == []

    click(carol, "Set up kubectl")
    with carol.expect_download() as download:
        click(carol, "Download kubeconfig")
    assert f"sandbox/{namespace}" in str(yaml.safe_load(download.value.path().read_text())["contexts"])

    carol.goto(f"/tenants/{team.name}/")
    click(carol, "Members, caps and copies")
    carol.get_by_label("Name of member").fill("newcomer@example.com")
    click(carol, "Save")
    eventually(lambda: platform.may("newcomer@example.com", "list", PODS, namespace))

    click(carol, namespace, "Set a cap")
    carol.get_by_label("Pods").fill("1")
    click(carol, "Save")
    expect(carol.get_by_text("1 \N{MULTIPLICATION SIGN} Pod")).to_be_visible()
    eventually(lambda: platform.admin.get(RESOURCE_QUOTAS, "allotment.cap", namespace))
    click(carol, "Delete")
    expect(carol.get_by_text("web", exact=True)).to_be_visible()

    # By keyboard alone.
    carol.goto(f"/tenants/{team.name}/new-request/")
    for label, text in (("Memory requests", "8"), ("Reason", "A bigger cache")):
        tab_to(carol, carol.get_by_label(label, exact=True))
        carol.keyboard.type(text)
    tab_to(carol, carol.get_by_role("button", name="Send request"))
    carol.keyboard.press("Enter")
    expect(carol.get_by_text("Your request is with the admins")).to_be_visible()

    admin = log_in("admin")
    admin.get_by_role("region", name="Open requests").get_by_role("link", name=team.name).click()
    expect(admin.get_by_role("row", name="Memory requests")).to_contain_text("1Gi of 1Gi")
    admin.get_by_label("Memory requests", exact=True).fill("4")
    click(admin, "Approve")
    native = ("allotment.quota-0", namespace)
    settles_at(lambda: platform.admin.get(RESOURCE_QUOTAS, *native)["spec"]["hard"]["memory"], "4Gi")


def test_an_admin_edits_a_plan_and_reverts_a_colleagues_edit(platform, log_in):
    admin, name = log_in("admin"), unique("p")
    click(admin, "Plans", "New plan")
    admin.get_by_label("Name", exact=True).fill(name)
    admin.get_by_label("Pods", exact=True).fill("5")
    click(admin, "Create plan", "New tenant on this plan")
    admin.get_by_label("Name", exact=True).fill(name)
    click(admin, "Create tenant")
    pods = admin.locator("[data-counter=pods] .reading")
    expect(pods).to_have_text("0 of 5")

    admin.goto(f"/plans/{name}/edit/")
    admin.get_by_label("Pods", exact=True).fill("7")
    click(admin, "Preview")
    expect(admin.locator(".diff .added")).to_contain_text(["pods: '7'"] * 2)  # the plan's, and its tenant's
    assert problems_on(admin) == []
    click(admin, "Save", name)
    expect(pods).to_have_text("0 of 7")

    click(admin, "Edit")
    admin.get_by_label("Pods", exact=True).fill("8")
    platform.team({"plan": name, **quota({"pods": 99})}, name=name)
    click(admin, "Save")
    expect(admin.get_by_role("alert")).to_contain_text("service:sandbox changed the same thing")
    assert problems_on(admin) == []

    auditor = log_in("erin")
    auditor.goto(f"/audit/?tenant={name}&q=99")
    expect(auditor.locator(".activity li").first).to_contain_text("service:sandbox changed tenant")
    expect(auditor.get_by_role("link", name=re.compile("Go back|New"))).to_have_count(0)

    admin.goto(f"/audit/?tenant={name}")
    click(admin, "Go back to this revision", "Revert")
    expect(pods).to_have_text("0 of 7")


def test_an_admin_adopts_moves_and_offboards(platform, log_in):
    old, new, prefix = platform.team(quota({"pods": 1})), platform.team(), unique("legacy-")
    first, second = names = [f"{prefix}-a", f"{prefix}-b"]
    for name in names:
        platform.admin.create_namespace(name)
        eventually(lambda name=name: platform.admin.create(PODS, pod(name)))

    admin = log_in("admin")
    admin.goto(f"/tenants/{old.name}/manage/")
    click(admin, "Adopt namespaces")
    admin.get_by_role("searchbox").fill(prefix)
    admin.keyboard.press("Enter")
    expect(admin.get_by_role("checkbox")).to_have_count(2)
    click(admin, "Select all", "Preview")
    expect(admin.locator("[data-counter=pods]")).to_contain_text(re.compile("2 of 1.*Above the limit", re.S))
    expect(admin.get_by_text("Pods of other tenants will no longer reach them")).to_be_visible()
    assert problems_on(admin) == []
    click(admin, "Adopt 2 namespaces")
    expect(admin.locator("[data-counter=pods] .reading")).to_have_text("2 of 1")

    click(admin, first, "Move")
    expect(admin.get_by_text("This can cut traffic.")).to_be_visible()
    admin.get_by_label("To tenant").select_option(new.name)
    confirm(admin, first, "Move namespace")
    expect(admin.get_by_role("row", name=first)).to_contain_text("Ready")

    admin.goto(f"/tenants/{old.name}/offboard/")
    admin.get_by_label("Its namespaces").select_option("delete")
    confirm(admin, old.name, "Offboard tenant")
    expect(admin.get_by_text("This tenant is being offboarded")).to_be_visible()
    assert problems_on(admin) == []
    click(admin, "Cancel offboarding", "Manage", "Offboard")
    admin.get_by_label("Its namespaces").select_option("release")
    confirm(admin, old.name, "Offboard tenant")
    settles_at(lambda: platform.api("GET", f"tenants/{old.name}/").status_code, 404)
    assert [tenant_of(platform.admin.get(NAMESPACES, name)) for name in (first, second)] == [new.name, None]


def test_an_admin_makes_a_team_and_removes_a_member_everywhere(platform, log_in):
    admin, crew = log_in("admin"), unique("crew")
    leaver = f"{crew}@example.com"
    click(admin, "People", "Teams", "New team")
    admin.get_by_label("Name").fill(crew)
    admin.get_by_label("Members").fill(leaver)
    click(admin, "Create team")
    expect(admin.get_by_text(f"Saved team {crew}")).to_be_visible()
    team = platform.team({"members": [{"kind": "Team", "name": crew, "role": "edit"}]}, 1)
    (namespace,) = team.namespaces
    view = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}
    team.owner.create(ROLE_BINDINGS, named(namespace, "favour", roleRef=view, subjects=[user(leaver)]))
    assert platform.may(leaver, "create", PODS, namespace)

    click(admin, leaver)
    expect(admin.get_by_text(f"Through team {crew}")).to_be_visible()
    click(admin, "Remove everywhere")
    admin.get_by_label("Keep them in those RoleBindings").check()
    confirm(admin, leaver, "Remove everywhere")
    eventually(lambda: not platform.may(leaver, "create", PODS, namespace))
    expect(admin.get_by_text("favour")).to_be_visible()
    assert (problems_on(admin), platform.may(leaver, "list", PODS, namespace)) == ([], True)
    click(admin, "Take them out of these")
    expect(admin.get_by_text("None, in any tenant's namespaces")).to_be_visible()
    eventually(lambda: not platform.may(leaver, "list", PODS, namespace))


def test_usage_is_sampled_charted_and_exported(platform, sandbox, log_in):
    team = platform.team(quota({"pods": 5}), 1)
    team.owner.create(PODS, pod(team.namespaces[0]))
    team.wait_for_usage({"pods": "1"})
    sandbox.shell("from tenants.runtime.queue import Task, enqueue; enqueue(Task.SAMPLE)")  # or in up to 30 s
    settles_at(
        lambda: platform.api("GET", f"tenants/{team.name}/usage/").json()["series"]["pods"][-1]["peak"], "1"
    )
    auditor = log_in("erin")
    auditor.goto(f"/tenants/{team.name}/usage/")
    expect(auditor.get_by_role("img", name="Pods over the last week, at most 1 of 5")).to_be_visible()
    assert problems_on(auditor) == []
    with auditor.expect_download() as download:
        click(auditor, "Export CSV")
    last = list(csv.DictReader(download.value.path().read_text().splitlines()))[-1]
    assert (last["resource"], last["peak"], last["limit"]) == ("pods", "1", "5")


def test_logging_out_of_the_sandbox_leads_back_to_the_login_page(log_in):
    page = log_in("alice")
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_role("link", name="Log in with single sign-on")).to_be_visible()
