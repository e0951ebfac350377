"""The simulated nodes themselves."""

from portal.cli.sandbox.nodes.inventory import DOMAIN, ZONE
from portal.cli.sandbox.nodes.node_status import is_ready
from tenants.cluster.resources import CLAIMS, DEPLOYMENTS, JOBS, LEASES, NODES, PODS, STORAGE_CLASSES, VOLUMES
from tests.support.objects import claim, container, named, pod, replicated
from tests.support.waiting import eventually, settles_at
from tests.support.workloads import (
    behaving,
    conditions,
    job,
    reread,
    wait_for_condition,
    wait_for_ready_pods,
)


def test_three_nodes_in_two_zones_are_ready_and_renew_their_leases(platform):
    nodes = platform.admin.items(NODES)
    assert [node["metadata"]["labels"][ZONE] for node in nodes] == ["zone-a", "zone-a", "zone-b"]
    assert all(map(is_ready, nodes))

    def renewals():
        return {lease["spec"]["renewTime"] for lease in platform.admin.items(LEASES, "kube-node-lease")}

    first = eventually(lambda: len(found := renewals()) == 3 and found)
    eventually(lambda: not renewals() & first)


def test_pods_become_ready_and_go_when_they_are_deleted(platform, sandbox):
    team = platform.team(namespaces=1)
    deployment = team.owner.create(DEPLOYMENTS, replicated(team.namespaces[0], "web", 6))
    done = sandbox.kubectl("rollout", "status", "deployment/web", "-n", team.namespaces[0])
    assert "successfully rolled out" in done.stdout, done.stderr
    assert len({each["status"]["podIP"] for each in team.pods()}) == 6
    team.owner.remove(DEPLOYMENTS, deployment)
    settles_at(team.pods, [])


def last_exit(obj):
    (status,) = obj["status"]["containerStatuses"]
    return (status["state"].get("terminated") or status["lastState"]["terminated"])["exitCode"]


def test_annotations_make_a_pod_end_fail_or_keep_running(new_team):
    team = new_team()

    def start(policy, spec=(), **behaviour):
        wanted = pod(team.namespaces[0], restartPolicy=policy, **dict(spec))
        return team.owner.create(PODS, behaving(wanted, **behaviour))

    def wait_for_phase(obj, phase):
        return eventually(
            lambda: (found := reread(team.owner, PODS, obj))["status"]["phase"] == phase and found
        )

    server, lasting = start("Always", run_seconds="soon"), start("Never", run_seconds="forever")
    crashing, failing, plain = start("Always", exit_code=3), start("Never", exit_code=4), start("Never")
    overdue = start("Never", {"activeDeadlineSeconds": 1}, run_seconds="forever")

    assert last_exit(wait_for_phase(plain, "Succeeded")) == 0
    assert last_exit(wait_for_phase(failing, "Failed")) == 4
    assert wait_for_phase(overdue, "Failed")["status"]["reason"] == "DeadlineExceeded"
    eventually(lambda: reread(team.owner, PODS, crashing)["status"]["containerStatuses"][0]["restartCount"])
    assert last_exit(wait_for_phase(crashing, "Running")) == 3
    for each in (server, lasting):
        found = wait_for_condition(team.owner, PODS, each, "Ready")
        assert found["status"]["containerStatuses"][0]["restartCount"] == 0


def test_a_job_completes_despite_its_sidecar_and_one_that_keeps_failing_gives_up(new_team):
    team = new_team()
    good = job(team.namespaces[0], "good")
    sidecar = container("proxy", restartPolicy="Always")
    good["spec"]["template"]["spec"]["initContainers"] = [container("setup"), sidecar]
    bad = behaving(job(team.namespaces[0], "bad", "OnFailure", backoffLimit=1), exit_code=1, run_seconds=0)
    for each in (good, bad):
        team.owner.create(JOBS, each)
    wait_for_condition(team.owner, JOBS, good, "Complete")
    assert conditions(wait_for_condition(team.owner, JOBS, bad, "Failed"))["Failed"] == "BackoffLimitExceeded"


def test_a_pod_is_not_ready_before_its_readiness_gate(platform, new_team):
    team, gate = new_team(), "example.com/warm"
    gated = team.owner.create(PODS, pod(team.namespaces[0], readinessGates=[{"conditionType": gate}]))
    assert "Ready" not in conditions(wait_for_condition(team.owner, PODS, gated, "ContainersReady"))
    opened = {"status": {"conditions": [{"type": gate, "status": "True"}]}}
    platform.admin.patch(PODS, gated, opened, "status", "strategic-merge-patch")
    wait_for_condition(team.owner, PODS, gated, "Ready")


def test_logs_and_exec_say_that_no_container_runs(sandbox, new_team):
    team = new_team()
    wait_for_condition(team.owner, PODS, team.owner.create(PODS, pod(team.namespaces[0], "web")), "Ready")
    logs = sandbox.kubectl("logs", "web", "-n", team.namespaces[0])
    assert (logs.returncode, "simulated nodes" in logs.stdout) == (0, True), logs.stderr
    shell = sandbox.kubectl("exec", "web", "-n", team.namespaces[0], "--", "true")
    assert (shell.returncode, "simulated nodes" in shell.stderr) == (1, True), shell.stderr


def test_another_class_of_the_provisioner_can_bind_at_once_and_retain_its_volumes(platform, new_team):
    admin = platform.admin
    kept = admin.create(STORAGE_CLASSES, named("", provisioner=DOMAIN, reclaimPolicy="Retain"))
    team = new_team()
    data = team.owner.create(CLAIMS, claim(team.namespaces[0], storageClassName=kept["metadata"]["name"]))
    settles_at(lambda: reread(admin, CLAIMS, data)["status"]["phase"], "Bound")
    volume = named("", team.owner.remove(CLAIMS, data)["spec"]["volumeName"])
    settles_at(lambda: reread(admin, VOLUMES, volume)["status"]["phase"], "Released")
    admin.patch(VOLUMES, volume, {"spec": {"persistentVolumeReclaimPolicy": "Delete"}})
    settles_at(lambda: reread(admin, VOLUMES, volume), None)


def test_pods_keep_running_when_the_nodes_process_restarts(sandbox, new_team):
    team = new_team()
    team.owner.create(PODS, pod(team.namespaces[0], "a", nodeName="node-1"))
    (before,) = wait_for_ready_pods(team, 1)
    sandbox.kill("nodes")
    team.owner.create(PODS, pod(team.namespaces[0], "b", nodeName="node-1"))
    after, new = wait_for_ready_pods(team, 2)
    assert after == before
    assert new["status"]["podIP"] != before["status"]["podIP"]
