"""Warnings to whoever applies a workload that would never start, or never update."""

import pytest

from tenants.cluster.resources import DEPLOYMENTS, PODS, WORKLOADS
from tests.support.objects import claim, pod, quota, replicated

STATEFUL_SETS = WORKLOADS[1]


@pytest.fixture(scope="module")
def team(platform):
    limits = quota({"pods": 4, "requests.storage": "10Gi", "requests.ephemeral-storage": "1Gi"})
    return platform.team(limits | {"storageClasses": {"allowed": ["slow"]}}, 1)


def warnings(team, kind, replicas=1, requests=None, **spec):
    obj = replicated(team.namespaces[0], "web", replicas, requests)
    team.owner.dry_run(kind, obj | {"spec": obj["spec"] | spec})
    return " ".join(team.owner.warnings).replace('\\"', '"')


def claims(size="1Gi", kind="slow"):
    return {
        "volumeClaimTemplates": [
            {"metadata": {"name": "data"}, "spec": claim(size=size, storageClassName=kind)["spec"]}
        ]
    }


@pytest.mark.parametrize(
    ("doomed", "twin", "warning"),
    [
        (
            claims(kind="fast"),
            claims(),
            'its claims will be refused: the storage class "fast" is not allowed',
        ),
        (
            claims("11Gi"),
            claims("10Gi"),
            "its claims will be refused: one claim needs 11Gi, and the whole quota is requests.storage=10Gi",
        ),
        (
            {"requests": {"ephemeral-storage": "2Gi"}},
            {"requests": {"ephemeral-storage": "1Gi"}},
            "its pods will be refused: one pod needs 2Gi",
        ),
        (claims("4Gi") | {"replicas": 3}, claims("4Gi") | {"replicas": 2}, "only 2 of its 3 replicas fit"),
    ],
)
def test_a_stateful_set_that_would_not_start_gets_a_warning(team, doomed, twin, warning):
    assert warning in warnings(team, STATEFUL_SETS, **doomed)
    assert warnings(team, STATEFUL_SETS, **twin) == ""


def test_a_rolling_update_with_no_room_to_surge_gets_a_warning(team):
    no_room = "a rolling update has no room to surge under the quota pods=4"
    assert warnings(team, DEPLOYMENTS, 3) == warnings(team, DEPLOYMENTS, 4) == "", (
        "of four, one may stop first"
    )
    team.owner.create(PODS, pod(team.namespaces[0]))
    assert no_room in warnings(team, DEPLOYMENTS, 3)
    assert warnings(team, DEPLOYMENTS, 3, strategy={"rollingUpdate": {"maxUnavailable": 1}}) == ""
    assert warnings(team, DEPLOYMENTS, 3, strategy={"type": "Recreate"}) == ""

    running = team.owner.create(DEPLOYMENTS, replicated(team.namespaces[0], "web", 2))
    team.wait_for_usage({"pods": "3"})
    for replicas, is_warned in ((2, False), (3, True)):
        change = {"replicas": replicas, "template": {"metadata": {"labels": {"v": str(replicas)}}}}
        path, merge = (
            DEPLOYMENTS.path(running["metadata"]["namespace"], "web"),
            {"Content-Type": "application/merge-patch+json"},
        )
        team.owner.request("PATCH", path, {"spec": change}, merge, dryRun="All")
        assert (no_room in str(team.owner.warnings)) == is_warned
