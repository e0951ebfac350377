"""Scheduling profiles on the real kube-scheduler, from the REST API to the nodes that pods land on."""

import json
import subprocess
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import requests

from portal.cli.sandbox.home import HOST, free_port
from tenants.cluster.client import Cluster
from tenants.cluster.resources import CLAIMS, DEPLOYMENTS, LEASES, NAMESPACES, PODS, TENANTS
from tenants.labels import CORDONED, SCHEDULER, SCHEDULER_CONFIGURATION, annotations_of, labels_of
from tenants.manifests.tenant import manifest
from tests.support.chart import render
from tests.support.objects import claim, named, pod, replicated, unique
from tests.support.platform import refused
from tests.support.waiting import eventually, settles_at
from worker.desired.scheduler import published_profiles

OURS = "allotment-system"
# The scheduler scores in whole percents of a node, so much smaller pods would tie.
REQUESTS = {"cpu": "2", "memory": "4Gi"}


def strategy(kind, *points):
    shape = [{"utilization": utilization, "score": score} for utilization, score in points]
    return {
        "scoringStrategy": {"type": kind, "requestedToCapacityRatio": {"shape": shape} if shape else None}
    }


def save_profile(platform, name, spec):
    answer = platform.api("POST", "apply/", json=manifest(name, spec, "SchedulingProfile"))
    assert answer.status_code == 200, answer.text


def deployment(platform):
    return platform.admin.get(DEPLOYMENTS, SCHEDULER, OURS)


def team_with(platform, spec):
    save_profile(platform, name := unique("p"), spec)
    return platform.team({"scheduling": {"profile": name}}, namespaces=1), name


def pods_per_node(team):
    """Runs a Deployment of six pods, and removes it again."""
    created = team.owner.create(DEPLOYMENTS, replicated(team.namespaces[0], "web", 6, REQUESTS))
    settles_at(lambda: [each["status"]["phase"] for each in team.pods()], ["Running"] * 6)
    counts = Counter(each["spec"]["nodeName"] for each in team.pods())
    team.owner.remove(DEPLOYMENTS, created)
    settles_at(team.pods, [])
    return sorted(counts.values())


@pytest.fixture(scope="module", autouse=True)
def _empty_nodes(platform):
    """Other tests' pods would change the nodes' scores."""
    for name in {each["metadata"]["namespace"] for each in platform.admin.items(PODS)} - {OURS}:
        platform.admin.remove(NAMESPACES, named("", name))
    settles_at(lambda: {each["metadata"]["namespace"] for each in platform.admin.items(PODS)}, {OURS})


def test_one_tenant_is_packed_and_another_is_spread(platform):
    packed, profile = team_with(platform, strategy("MostAllocated"))
    spread, _ = team_with(platform, strategy("LeastAllocated"))
    assert pods_per_node(packed) == [6]
    assert len(pods_per_node(spread)) == 3

    assert (
        packed.owner.dry_run(PODS, pod(packed.namespaces[0]))["spec"]["schedulerName"]
        == f"allotment-{profile}"
    )
    with refused(f'the scheduler "mine" is not allowed (allowed: allotment-{profile})'):
        packed.owner.dry_run(PODS, pod(packed.namespaces[0], schedulerName="mine"))


