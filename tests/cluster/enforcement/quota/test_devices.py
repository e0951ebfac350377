"""Extended resources that ResourceClaims supply. The tests write what a scheduler would."""

import sys
from functools import partial

import pytest

from portal.cli.sandbox.tools import kubernetes_version
from tenants.cluster.resources import DEVICE_CLAIMS, DEVICE_CLASSES, PODS
from tests.support.objects import named, pod, quota, unique
from tests.support.platform import Platform, race, refused
from tests.support.sandbox import ROOT, Sandbox
from tests.support.waiting import eventually

pytestmark = pytest.mark.skipif(
    int(kubernetes_version().split(".")[1]) < 34, reason="Kubernetes has DRAExtendedResource from 1.34"
)
GPU = "example.com/gpu"
KEY = f"requests.{GPU}"


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    """A sandbox of its own, since the others test Kubernetes as it comes."""
    script, flag = ROOT / "tests/support/gated_sandbox.py", "--feature-gates=DRAExtendedResource=true"
    with Sandbox(tmp_path_factory.mktemp("gated"), (sys.executable, "-P", script, flag, "--")) as running:
        platform = Platform(running)
        platform.admin.create(DEVICE_CLASSES, named("", "gpu", spec={"extendedResourceName": GPU}))
        yield platform
        assert running.tracebacks() == []


def claim(namespace, count, device_class="gpu", made_for=None):
    asked = {"name": "r", "exactly": {"deviceClassName": device_class, "count": count}}
    obj = named(namespace, spec={"devices": {"requests": [asked]}})
    if made_for:
        owner = {field: made_for["metadata"][field] for field in ("name", "uid")}
        obj["metadata"] |= {
            "annotations": {"resource.kubernetes.io/extended-resource-claim": "true"},
            "ownerReferences": [owner | {"apiVersion": "v1", "kind": "Pod", "controller": True}],
        }
    return obj


def using(namespace, count, resource=GPU, **spec):
    return pod(namespace, limits={resource: str(count)}, **spec)


def test_pods_and_claims_that_race_share_one_limit(gated):
    team = gated.team(quota({KEY: 3}), namespaces=4)
    attempts = [
        partial(team.owner.create, kind, make(namespace, 1))
        for namespace in team.namespaces
        for kind, make in ((PODS, using), (DEVICE_CLAIMS, claim))
    ]
    errors = [str(error) for error in race(attempts) if error]
    assert [f"used {KEY}=3, limited {KEY}=3" in each for each in errors] == [True] * 5, errors
    team.owner.create(DEVICE_CLAIMS, claim(team.namespaces[0], 1, "another"))
    team.owner.create(PODS, pod(team.namespaces[0]))


def test_a_class_is_an_extended_resource_by_its_own_name_too(gated):
    resource = "deviceclass.resource.kubernetes.io/gpu"
    team = gated.team(quota({f"requests.{resource}": 3}), namespaces=2)
    made = team.owner.create(DEVICE_CLAIMS, claim(team.namespaces[0], 2))
    with refused(f"used requests.{resource}=2"):
        team.owner.create(PODS, using(team.namespaces[1], 2, resource))
    team.owner.remove(DEVICE_CLAIMS, made)
    eventually(lambda: team.owner.create(PODS, using(team.namespaces[1], 2, resource)))


def test_the_schedulers_claim_for_a_pod_is_not_charged_again_and_an_imitation_is(gated):
    team, scheduler = gated.team(quota({KEY: 2}), namespaces=1), gated.person("system:kube-scheduler")
    (namespace,) = team.namespaces
    waiting = team.owner.create(PODS, using(namespace, 2))
    with refused(f"requested {KEY}=2, used {KEY}=2"):
        team.owner.create(DEVICE_CLAIMS, claim(namespace, 2, made_for=waiting))
    with refused(f"requested {KEY}=1, used {KEY}=2"):
        gated.admin.create(DEVICE_CLAIMS, claim(namespace, 3, made_for=waiting))

    made = scheduler.create(DEVICE_CLAIMS, claim(namespace, 2, made_for=waiting))
    team.wait_for_usage({KEY: "4"})
    user = {"resource": "pods"} | {field: waiting["metadata"][field] for field in ("name", "uid")}
    results = [{"request": "r", "driver": "example.com", "pool": "p", "device": each} for each in "ab"]
    status = {"allocation": {"devices": {"results": results}}, "reservedFor": [user]}
    gated.admin.patch(DEVICE_CLAIMS, made, {"status": status}, "status")
    mapping = {"containerName": "app", "resourceName": GPU, "requestName": "r"}
    naming = {"resourceClaimName": made["metadata"]["name"], "requestMappings": [mapping]}
    gated.admin.patch(PODS, waiting, {"status": {"extendedResourceClaimStatus": naming}}, "status")
    team.wait_for_usage({KEY: "2"})

    sharer = team.owner.create(PODS, pod(namespace))["metadata"]
    users = [user, user | {"name": sharer["name"], "uid": sharer["uid"]}]
    gated.admin.patch(DEVICE_CLAIMS, made, {"status": {"reservedFor": users}}, "status")
    team.wait_for_usage({KEY: "4"})


def test_claims_are_counted_again_when_their_class_gets_an_extended_resource(gated):
    team, name = gated.team(quota({"requests.example.com/fpga": 2}), namespaces=1), unique("fpga")
    team.owner.create(DEVICE_CLAIMS, claim(team.namespaces[0], 2, name))
    team.wait_for_usage({"requests.example.com/fpga": "0"})
    gated.admin.create(DEVICE_CLASSES, named("", name, spec={"extendedResourceName": "example.com/fpga"}))
    team.wait_for_usage({"requests.example.com/fpga": "2"})


def test_a_claim_is_in_no_scope_of_pods(gated):
    unclassed = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "DoesNotExist"}]}
    items = [{"hard": {KEY: 9}}, {"hard": {KEY: 1}, "scopeSelector": unclassed}]
    team = gated.team({"resourceQuotas": {"items": items}}, namespaces=2)
    team.owner.create(DEVICE_CLAIMS, claim(team.namespaces[0], 4))
    team.owner.create(PODS, using(team.namespaces[0], 1))
    with refused(f"for PriorityClass DoesNotExist: requested {KEY}=1, used {KEY}=1"):
        team.owner.create(PODS, using(team.namespaces[1], 1))
