"""A tenant's quota while its controllers replace, finish and resize its pods."""

import subprocess
from pathlib import Path

import pytest
import yaml

from portal.cli.sandbox.nodes.annotations import RUN_SECONDS
from portal.cli.sandbox.nodes.inventory import ZONE
from tenants.cluster.resources import CLAIMS, DEPLOYMENTS, JOBS, NODES, PODS, VOLUMES
from tenants.labels import tenant_of
from tests.support.history import History
from tests.support.objects import claim, pod, quota
from tests.support.platform import refused
from tests.support.waiting import eventually, settles_at
from tests.support.workloads import (
    behaving,
    conditions,
    deployment,
    job,
    needs_resize,
    ready_pods,
    reread,
    resize,
    wait_for_ready_pods,
    wait_for_refusal,
)


def names(pods):
    return {each["metadata"]["name"] for each in pods}


def run(sandbox, team, *arguments):
    done = sandbox.kubectl(*arguments, "-n", team.namespaces[0], "--as", team.owner.username)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("elsewhere", [1, 0], ids=["shared", "in one namespace"])
def test_a_rolling_update_at_the_limit_cannot_surge_but_can_replace(sandbox, new_team, elsewhere):
    team = new_team(quota({"pods": 4, "requests.cpu": 1}), namespaces=2)
    history = History(team)
    web = deployment(team.namespaces[0], "web", 4 - elsewhere)
    web["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    team.owner.create(DEPLOYMENTS, web)
    team.owner.create(DEPLOYMENTS, deployment(team.namespaces[1], "other", elsewhere))
    old = names(wait_for_ready_pods(team, 4))

    run(sandbox, team, "set", "image", "deployment/web", "app=registry.example.com/app:2")
    wait_for_refusal(team, "requested pods=1, used pods=4, limited pods=4")
    assert names(team.pods()) == old

    team.owner.patch(DEPLOYMENTS, web, {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}})
    # Less than a reservation lasts, so that the rollout cannot have waited for one to expire.
    eventually(lambda: len(names(ready_pods(team)) - old) == 4 - elsewhere, 30)
    run(sandbox, team, "rollout", "status", "deployment/web", "--timeout=30s")
    history.assert_held({"pods": "4", "requests.cpu": "400m"}, peak={"pods": "4"})


def test_a_jobs_finished_pods_make_room_for_the_rest(new_team):
    team = new_team(quota({"pods": 3, "requests.cpu": 1, "count/pods": 10}), namespaces=2)
    history = History(team)
    team.owner.create(PODS, pod(team.namespaces[1], requests={"cpu": "100m"}))
    batch = job(team.namespaces[0], "batch", completions=4, parallelism=3)
    team.owner.create(JOBS, behaving(batch, run_seconds="forever"))
    wait_for_refusal(team, "requested pods=1, used pods=3, limited pods=3")

    def complete():
        for each in team.owner.items(PODS, team.namespaces[0]):
            team.owner.patch(PODS, each, {"metadata": {"annotations": {RUN_SECONDS: "0"}}})
        return "Complete" in conditions(reread(team.owner, JOBS, batch))

    eventually(complete, interval=0.2)
    history.assert_held({"pods": "1", "requests.cpu": "100m", "count/pods": "5"}, peak={"pods": "3"})


@needs_resize
def test_a_resize_is_charged_at_once_and_refunded_when_the_node_has_applied_it(platform, sandbox, new_team):
    team, admin = new_team(quota({"requests.cpu": 1}), namespaces=2), platform.admin
    history = History(team)
    first, second = (team.owner.create(PODS, pod(each, requests={"cpu": "400m"})) for each in team.namespaces)
    wait_for_ready_pods(team, 2)

    def applied(obj):
        return reread(admin, PODS, obj)["status"]["containerStatuses"][0]["resources"]["requests"]["cpu"]

    with refused("requested requests.cpu=300m, used requests.cpu=800m, limited requests.cpu=1"):
        resize(admin, first, "700m")
    resize(admin, first, "600m")
    settles_at(lambda: applied(first), "600m")

    with sandbox.frozen("nodes"):
        resize(admin, first, "100m")
        with refused("requested requests.cpu=300m, used requests.cpu=1, limited requests.cpu=1"):
            resize(admin, second, "700m")
    team.wait_for_usage({"requests.cpu": "500m"})
    resize(admin, second, "700m")
    settles_at(lambda: applied(second), "700m")
    history.assert_held({"requests.cpu": "800m"}, peak={"requests.cpu": "1"})


