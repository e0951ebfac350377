"""A tenant's quota while the cluster takes its pods away."""

from contextlib import ExitStack, contextmanager

import pytest

from portal.cli.sandbox.nodes.annotations import LOST
from portal.cli.sandbox.nodes.setup import nodes_take_pods
from tenants.cluster.resources import DEPLOYMENTS, NODES, PODS, PRIORITY_CLASSES, Resource
from tests.support.history import History
from tests.support.objects import named, pod, quota
from tests.support.platform import refused
from tests.support.waiting import eventually, settles_at
from tests.support.workloads import (
    HOSTNAME,
    behaving,
    conditions,
    deployment,
    ready_pods,
    reread,
    wait_for_condition,
    wait_for_ready_pods,
    wait_for_refusal,
)

BUDGETS = Resource("policy/v1", "poddisruptionbudgets", "PodDisruptionBudget")
FULL = "requested pods=1, used pods=3, limited pods=3"


def fill(team, **pod_spec):
    """Runs two pods in one namespace and one in the other. Returns the node of the single one."""
    for namespace, replicas in zip(team.namespaces, (2, 1), strict=True):
        web = deployment(namespace, "web", replicas, **pod_spec)
        team.owner.create(DEPLOYMENTS, behaving(web, stop_seconds=2))
    return wait_for_ready_pods(team, 3)[-1]["spec"]["nodeName"]


def wait_until_moved_off(team, node):
    eventually(lambda: sum(each["spec"]["nodeName"] != node for each in ready_pods(team)) == 3, 90)


@contextmanager
def undoing(platform, node, patch):
    try:
        yield
    finally:
        platform.admin.merge(NODES, node, patch)
        eventually(lambda: nodes_take_pods(platform.admin))


@pytest.mark.parametrize("cordoned", [False, True], ids=["open tenant", "cordoned tenant"])
def test_a_drain_moves_pods_as_their_predecessors_stop(platform, sandbox, new_team, cordoned):
    team = new_team(quota({"pods": 3, "requests.cpu": 1}), namespaces=2)
    history = History(team)
    budget = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    team.owner.create(BUDGETS, named(team.namespaces[0], spec=budget))
    node = fill(team)
    team.save(cordoned=cordoned)

    with undoing(platform, node, {"spec": {"unschedulable": None}}):
        done = sandbox.kubectl("drain", node, "--force", "--timeout=60s")
        assert f"node/{node} drained" in done.stdout, done.stderr
        wait_for_refusal(team, FULL)
        wait_until_moved_off(team, node)
    history.assert_held({"pods": "3", "requests.cpu": "300m"}, peak={"pods": "3"})


def test_a_lost_nodes_pods_are_replaced_although_they_still_exist(platform, new_team):
    team = new_team(quota({"pods": 3, "requests.cpu": 1, "count/pods": 10}), namespaces=2)
    history = History(team)
    node = fill(team, terminationGracePeriodSeconds=1)
    stranded = [each for each in team.pods() if each["spec"]["nodeName"] == node]

    with undoing(platform, node, {"metadata": {"annotations": {LOST: None}}}):
        platform.admin.merge(NODES, node, {"metadata": {"annotations": {LOST: "true"}}})
        wait_until_moved_off(team, node)
        wait_for_refusal(team, FULL)
        assert {reread(platform.admin, PODS, each)["status"]["phase"] for each in stranded} == {"Running"}
        at_rest = {"pods": "3", "requests.cpu": "300m", "count/pods": str(3 + len(stranded))}
        history.assert_held(at_rest, peak={"pods": "3"})
    history.assert_held(at_rest | {"count/pods": "3"}, peak={"pods": "3"})


def test_preemption_takes_a_node_from_another_tenant_but_gains_no_quota(platform, new_team):
    urgent = platform.admin.create(PRIORITY_CLASSES, named("", value=1000))["metadata"]["name"]
    low = new_team(quota({"requests.cpu": 20}))
    high = new_team(quota({"requests.cpu": 12}) | {"priorityClasses": {"allowed": [urgent]}}, namespaces=2)
    low_history, high_history = History(low), History(high)
    on_one_node = {"nodeSelector": {HOSTNAME: "node-3"}}
    victims = deployment(low.namespaces[0], "batch", 2, cpu="10", **on_one_node)
    low.owner.create(DEPLOYMENTS, behaving(victims, stop_seconds=2))
    wait_for_ready_pods(low, 2)

    def preemptor(namespace):
        return pod(namespace, requests={"cpu": "12"}, priorityClassName=urgent, **on_one_node)

    first = high.owner.create(PODS, preemptor(high.namespaces[0]))
    with refused("requested requests.cpu=12, used requests.cpu=12, limited requests.cpu=12"):
        high.owner.create(PODS, preemptor(high.namespaces[1]))
    wait_for_condition(high.owner, PODS, first, "Ready")

    wait_for_refusal(low, "requested requests.cpu=10, used requests.cpu=20")
    eventually(lambda: sorted(each["status"]["phase"] for each in low.pods()) == ["Pending", "Running"])
    reasons = {conditions(each).get("DisruptionTarget") for _, each in low_history.events(PODS)}
    assert "PreemptionByScheduler" in reasons
    low_history.assert_held({"requests.cpu": "20"}, peak={"requests.cpu": "20"})
    high_history.assert_held({"requests.cpu": "12"}, peak={"requests.cpu": "12"})


def test_pods_start_and_are_evicted_while_the_webhook_is_down(platform, sandbox, new_team):
    rules = {"scheduling": {"nodeLabels": {"present": [HOSTNAME]}}}
    labelled = {"podOptions": {"additionalMetadata": {"labels": {"team": "oil"}}}}
    team = new_team(quota({"pods": 1}) | rules | labelled)
    with ExitStack() as outage:
        with sandbox.frozen("scheduler"):
            waiting = team.owner.create(PODS, pod(team.namespaces[0], "web"))
            outage.enter_context(sandbox.frozen("webhook"))
        wait_for_condition(team.owner, PODS, waiting, "Ready")
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", **named(team.namespaces[0], "web")}
        team.owner.request("POST", f"{PODS.path(team.namespaces[0], 'web')}/eviction", eviction)
        settles_at(team.pods, [])
    team.wait_for_usage({"pods": "0"})
