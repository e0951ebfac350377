"""Namespaces that sleep and wake, while real controllers replace their pods."""

import os
import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from enforcement.policy.sleep.pods import SAFE_TO_EVICT, is_gated, workload_of
from enforcement.policy.sleep.record import record_of
from portal.cli.sandbox.nodes.annotations import RUN_SECONDS
from tenants.cluster.resources import (
    CLAIMS,
    CLUSTER_ROLE_BINDINGS,
    CONFIG_MAPS,
    CRON_JOBS,
    DAEMON_SETS,
    DEPLOYMENTS,
    JOBS,
    NAMESPACES,
    PODS,
    STATEFUL_SETS,
    Resource,
)
from tenants.labels import ASLEEP, STAY, annotations_of, labels_of, name_of
from tenants.runtime.connections import connect
from tests.support.history import History
from tests.support.objects import claim, named, pod, quota, unique, user
from tests.support.platform import Person, race, refused
from tests.support.sandbox import ROOT
from tests.support.waiting import eventually, settles_at
from tests.support.workloads import (
    behaving,
    deployment,
    job,
    ready_pods,
    reread,
    wait_for_condition,
    wait_for_ready_pods,
)
from worker.install.break_glass import switch_binding

BUDGETS = Resource("policy/v1", "poddisruptionbudgets", "PodDisruptionBudget")


def hours(start, end):
    """A window that is so many hours from now."""
    now = datetime.now(UTC)
    return {"from": f"{now + timedelta(hours=start):%H:%M}", "to": f"{now + timedelta(hours=end):%H:%M}"}


def ask(team, verb, index=0):
    path = f"tenants/{team.name}/namespaces/{team.namespaces[index]}/{verb}"
    answer = team.platform.api("POST", path)
    assert team.platform.outcome(answer) == ""
    return answer.json() if answer.status_code == 200 else {}


def stay(team, value, index=0):
    team.owner.merge(NAMESPACES, team.namespaces[index], {"metadata": {"annotations": {STAY: value}}})


def namespace(team, index=0):
    return team.platform.admin.get(NAMESPACES, team.namespaces[index])


def states(team):
    """Each pod's workload, and whether it is gated or has a node."""
    return sorted(
        (
            workload_of(each),
            "gated" if is_gated(each) else "placed" if each["spec"].get("nodeName") else "other",
        )
        for each in team.pods()
    )


def stateful_set(name, replicas):
    obj = deployment(name, "db", replicas)
    obj["spec"] |= {"serviceName": "db", "volumeClaimTemplates": [claim("", "data")]}
    return obj


def wait_until_gating(team):
    eventually(lambda: is_gated(team.owner.dry_run(PODS, pod(team.namespaces[0]))))


