"""The meter, on a clock that the test moves."""

from collections import Counter

import pytest

from enforcement.policy.sleep.pods import GATE
from tenants.costs.reports import Place
from tenants.costs.spans import Span
from tests.support.objects import claim, pod, service
from worker.watcher.metering.held import METERED, held_by
from worker.watcher.metering.meter import Meter

GIB = 2**30 * 1000
CLAIMS = "persistentvolumeclaims"


def running(uid="1", cpu="1", namespace="oil-dev", **metadata):
    obj = pod(namespace, requests={"cpu": cpu}, nodeName="node-1")
    obj["metadata"] |= {"uid": uid, **metadata}
    return obj


def in_phase(obj, phase):
    return obj | {"status": {"phase": phase}}


@pytest.mark.parametrize(
    ("kind", "obj", "held"),
    [
        ("pods", running(), {"requests.cpu": 1000}),
        ("pods", pod(requests={"cpu": "1"}), {}),
        ("pods", in_phase(running(), "Succeeded"), {}),
        ("pods", pod(requests={"cpu": "1"}, schedulingGates=[GATE]), {"asleep:requests.cpu": 1000}),
        ("pods", pod(requests={"cpu": "1"}, schedulingGates=[{"name": "other"}]), {}),
        (
            "pods",
            pod(requests={"a.io/gpu": "2"}, limits={"cpu": "4"}, nodeName="n"),
            {"requests.a.io/gpu": 2000},
        ),
        ("services", service(kind="LoadBalancer"), {"services.loadbalancers": 1000}),
        ("services", service(kind="NodePort"), {}),
        (CLAIMS, in_phase(claim(), "Pending"), {}),
        (CLAIMS, in_phase(claim(), "Bound"), {"requests.storage": GIB}),
        (
            CLAIMS,
            in_phase(claim(storageClassName="fast"), "Bound"),
            {"fast.storageclass.storage.k8s.io/requests.storage": GIB},
        ),
    ],
)
def test_what_an_object_holds(kind, obj, held):
    assert held_by(kind, obj, 0) == held


class Bench:
    def __init__(self):
        self.now, self.reports, self.tenants = 0, [], {"oil-dev": "oil"}
        self.meter = Meter(self.place_of, lambda: self.now)
        for kind in METERED:
            list(self.meter.listing(kind, iter(())))
        self.tick()

    def place_of(self, namespace):
        return Place(name, name, namespace, "") if (name := self.tenants.get(namespace)) else None

    def tick(self, is_watching=True):
        self.reports += filter(None, [self.meter.tick(is_watching=is_watching, every=7000)])

    def wait(self, seconds, is_watching=True):
        for _ in range(seconds):
            self.now += 1000
            self.tick(is_watching)

    def core_seconds(self):
        self.tick(is_watching=False)
        used = Counter()
        for observed, holdings in self.reports:
            for place, span, amounts in holdings:
                used[place.tenant] += amounts["requests.cpu"] * span.within(observed).length / 1e6
        return +used

    def gaps(self):
        return list(Span(0, self.now).without(each.observed for each in self.reports))


@pytest.fixture
def bench():
    return Bench()


def test_a_pod_counts_from_its_node_to_its_end_and_at_each_size(bench):
    for obj, seconds in ((running(), 10), (running(cpu="3"), 2), (in_phase(running(), "Failed"), 30)):
        bench.meter.see("pods", obj)
        bench.wait(seconds)
    assert (bench.core_seconds(), bench.gaps(), bench.meter.size) == ({"oil": 16}, [], 0)


def test_a_pod_on_a_lost_node_stops_counting_when_the_quota_frees_it(bench):
    bench.meter.see("pods", running(deletionTimestamp="1970-01-01T00:00:05Z", deletionGracePeriodSeconds=5))
    bench.wait(60)
    assert bench.core_seconds() == {"oil": 11}


def test_a_namespace_is_charged_to_the_tenant_that_it_is_in_at_the_time(bench):
    bench.meter.see("pods", running(namespace="legacy"))
    for tenant, seconds in ((None, 5), ("oil", 3), ("gas", 9), (None, 4)):
        bench.tenants["legacy"] = tenant
        bench.meter.move("legacy")
        bench.wait(seconds)
    assert bench.core_seconds() == {"oil": 3, "gas": 9}


def test_time_without_a_watch_or_in_a_pause_is_not_observed(bench):
    bench.meter.see("pods", running())
    bench.wait(2)
    bench.wait(3, is_watching=False)
    bench.wait(3)
    bench.now += 60_000
    bench.meter.see("pods", running("2"))
    bench.wait(2)
    assert (bench.core_seconds(), bench.gaps()) == ({"oil": 6}, [(2000, 6000), (8000, 69_000)])


def test_a_list_drops_what_the_watch_missed_and_is_not_observed_until_it_ends(bench):
    bench.meter.see("pods", running("gone"))
    bench.wait(2)
    for _ in bench.meter.listing("pods", iter([running("new", cpu="5")])):
        bench.wait(4)
    bench.wait(2)
    assert (bench.core_seconds(), bench.gaps()) == ({"oil": 7}, [(2000, 7000)])