def test_a_changed_profile_takes_effect_unaided(platform, sandbox):
    team, profile = team_with(platform, strategy("RequestedToCapacityRatio", (0, 0), (50, 10)))
    assert pods_per_node(team) == [6]
    zones = {"topologyKey": "topology.kubernetes.io/zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    before = sandbox["pids"]["second-scheduler"]
    save_profile(
        platform,
        profile,
        strategy("MostAllocated") | {"defaultingType": "List", "defaultConstraints": [zones]},
    )
    eventually(lambda: sandbox["pids"]["second-scheduler"] != before)
    assert pods_per_node(team) == [3, 3]


@contextmanager
def scheduler_stopped(platform, sandbox):
    platform.admin.patch(DEPLOYMENTS, deployment(platform), {"spec": {"replicas": 0}})
    try:
        eventually(lambda: "second-scheduler" not in sandbox["pids"])
        yield
    finally:
        platform.admin.patch(DEPLOYMENTS, deployment(platform), {"spec": {"replicas": 1}})


def test_pods_wait_with_a_reason_while_it_is_down_and_outlive_their_profile(platform, sandbox):
    (team, profile), (other, _) = (team_with(platform, {}) for _ in range(2))
    plain = platform.team(namespaces=1)
    with scheduler_stopped(platform, sandbox):
        for each in (team, plain):
            each.owner.create(PODS, pod(each.namespaces[0]))
        reason = f"new pods wait, because the scheduler for the profile {profile} is not running"
        eventually(lambda: reason in team.status()["message"])
        assert [each.pods()[0]["status"]["phase"] for each in (team, plain)] == ["Pending", "Running"]
        assert plain.status()["ready"]

        answer = platform.api("DELETE", f"scheduling-profiles/{profile}/")
        assert (answer.status_code, f"tenant {team.name}" in answer.text) == (409, True)
        team.save(scheduling={"nodeLabels": {"present": ["only-for-newer-pods"]}})
        assert platform.api("DELETE", f"scheduling-profiles/{profile}/").status_code == 204
        save_profile(platform, later := unique("p"), {})
        eventually(lambda: later in published_profiles(deployment(platform)))
        assert profile in published_profiles(deployment(platform))
    settles_at(lambda: team.pods()[0]["status"]["phase"], "Running")
    other.wait_until_ready()
    eventually(lambda: profile not in published_profiles(deployment(platform)))


def test_it_needs_no_webhook_to_place_a_cordoned_tenants_pod_and_its_volume(platform, sandbox):
    team, _ = team_with(platform, {})
    (namespace,) = team.namespaces
    team.owner.create(CLAIMS, claim(namespace, "data"))
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    team.owner.create(PODS, pod(namespace, "with-volume", volumes=volumes))
    settles_at(lambda: team.pods()[0]["status"]["phase"], "Running")
    with ExitStack() as outage:
        with sandbox.frozen("second-scheduler"):
            team.owner.create(PODS, pod(namespace))
            team.save(wait=False, cordoned=True)
            eventually(lambda: CORDONED in labels_of(platform.admin.get(NAMESPACES, namespace)))
            outage.enter_context(sandbox.frozen("webhook"))
        settles_at(lambda: [each["status"]["phase"] for each in team.pods()], ["Running"] * 2)
    for each in team.pods():
        platform.admin.remove(PODS, each)


def test_a_rollout_that_cannot_finish_is_reported(platform):
    team, _ = team_with(platform, {})

    def patch(deadline, selector):
        spec = {"progressDeadlineSeconds": deadline, "template": {"spec": {"nodeSelector": selector}}}
        platform.admin.patch(DEPLOYMENTS, deployment(platform), {"spec": spec})

    patch(1, {"no-node": "has-this"})
    try:
        eventually(lambda: "the scheduler cannot start with the latest profiles" in team.status()["message"])
    finally:
        patch(600, None)
    team.wait_until_ready()


def test_a_manifest_that_names_no_profile_says_so_until_there_is_one(platform):
    name = unique("t")
    platform.admin.create(TENANTS, named("", name, spec={"scheduling": {"profile": name}}))

    def condition():
        return platform.admin.get(TENANTS, name)["status"]["conditions"][0]

    eventually(
        lambda: condition()["message"] == f"new pods wait, because there is no scheduling profile {name}"
    )
    save_profile(platform, name, {})
    eventually(lambda: condition()["status"] == "True")


@pytest.mark.parametrize(
    "change",
    [
        {"replicas": 5},
        {"template": {"spec": {"serviceAccountName": "allotment-worker"}}},
        {"template": {"metadata": {"labels": {"more": "yes"}}}},
        {"template": {"metadata": {"annotations": {"example.com/inject": "yes"}}}},
    ],
)
def test_the_worker_may_change_only_the_configuration(platform, sandbox, change):
    worker = Cluster(str(sandbox.folder / "kubeconfigs/worker"))
    path, as_patch = DEPLOYMENTS.path(OURS, SCHEDULER), {"Content-Type": "application/merge-patch+json"}

    def try_update(spec):
        changed = platform.admin.request("PATCH", path, {"spec": spec}, as_patch, dryRun="All")
        del changed["metadata"]["resourceVersion"]
        return worker.request("PUT", path, changed, dryRun="All")

    assert try_update({"template": {"metadata": {"annotations": {SCHEDULER_CONFIGURATION: "{}"}}}})
    with refused("may change nothing in a Deployment but the scheduler's configuration"):
        try_update(change)


def test_the_charts_pod_reads_that_configuration_and_passes_its_probes_as_a_standby(
    platform, sandbox, tmp_path
):
    objects = {(each["kind"], each["metadata"]["name"]): each for each in render(scheduler={"enabled": True})}
    charted = objects["Deployment", SCHEDULER]
    platform.admin.dry_run(DEPLOYMENTS, charted | {"metadata": {"name": "copy", "namespace": OURS}})
    spec = charted["spec"]["template"]["spec"]
    (container,), (item,) = spec["containers"], spec["volumes"][0]["downwardAPI"]["items"]
    holder = eventually(lambda: platform.admin.get(LEASES, SCHEDULER, OURS)["spec"]["holderIdentity"])

    # What a kubelet would do: mount the annotation, and provide the service account's token.
    key = item["fieldRef"]["fieldPath"].removeprefix("metadata.annotations['").removesuffix("']")
    mounted = json.loads(annotations_of(deployment(platform)["spec"]["template"])[key])
    mounted["clientConnection"] = {
        "kubeconfig": str(sandbox.folder / "kubeconfigs" / spec["serviceAccountName"])
    }
    (tmp_path / item["path"]).write_text(json.dumps(mounted))
    arguments = [
        each.replace(container["volumeMounts"][0]["mountPath"], str(tmp_path)) for each in container["args"]
    ]
    port = free_port()
    command = [Path(sandbox["bin"], *container["command"]), *arguments]
    with subprocess.Popen([*command, f"--bind-address={HOST}", f"--secure-port={port}"]) as standby:
        try:
            for probe in ("livenessProbe", "readinessProbe"):
                url = f"https://{HOST}:{port}{container[probe]['httpGet']['path']}"
                eventually(lambda url=url: requests.get(url, verify=False, timeout=5).status_code == 200)
            assert platform.admin.get(LEASES, SCHEDULER, OURS)["spec"]["holderIdentity"] == holder
        finally:
            standby.kill()