def test_a_namespace_sleeps_and_wakes_with_its_workloads_unedited(new_team):
    team = new_team()
    (name,), owner = team.namespaces, team.owner
    daemons = deployment(name, "agent", 1, nodeSelector={"kubernetes.io/hostname": "node-1"})
    del daemons["spec"]["replicas"]
    scratch = deployment(name, "scratch", 1, volumes=[{"name": "tmp", "emptyDir": {}}])
    scratch["spec"]["template"]["metadata"]["annotations"] = {SAFE_TO_EVICT: "true"}
    workloads = [
        (DEPLOYMENTS, deployment(name, "web", 1)),
        (DEPLOYMENTS, scratch),
        (DEPLOYMENTS, deployment(name, "cache", 1, volumes=[{"name": "data", "emptyDir": {}}])),
        (DEPLOYMENTS, deployment(name, "pinned", 1, nodeName="node-2")),
        (DAEMON_SETS, daemons),
        (JOBS, behaving(job(name, "batch"), run_seconds="forever")),
    ]
    for kind, obj in workloads:
        owner.create(kind, obj)
    owner.create(BUDGETS, named(name, spec={"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}))
    owner.create(PODS, pod(name, "bare"))
    before = {workload_of(each): each["metadata"]["uid"] for each in wait_for_ready_pods(team, 7)}
    kept = ["Deployment/cache", "Deployment/pinned", "Job/batch", "Pod/bare"]

    preview = ask(team, "sleep/?dryRun=true")
    assert (preview["removed"], [each["workload"] for each in preview["kept"]]) == (3, kept)
    assert ASLEEP not in labels_of(namespace(team))

    ask(team, "sleep/")
    gone = [(each, "gated") for each in before if each not in kept]
    settles_at(lambda: states(team), sorted(gone + [(each, "placed") for each in kept]))
    assert {each["metadata"]["uid"] for each in ready_pods(team)} == {before[each] for each in kept}
    eventually(
        lambda: team.platform.api("GET", f"tenants/{team.name}/namespaces/").json()["results"][0]["asleep"]
    )

    late = owner.create(PODS, pod(name, "late", schedulingGates=[{"name": "example.com/queue"}]))
    assert "is asleep, so new pods wait" in owner.warnings[0]
    with refused(f"To wake it: kubectl annotate namespace {name} {STAY}=awake --overwrite"):
        owner.patch(PODS, late, {"spec": {"schedulingGates": None}})
    with refused(f"the label {ASLEEP} is forbidden"):
        owner.merge(NAMESPACES, name, {"metadata": {"labels": {ASLEEP: None}}})
    with refused("must be awake or asleep"):
        stay(team, "awake until 2099-01-01T00:00:00Z")

    stay(team, "awake")
    wait_for_ready_pods(team, 7)
    settles_at(lambda: reread(owner, PODS, late)["spec"]["schedulingGates"], [{"name": "example.com/queue"}])
    assert {reread(owner, kind, obj)["metadata"]["generation"] for kind, obj in workloads} == {1}
    settles_at(lambda: [each for each in team.pods() if ASLEEP in labels_of(each)], [])
    eventually(
        lambda: record_of(namespace(team)).text is None and STAY not in annotations_of(namespace(team))
    )


def test_a_greedy_sibling_cannot_take_a_sleeping_namespaces_room(new_team):
    team = new_team(quota({"pods": 4}), namespaces=2)
    (name, sibling), history = team.namespaces, History(team)
    team.owner.create(STATEFUL_SETS, stateful_set(name, 3))
    team.owner.create(DEPLOYMENTS, behaving(deployment(name, "web", 1), stop_seconds=1))
    wait_for_ready_pods(team, 4)
    claims = [each["metadata"]["uid"] for each in team.owner.items(CLAIMS, name)]

    def despite_the_sibling(check):
        def attempt_and_check():
            (error,) = race([lambda: team.owner.create(PODS, pod(sibling))])
            return error is None or check()

        eventually(attempt_and_check)
        assert team.owner.items(PODS, sibling) == []

    ask(team, "sleep/")
    despite_the_sibling(lambda: states(team) == [("Deployment/web", "gated"), ("StatefulSet/db", "gated")])
    with refused("requested pods=1, used pods=4, limited pods=4"):
        team.owner.create(PODS, pod(sibling))

    ask(team, "wake/")
    despite_the_sibling(lambda: len(ready_pods(team)) == 4)
    assert [each["metadata"]["uid"] for each in team.owner.items(CLAIMS, name)] == claims
    history.assert_held({"pods": "4"}, peak={"pods": "4"})

    team.owner.patch(STATEFUL_SETS, named(name, "db"), {"spec": {"replicas": 2}})
    eventually(lambda: team.owner.create(PODS, pod(sibling)))


def test_the_window_decides_and_no_pod_stays_gated_without_one(new_team):
    closed = {"awake": hours(2, 3)}
    team = new_team(
        {"environments": {"a": closed, "b": closed, "day": {"awake": hours(-1, 1)}}}, namespaces=0
    )
    team.add_namespaces(3, "a")
    team.add_namespaces(1, "b")
    for each in team.namespaces:
        team.owner.create(DEPLOYMENTS, deployment(each, "web", 1))
    settles_at(lambda: states(team), [("Deployment/web", "gated")] * 4)

    stay(team, "awake")
    until = f"awake until ....-..-..T{closed['awake']['to']}:00Z"
    eventually(lambda: re.fullmatch(until, annotations_of(namespace(team))[STAY]))
    wait_for_ready_pods(team, 1)

    path = f"tenants/{team.name}/namespaces/{team.namespaces[1]}/environment/"
    assert team.platform.outcome(team.platform.api("PUT", path, json={"environment": "day"})) == ""
    ask(team, "release/", 2)
    team.save(wait=False, environments=team.spec["environments"] | {"b": {}})
    wait_for_ready_pods(team, 4)

    # The clock alone ends an override. An operator may write one with an end.
    soon = f"awake until {datetime.now(UTC) + timedelta(seconds=2):%Y-%m-%dT%H:%M:%SZ}"
    team.platform.admin.merge(NAMESPACES, team.namespaces[0], {"metadata": {"annotations": {STAY: soon}}})
    settles_at(
        lambda: [each["metadata"]["namespace"] for each in team.pods() if is_gated(each)], team.namespaces[:1]
    )


def test_a_cron_job_skips_its_runs_and_a_running_job_finishes(new_team):
    team = new_team()
    (name,), owner, admin = team.namespaces, team.owner, team.platform.admin
    running = owner.create(JOBS, behaving(job(name, "running", completions=2), run_seconds="forever"))
    wait_for_ready_pods(team, 1)
    started = datetime.fromisoformat(reread(owner, JOBS, running)["status"]["startTime"])
    eventually(lambda: datetime.now(UTC) > started + timedelta(seconds=1))
    ask(team, "sleep/")
    wait_until_gating(team)

    template = {"spec": job(name, "tick")["spec"]}
    cron = owner.create(
        CRON_JOBS, named(name, "tick", spec={"schedule": "* * * * *", "jobTemplate": template})
    )
    earlier = f"{datetime.now(UTC) - timedelta(minutes=5):%Y-%m-%dT%H:%M:00Z}"
    admin.patch(CRON_JOBS, cron, {"status": {"lastScheduleTime": earlier}}, "status")
    admin.patch(CRON_JOBS, cron, {"metadata": {"annotations": {"look": "again"}}})
    eventually(lambda: reread(owner, CRON_JOBS, cron)["status"]["lastScheduleTime"] > earlier)
    by_hand = owner.create(JOBS, behaving(job(name, "by-hand"), run_seconds=0))
    settles_at(lambda: sorted(map(name_of, owner.items(JOBS, name))), ["by-hand", "running"])
    settles_at(lambda: states(team), [("Job/by-hand", "gated"), ("Job/running", "placed")])

    owner.patch(PODS, ready_pods(team)[0], {"metadata": {"annotations": {RUN_SECONDS: "0"}}})
    settles_at(lambda: states(team), [("Job/by-hand", "gated"), *[("Job/running", "placed")] * 2])
    owner.remove(CRON_JOBS, cron)
    ask(team, "wake/")
    wait_for_condition(owner, JOBS, by_hand, "Complete")


def test_the_manuals_command_wakes_everything_while_allotment_is_down(sandbox, new_team):
    more_webhooks = {"podOptions": {"additionalMetadata": {"labels": {"team": "oil"}}}}
    team = new_team({"environments": {"a": {"awake": hours(2, 3)}}} | more_webhooks, namespaces=0)
    (name,) = team.add_namespaces(1, "a")
    wait_until_gating(team)
    team.owner.create(DEPLOYMENTS, deployment(name, "web", 2))
    settles_at(lambda: states(team), [("Deployment/web", "gated")] * 2)
    (command,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/sleep.md").read_text(), re.S)
    path = {"PATH": f"{sandbox['bin']}:{os.environ['PATH']}", "HOME": str(sandbox.folder)}

    with sandbox.frozen("webhook", "worker", "watcher"):
        subprocess.run(command, shell=True, env=path | {"KUBECONFIG": sandbox["kubeconfig"]}, check=True)
        awake = wait_for_ready_pods(team, 2)

    eventually(lambda: annotations_of(namespace(team))[STAY].startswith("awake until"))
    settles_at(lambda: [each for each in team.pods() if ASLEEP in labels_of(each)], [])
    assert list(map(name_of, ready_pods(team))) == list(map(name_of, awake))


@pytest.mark.slow
def test_the_held_room_is_rebuilt_after_redis_is_lost_and_freed_with_its_workload(sandbox, new_team):
    team = new_team(quota({"pods": 3}), namespaces=2)
    name, sibling = team.namespaces
    team.owner.create(STATEFUL_SETS, stateful_set(name, 3))
    wait_for_ready_pods(team, 3)
    ask(team, "sleep/")
    settles_at(lambda: states(team), [("StatefulSet/db", "gated")])

    def attempt():
        return str(race([lambda: team.owner.create(PODS, pod(sibling))])[0])

    with connect(sandbox["redis"]) as redis:
        redis.flushall()
    verdict = eventually(lambda: "A retry may work" not in (error := attempt()) and error, 90)
    assert "used pods=3, limited pods=3" in verdict

    team.owner.remove(STATEFUL_SETS, named(name, "db"))
    team.wait_for_usage({"pods": "0"})


@pytest.mark.slow
def test_what_could_not_come_back_keeps_running(new_team):
    team = new_team(quota({"pods": 9}), namespaces=2)
    name, crowded = team.namespaces
    old = deployment(name, "old", 1)
    old["spec"]["template"]["spec"]["containers"][0]["image"] = "old.example.com/app:1"
    for each in (old, deployment(name, "web", 1), deployment(crowded, "many", 2)):
        team.owner.create(DEPLOYMENTS, each)
    wait_for_ready_pods(team, 4)
    team.save(
        containerRegistries={"allowed": ["registry.example.com"]},
        namespaceOptions={"caps": {crowded: {"hard": {"pods": "1"}}}},
    )

    for index, reason in enumerate(("old.example.com", "the usage of pods is over its limit")):
        ask(team, "sleep/", index)
        (kept,) = ask(team, "sleep/?dryRun=true", index)["kept"]
        assert reason in kept["reason"]
    eventually(lambda: all(record_of(namespace(team, index)).settled for index in (0, 1)))
    staying = [*[("Deployment/many", "placed")] * 2, ("Deployment/old", "placed")]
    assert states(team) == [*staying, ("Deployment/web", "gated")]

    versions = [namespace(team, index)["metadata"]["resourceVersion"] for index in (0, 1)]
    team.platform.sandbox.shell(f"from worker.provision.sleep.task import sync_sleep; sync_sleep('{name}')")
    assert [namespace(team, index)["metadata"]["resourceVersion"] for index in (0, 1)] == versions

    team.save(cordoned=True)
    with refused("it is cordoned"):
        stay(team, "awake")
    ask(team, "wake/")
    wait_for_ready_pods(team, 4)


@pytest.mark.slow
def test_a_restart_and_a_stripped_label_strand_nothing_and_the_worker_is_confined(sandbox, new_team):
    creator = unique("ci")
    team = new_team({"environments": {"a": {"creators": [user(creator)]}}}, namespaces=0)
    (name,) = team.add_namespaces(1, "a")
    ci, worker = team.platform.person(creator), Person(str(sandbox.folder / "kubeconfigs/worker"))
    ci.create(DEPLOYMENTS, deployment(name, "web", 1))
    batch = ci.create(JOBS, job(name, "batch", suspend=True))
    (running,) = wait_for_ready_pods(team, 1)
    with refused("may delete only pods that have a controller, in a sleeping namespace"):
        worker.remove(PODS, running)

    with sandbox.frozen("watcher"):
        ci.merge(NAMESPACES, name, {"metadata": {"annotations": {STAY: "asleep"}}})
    sandbox.kill("watcher")
    settles_at(lambda: states(team), [("Deployment/web", "gated")], 90)
    bare = ci.create(PODS, pod(name, schedulingGates=[{"name": "example.com/queue"}]))
    with refused("may delete only pods that have a controller"):
        worker.remove(PODS, bare)
    with refused("may change only this object's metadata"):
        worker.patch(PODS, bare, {"spec": {"schedulingGates": None}})
    with refused("may delete only the Jobs that a CronJob made"):
        worker.remove(JOBS, batch)

    for each in team.pods():
        ci.patch(PODS, each, {"metadata": {"labels": {ASLEEP: None}}})
    ci.merge(NAMESPACES, name, {"metadata": {"annotations": {STAY: "awake"}}})
    wait_for_ready_pods(team, 1)


@pytest.mark.slow
def test_an_admin_sets_hours_and_an_owner_wakes_and_sleeps_in_the_portal(new_team, log_in):
    team = new_team({"environments": {"a": {}}, "owners": [user("alice@example.com")]}, namespaces=0)
    (name,), admin = team.add_namespaces(1, "a"), team.platform.admin
    admin.create(DEPLOYMENTS, deployment(name, "web", 2))
    admin.create(DEPLOYMENTS, deployment(name, "cache", 1, volumes=[{"name": "data", "emptyDir": {}}]))
    wait_for_ready_pods(team, 3)

    def shows(page, text, screenshot):
        expect(page.get_by_text(text).first).to_be_visible()
        page.screenshot(path=ROOT / f"test-results/sleep-{screenshot}.png", full_page=True)

    page = log_in("admin")
    page.goto(f"/tenants/{team.name}/environments/")
    page.get_by_role("link", name="Edit a").click()
    page.get_by_role("heading", name="Sleep").click()
    for field, value in hours(2, 3).items():
        page.get_by_label(f"Awake {field}").fill(value)
    page.get_by_label("Time zone").fill("Berlin")
    page.get_by_role("button", name="Save").click()
    shows(page, "the name of a time zone", "form")
    page.get_by_label("Time zone").fill("UTC")
    page.get_by_role("button", name="Save").click()
    shows(page, "Sleep stops 2 pods.", "preview")
    page.get_by_role("button", name="Save").click()

    page = log_in("alice")
    page.goto(f"/tenants/{team.name}/")
    shows(page, "Asleep", "list")
    wait_for_ready_pods(team, 1)
    page.get_by_role("link", name=name, exact=True).click()
    shows(page, "the data in its volume data would be lost", "asleep")
    page.get_by_role("button", name="Wake").click()
    shows(page, "Awake until", "awake")
    wait_for_ready_pods(team, 3)
    page.get_by_role("link", name="Put to sleep").click()
    shows(page, "Sleep stops 2 pods.", "confirm")
    page.get_by_role("button", name="Put to sleep").click()
    wait_for_ready_pods(team, 1)
    page.goto(f"/tenants/{team.name}/activity/")
    shows(page, "woke namespace", "audit")


@pytest.mark.slow
def test_break_glass_postpones_sleep_and_a_move_ends_it(sandbox, new_team):
    team, other = new_team(quota({"pods": 2})), new_team(quota({"pods": 2}), namespaces=0)
    (name,), admin = team.namespaces, team.platform.admin
    # Stands for a custom controller that has yet to replace its pod.
    widget = team.owner.create(CONFIG_MAPS, named(name, "widget"))["metadata"]
    owned = pod(name)
    owned["metadata"]["ownerReferences"] = [
        {"apiVersion": "v1", "kind": "ConfigMap", "name": "widget", "uid": widget["uid"], "controller": True}
    ]
    team.owner.create(PODS, owned)
    team.owner.create(DEPLOYMENTS, deployment(name, "web", 1))
    wait_for_ready_pods(team, 2)

    switch = admin.create(CLUSTER_ROLE_BINDINGS, switch_binding())
    try:
        ask(team, "sleep/")
        assert ASLEEP not in labels_of(namespace(team))
    finally:
        admin.remove(CLUSTER_ROLE_BINDINGS, switch)
    eventually(lambda: states(team) == [("Deployment/web", "gated")])
    team.wait_for_usage({"pods": "2"})

    path = f"tenants/{team.name}/namespaces/{name}/move/"
    assert team.platform.outcome(team.platform.api("POST", path, json={"destination": other.name})) == ""
    wait_for_ready_pods(team, 1)
    team.wait_for_usage({"pods": "0"})
    other.wait_for_usage({"pods": "2"})
