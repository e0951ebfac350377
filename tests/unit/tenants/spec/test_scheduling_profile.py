"""tests/cluster compares the verdicts with kube-scheduler's. These are the paths and the words."""

import pytest

from tenants.declared.bundle import profile_draft
from tenants.manifests.tenant import manifest
from tenants.manifests.warnings import advise_on_profile
from tenants.spec.errors import InvalidError
from worker.desired.scheduler import configuration

ZONES = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}
SHAPE = "scoringStrategy.requestedToCapacityRatio.shape"


def shaped(*points, kind="RequestedToCapacityRatio"):
    shape = [{"utilization": utilization, "score": score} for utilization, score in points]
    return {"scoringStrategy": {"type": kind, "requestedToCapacityRatio": {"shape": shape}}}


def weighted(*names, weight=1):
    resources = [{"name": name, "weight": weight} for name in names]
    return {"scoringStrategy": {"type": "MostAllocated", "resources": resources}}


def listed(*constraints):
    return {"defaultingType": "List", "defaultConstraints": list(constraints)}


def read(spec, name="pack"):
    return profile_draft(manifest(name, spec, "SchedulingProfile")).spec


@pytest.mark.parametrize(
    ("good", "bad", "field", "reason"),
    [
        (
            weighted("cpu", weight=100),
            weighted("cpu", weight=101),
            "scoringStrategy.resources[0].weight",
            "100",
        ),
        ({"hardPodAffinityWeight": 0}, {"hardPodAffinityWeight": -1}, "hardPodAffinityWeight", "equal to 0"),
        (shaped((0, 0)), shaped(), SHAPE, "at least one point"),
        (shaped((5, 0), (6, 0)), shaped((5, 0), (4, 0)), f"{SHAPE}[1].utilization", "before it, 5"),
        (shaped((5, 0), (6, 1)), shaped((5, 0), (5, 1)), f"{SHAPE}[1].utilization", "before it, 5"),
        (shaped((100, 10)), shaped((100, 11)), f"{SHAPE}[0].score", "equal to 10"),
        (
            listed(ZONES),
            listed(ZONES | {"labelSelector": {}}),
            "defaultConstraints[0].labelSelector",
            "not be set",
        ),
        (listed(ZONES), listed(ZONES, ZONES | {"maxSkew": 2}), "defaultConstraints[1]", "appear twice"),
        (listed(ZONES), listed(ZONES) | {"defaultingType": "System"}, "defaultingType", "must be List"),
    ],
)
def test_an_error_names_its_field(good, bad, field, reason):
    assert read(good).as_written() == good
    with pytest.raises(InvalidError) as raised:
        read(bad)
    (error,) = raised.value.errors
    assert (error.field, reason in error.message) == (f"spec.{field}", True)


def test_a_name_must_leave_room_for_the_schedulers_prefix():
    read({}, "x" * 53)
    with pytest.raises(InvalidError, match=r"metadata.name: .* at most 53 characters"):
        read({}, "x" * 54)


@pytest.mark.parametrize(
    ("spec", "warnings"),
    [
        (weighted("cpu", "hugepages-2Mi", "nvidia.com/gpu"), []),
        (weighted("cpus", "cpu", "cpu"), ["cpus is ignored", "cpu appears twice"]),
        (shaped((0, 0), kind="MostAllocated"), ["is ignored, since the type is MostAllocated"]),
    ],
)
def test_what_the_scheduler_would_ignore_gets_a_warning(configure, spec, warnings):
    configure(scheduler=True)
    found = [each.message for each in advise_on_profile(read(spec))]
    assert [message[: len(start)] for message, start in zip(found, warnings, strict=True)] == warnings


@pytest.mark.parametrize(
    ("spec", "defaulting", "balances"),
    [
        ({}, "System", True),
        (shaped((0, 10), (100, 0)), "System", True),
        (shaped((0, 0), (80, 10), (100, 0)), "List", False),
        (weighted(), "List", False),
        (weighted() | {"defaultingType": "System"}, "System", False),
    ],
)
def test_no_default_works_against_packing(spec, defaulting, balances):
    (profile,) = configuration({"pack": spec}, "ours")["profiles"]
    assert profile["pluginConfig"][2]["args"]["defaultingType"] == defaulting
    assert ("NodeResourcesBalancedAllocation" not in str(profile)) == balances