@needs_resize
def test_a_resize_that_waits_for_the_node_stays_charged(platform, new_team):
    team, admin = new_team(quota({"requests.cpu": 40})), platform.admin
    history = History(team)
    growing, neighbour = (
        team.owner.create(PODS, pod(team.namespaces[0], requests={"cpu": "10"}, nodeName="node-1"))
        for _ in range(2)
    )
    wait_for_ready_pods(team, 2)

    def pending_because():
        return conditions(reread(admin, PODS, growing)).get("PodResizePending")

    resize(admin, growing, "30")
    settles_at(pending_because, "Infeasible")
    with refused("used requests.cpu=40, limited requests.cpu=40"):
        team.owner.create(PODS, pod(team.namespaces[0], requests={"cpu": "1"}))
    resize(admin, growing, "20")
    settles_at(pending_because, "Deferred")
    history.assert_held({"requests.cpu": "30"}, peak={"requests.cpu": "40"})

    team.owner.remove(PODS, neighbour)
    settles_at(pending_because, None)
    history.assert_held({"requests.cpu": "20"}, peak={"requests.cpu": "40"})


def write_chart(folder, replicas):
    spec = deployment("", "db", replicas)["spec"] | {
        "serviceName": "db",
        "volumeClaimTemplates": [claim("", "data")],
    }
    stateful_set = {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}, "spec": spec}
    (folder / "templates").mkdir()
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: db, version: 1.0.0}")
    (folder / "templates/db.yaml").write_text(yaml.safe_dump(stateful_set))


def test_a_stateful_set_keeps_paying_for_its_claims(platform, sandbox, new_team, tmp_path):
    team, admin = new_team(quota({"pods": 5, "requests.storage": "3Gi"}), namespaces=2), platform.admin
    history, namespace = History(team), team.namespaces[0]
    unused = team.owner.create(CLAIMS, claim(team.namespaces[1]))
    write_chart(tmp_path, replicas=2)
    helm = [Path(sandbox["bin"], "helm"), "--kubeconfig", sandbox["kubeconfig"], "-n", namespace]
    as_owner = ["--kube-as-user", team.owner.username]
    subprocess.run([*helm, *as_owner, "install", "db", tmp_path, "--wait", "--timeout=45s"], check=True)

    for each in team.pods():
        assert "Ready" in conditions(each)
        bound = admin.get(CLAIMS, f"data-{each['metadata']['name']}", namespace)
        volume = admin.get(VOLUMES, bound["spec"]["volumeName"])
        (term,) = volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"]
        zone = admin.get(NODES, each["spec"]["nodeName"])["metadata"]["labels"][ZONE]
        assert term["matchExpressions"][0]["values"] == [zone]
        eventually(lambda volume=volume: tenant_of(reread(admin, VOLUMES, volume)) == team.name)
    assert reread(admin, CLAIMS, unused)["status"]["phase"] == "Pending"

    run(sandbox, team, "scale", "statefulset/db", "--replicas=3")
    wait_for_refusal(team, "requested requests.storage=1Gi, used requests.storage=3Gi")
    team.owner.remove(CLAIMS, unused)
    run(sandbox, team, "rollout", "status", "statefulset/db", "--timeout=45s")

    run(sandbox, team, "scale", "statefulset/db", "--replicas=1")
    history.assert_held({"pods": "1", "requests.storage": "3Gi"}, peak={"pods": "3"})
    volume_name = team.owner.remove(CLAIMS, claim(namespace, "data-db-2"))["spec"]["volumeName"]
    settles_at(lambda: admin.get(VOLUMES, volume_name), None)
    history.assert_held({"pods": "1", "requests.storage": "2Gi"}, peak={"requests.storage": "3Gi"})
