import pytest

from enforcement.quota.devices import DeviceFacts
from enforcement.quota.pods import unstated
from enforcement.quota.scopes import Requirement, in_scope
from enforcement.quota.usage import usage_of
from tenants.spec.quota_keys import DEVICE_CLAIMS
from tests.support.objects import container, pod, service, tenant


def cpu(name, amount, **more):
    return container(name, {"cpu": amount}, **more)


SIDECAR = {"restartPolicy": "Always"}


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        ({"containers": [cpu("a", "1"), cpu("b", "2")]}, 3000),
        ({"containers": [cpu("a", "1")], "initContainers": [cpu("i", "2"), cpu("j", "3")]}, 3000),
        ({"containers": [cpu("a", "1")], "initContainers": [cpu("s", "2", **SIDECAR), cpu("i", "4")]}, 6000),
        ({"containers": [cpu("a", "1")], "initContainers": [cpu("i", "4"), cpu("s", "2", **SIDECAR)]}, 4000),
        ({"containers": [cpu("a", "1")], "overhead": {"cpu": "250m"}}, 1250),
        ({"containers": [cpu("a", "1")], "resources": {"requests": {"cpu": "5"}}}, 5000),
    ],
)
def test_a_pods_cpu(spec, millicores):
    assert usage_of("pods", pod(**spec), 0).amounts == {
        "pods": 1000,
        "count/pods": 1000,
        "requests.cpu": millicores,
    }


def test_a_resize_that_the_node_calls_infeasible_is_still_charged():
    held = {"name": "app", "resources": {"requests": {"cpu": "1"}}}
    status = {
        "containerStatuses": [held],
        "conditions": [{"type": "PodResizePending", "reason": "Infeasible"}],
    }
    assert (
        usage_of("pods", pod(requests={"cpu": "9"}) | {"status": status}, 0).amounts["requests.cpu"] == 9000
    )


@pytest.mark.parametrize(("now", "counts"), [(29, True), (31, False)])
def test_a_deleted_pod_counts_until_its_grace_ends(now, counts):
    deleted = pod()
    deleted["metadata"] |= {"deletionTimestamp": "1970-01-01T00:00:20Z", "deletionGracePeriodSeconds": 10}
    assert ("pods" in usage_of("pods", deleted, now).amounts) is counts


@pytest.mark.parametrize(
    ("fields", "node_ports"),
    [
        ({}, None),
        ({"kind": "NodePort"}, 2000),
        ({"kind": "LoadBalancer"}, 2000),
        ({"kind": "LoadBalancer", "allocateLoadBalancerNodePorts": False}, None),
    ],
)
def test_a_services_node_ports(fields, node_ports):
    assert usage_of("services", service(ports=2, **fields), 0).amounts.get("services.nodeports") == node_ports


@pytest.mark.parametrize(
    ("spec", "missing"),
    [
        ({"containers": [cpu("a", "0")], "initContainers": [container("i")]}, {"requests.cpu": ["i"]}),
        ({"containers": [container("a")], "resources": {"requests": {"memory": "1"}}}, {}),
    ],
)
def test_containers_must_state_limited_cpu_unless_the_pod_does(spec, missing):
    assert unstated(pod(**spec), {"requests.cpu", "requests.ephemeral-storage"}) == missing


@pytest.mark.parametrize(
    ("operator", "values", "matching"),
    [
        ("Exists", (), ["C=a", "C=b", "C=a,C=b"]),
        ("DoesNotExist", (), ["Other"]),
        ("In", ("a",), ["C=a", "C=a,C=b"]),
        ("NotIn", ("a",), ["Other", "C=b", "C=a,C=b"]),
    ],
)
def test_scope_operators(operator, values, matching):
    classes = ["Other", "C=a", "C=b", "C=a,C=b"]
    assert [each for each in classes if in_scope(each, [Requirement("C", operator, values)])] == matching


def holding(cpu, side="requests"):
    return {"resources": {side: {"cpu": cpu}}}


@pytest.mark.parametrize(
    ("spec", "status", "counter", "millicores"),
    [
        (holding("1"), holding("4"), "requests.cpu", 4000),
        (holding("1"), {"allocatedResources": {"cpu": "3"}}, "requests.cpu", 3000),
        (holding("4"), holding("1"), "requests.cpu", 4000),
        (holding("1", "limits"), holding("4", "limits"), "limits.cpu", 4000),
        (holding("1") | {"overhead": {"cpu": "1"}}, holding("2"), "requests.cpu", 2000),
        # A node reports the least CPU share for a pod that asks for none.
        ({}, holding("2m"), "requests.cpu", None),
        (
            {"initContainers": [cpu("i", "1")]},
            {"initContainerStatuses": [{"name": "i"} | holding("3")]},
            "requests.cpu",
            3000,
        ),
        (
            {"containers": [cpu("a", "1")]},
            {"containerStatuses": [{"name": "a", "allocatedResources": {"cpu": "2"}}]},
            "requests.cpu",
            2000,
        ),
    ],
)
def test_a_resize_is_charged_until_the_node_has_let_go(spec, status, counter, millicores):
    assert usage_of("pods", pod(**spec) | {"status": status}, 0).amounts.get(counter) == millicores


GPU, BY_CLASS = "requests.example.com/gpu", "requests.deviceclass.resource.kubernetes.io/a100"


def of_class(name, count):
    return {"deviceClassName": name, "count": count}


@pytest.mark.parametrize(
    ("requests", "paid", "devices"),
    [
        ([{"exactly": of_class("a100", 2)}], {}, (2, 2)),
        ([of_class("a100", 2)], {}, (2, 2)),
        ([{"exactly": of_class("a100", 2)}, {"exactly": of_class("t4", 1)}], {}, (3, 2)),
        ([{"exactly": {"deviceClassName": "a100", "allocationMode": "All"}}], {}, (32, 32)),
        ([{"firstAvailable": [of_class("a100", 1), of_class("t4", 3)]}], {}, (3, 1)),
        ([{"exactly": of_class("nic", 2)}], {}, (0, 0)),
        ([{"exactly": of_class("a100", 2)}], {GPU: 2000}, (0, 2)),
        ([{"exactly": of_class("a100", 2)}], {BY_CLASS: 2000}, (2, 0)),
        ([{"exactly": of_class("a100", 2)}], {GPU: 5000}, (0, 2)),
    ],
)
def test_a_resource_claim_is_charged_the_extended_resources_that_its_pod_is_not(requests, paid, devices):
    facts = DeviceFacts(dict.fromkeys(["a100", "t4"], "example.com/gpu"), paid)
    amounts = usage_of(DEVICE_CLAIMS, {"spec": {"devices": {"requests": requests}}}, 0, facts).amounts
    assert (amounts.get(GPU, 0) // 1000, amounts.get(BY_CLASS, 0) // 1000) == devices


@pytest.mark.parametrize(
    ("item", "charged"),
    [
        ({"hard": {GPU: 1}}, True),
        ({"hard": {BY_CLASS: 1}}, True),
        ({"hard": {"requests.cpu": 1, "requests.hugepages-2Mi": "2Mi"}}, False),
        ({"hard": {GPU: 1}, "scopes": ["PriorityClass"]}, False),
    ],
)
def test_only_a_limit_on_an_extended_resource_without_scopes_follows_claims(item, charged):
    assert (DEVICE_CLAIMS in tenant({"resourceQuotas": {"items": [item]}}).limits.resources) is charged
