"""Where the worker and its tools meet a tree: energy, with the children oil and wind."""

from dataclasses import replace

import pytest

from enforcement.policy.ancestors import with_all_ancestors
from tenants.cluster.resources import RESOURCE_QUOTAS
from tests.support.objects import quota, tenant, user
from worker.desired.objects import POLICY_COUNT, managed_objects
from worker.tools.isolation.site import compliant_pod, neighbours
from worker.watcher.monitor import tenant_gauges

RANGES = {"limitRanges": {"items": [{"limits": [{"type": "Container", "max": {"cpu": "1"}}]}]}}
CLOSED = {"networkPolicies": {"items": [{"policyTypes": ["Egress"]}]}}
EACH = {"resourceQuotas": {"scope": "Namespace", "items": [{"hard": {"pods": "2"}}]}}


def tree(energy, oil):
    specs = {"energy": energy, "oil": oil | {"parent": "energy"}, "wind": {"parent": "energy"}, "gas": {}}
    return with_all_ancestors(
        replace(tenant(spec, name), status={"namespaces": [f"{name}-dev"], "size": 1})
        for name, spec in specs.items()
    )


@pytest.mark.parametrize(
    ("energy", "oil", "key", "room"),
    [
        (RANGES, {}, "count/limitranges", "1"),
        (RANGES, RANGES, "count/limitranges", "2"),
        ({}, RANGES, "count/limitranges", "0"),
        (CLOSED, {}, POLICY_COUNT, "1"),
        (EACH, {}, "resourcequotas", "3"),
        (quota({"pods": "2"}), {}, "resourcequotas", "0"),
    ],
)
def test_no_limit_or_cap_of_a_child_keeps_its_parents_objects_out(energy, oil, key, room):
    cap = {"namespaceOptions": {"caps": {"oil-dev": {"hard": {key: "0"}}}}}
    found = managed_objects(tree(energy, oil | quota({key: "0"}) | cap)["oil"], "oil-dev", {})
    for name in ("allotment.quota-0", "allotment.cap"):
        assert found[RESOURCE_QUOTAS, name]["spec"]["hard"] == {key: room}


def test_the_metric_of_a_parents_namespaces_counts_its_descendants():
    _, usage, _ = tenant_gauges(list(tree({}, {}).values()))
    assert {each.labels["tenant"]: each.value for each in usage.samples} == {
        "energy": 3,
        "oil": 1,
        "wind": 1,
        "gas": 1,
    }


def test_the_isolation_check_takes_no_descendant_for_a_stranger():
    tenants = tree({"owners": [user("hana")]}, {"owners": [user("alice")]}).values()
    assert neighbours(tenants, {("User", "hana")}) == ["gas-dev"]
    assert neighbours(tenants, {("User", "alice")}) == ["energy-dev", "wind-dev", "gas-dev"]


def test_the_isolation_checks_pod_passes_the_parents_rules():
    energy = {"containerRegistries": {"allowed": ["b.io"]}, "podSecurity": {"level": "restricted"}}
    oil = {"containerRegistries": {"allowed": ["a.io", "b.io"]}}
    (container,) = compliant_pod(tree(energy | {"imagePullPolicies": ["Never"]}, oil)["oil"], "")[
        "containers"
    ]
    assert (container["image"], container["imagePullPolicy"]) == ("b.io/pause:3", "Never")
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
