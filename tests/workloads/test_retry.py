"""Refused workloads get their pods once there is room, although their controllers have backed off."""

import json
import subprocess
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import wraps

import pytest

from portal.cli.sandbox.services import ALLOTMENT
from tenants.cluster import resources as kinds
from tenants.labels import RETRIED_AT, annotations_of
from tests.support.back_off import deepen_back_off, pod_owners, workload
from tests.support.break_glass import break_glass
from tests.support.objects import claim, pod, quota
from tests.support.waiting import eventually, settles_at
from tests.support.workloads import behaving

KINDS = (kinds.DEPLOYMENTS, kinds.REPLICATION_CONTROLLERS, kinds.STATEFUL_SETS, kinds.DAEMON_SETS, kinds.JOBS)


def apply(team, *objects):
    """Returns the manifest."""
    manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    done = team.platform.sandbox.kubectl("apply", "--server-side", "-f", "-", stdin=manifest)
    assert done.returncode == 0, done.stderr
    return manifest


def start(team, *wanted):
    objects = (each.typed(workload(each, team.namespaces[0])) for each in wanted)
    manifest = apply(team, *(behaving(each, run_seconds="forever") for each in objects))
    deepen_back_off(team.platform.admin, team.namespaces[:1], len(wanted))
    assert team.owner.items(kinds.PODS, team.namespaces[0]) == []
    return manifest


def retries(team):
    owners = pod_owners(team.platform.admin, team.namespaces[:1])
    return [annotations_of(obj).get(RETRIED_AT) for _, obj in owners]


class NotRetriedError(AssertionError):
    """The pods came, but from the controller's own timer."""


def repeated_if_a_timer_wins(test):
    """A timer from an early, short back-off can stay pending, and fire just as the room appears.

    Such a run shows nothing. Without Allotment's retries, every run still fails.
    """

    @wraps(test)
    def run(**fixtures):
        for _ in range(3):
            with suppress(NotRetriedError):
                return test(**fixtures)
        return test(**fixtures)

    return run


def wait_for_retried_pods(team, count, seconds=20):
    """The annotation shows that the pods did not come from the end of a back-off alone."""
    settles_at(lambda: len(team.owner.items(kinds.PODS, team.namespaces[0])), count, seconds)
    if not all(retries(team)):
        raise NotRetriedError(retries(team))


@repeated_if_a_timer_wins
def test_a_raise_retries_every_kind_and_leaves_no_drift(sandbox, new_team):
    team = new_team(quota({"pods": 0}))
    manifest = start(team, *KINDS)
    assert retries(team) == [None] * 5

    team.save(**quota({"pods": 5}))
    wait_for_retried_pods(team, 5)
    generations = {
        obj["metadata"]["generation"] for _, obj in pod_owners(team.platform.admin, team.namespaces)
    }
    assert generations == {1}
    compared = sandbox.kubectl("diff", "--server-side", "-f", "-", stdin=manifest)
    assert (compared.returncode, compared.stdout) == (0, "")


@repeated_if_a_timer_wins
def test_a_siblings_deletion_retries_a_workload_only_once_its_pod_fits(platform, new_team):
    parent = platform.team(quota({"requests.cpu": "100m"}))
    team, sibling = (new_team({"parent": parent.name}) for _ in range(2))
    small, large = (
        sibling.owner.create(kinds.PODS, pod(sibling.namespaces[0], requests={"cpu": each}))
        for each in ("10m", "90m")
    )
    start(team, kinds.DEPLOYMENTS)
    sibling.owner.remove(kinds.PODS, small)
    parent.wait_for_usage({"requests.cpu": "90m"})
    assert retries(team) == [None]
    sibling.owner.remove(kinds.PODS, large)
    wait_for_retried_pods(team, 1)


@repeated_if_a_timer_wins
def test_a_stateful_set_is_retried_once_its_claim_fits(new_team):
    team = new_team(quota({"requests.storage": "1Gi"}), namespaces=2)
    unused = team.owner.create(kinds.CLAIMS, claim(team.namespaces[1]))
    database = workload(kinds.STATEFUL_SETS, team.namespaces[0])
    database["spec"]["volumeClaimTemplates"] = [claim("", "data")]
    team.owner.create(kinds.STATEFUL_SETS, database)
    deepen_back_off(team.platform.admin, team.namespaces, 1)
    assert retries(team) == [None]
    team.owner.remove(kinds.CLAIMS, unused)
    wait_for_retried_pods(team, 1)


@pytest.mark.slow
@pytest.mark.parametrize("where", ["native", "environment", "guarantee", "rule"])
@repeated_if_a_timer_wins
def test_any_change_that_admits_the_pod_retries_it(platform, new_team, where):
    def spec(pods):
        return {
            "native": {"resourceQuotas": {"scope": "Namespace", "items": [{"hard": {"pods": pods}}]}},
            "environment": {"environments": {"dev": {"hard": {"pods": pods}}}},
            "guarantee": {"resourceQuotas": {"guaranteed": {"pods": 1 - pods}}},
            "rule": {"containerRegistries": {"allowed": ["registry.example.com" if pods else "other.test"]}},
        }[where]

    under = {"parent": platform.team(quota({"pods": 1})).name} if where == "guarantee" else {}
    changed = new_team(spec(0) | under, namespaces=0)
    team = new_team(under, namespaces=0) if under else changed
    team.add_namespaces(1, "dev" if where == "environment" else None)
    start(team, kinds.DEPLOYMENTS, *([kinds.JOBS] if where == "rule" else []))
    before = retries(team)
    changed.save(**spec(1))
    wait_for_retried_pods(team, len(before))
    assert retries(team) != before


@pytest.mark.slow
@repeated_if_a_timer_wins
def test_the_end_of_the_webhooks_outage_retries_what_nobody_saw_refused(sandbox, new_team):
    team = new_team(quota({"pods": 5}))
    sandbox.kill("webhook")
    with sandbox.frozen("webhook"):  # before it listens, so that each call fails at once
        start(team, *KINDS)
        assert retries(team) == [None] * 5
    wait_for_retried_pods(team, 5)


@pytest.mark.slow
@repeated_if_a_timer_wins
def test_a_workload_is_retried_although_redis_and_the_watcher_have_lost_everything(sandbox, new_team):
    team = new_team(quota({"pods": 1}))
    sandbox.kill("redis")
    with sandbox.frozen("redis"):
        start(team, kinds.DEPLOYMENTS)
        sandbox.kill("watcher")
    wait_for_retried_pods(team, 1, seconds=90)


@pytest.mark.slow
@repeated_if_a_timer_wins
def test_the_doctor_sees_a_webhook_without_the_lease_and_its_return_retries(platform, sandbox, new_team):
    def doctor():
        command, environment = [*ALLOTMENT, "doctor"], sandbox.environment("worker")
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    def has_ended_its_first_retries():
        """Those are at most 4 s apart."""
        (last,) = retries(team)
        return last and datetime.now(UTC) - datetime.fromisoformat(last) > timedelta(seconds=6)

    team, admin = new_team(quota({"pods": 0})), platform.admin
    start(team, kinds.DEPLOYMENTS)
    problem = "cannot renew the Lease allotment-ledger"
    role = admin.get(kinds.ROLES, "allotment:webhook", "allotment-system")
    others = [each for each in role["rules"] if "leases" not in each["resources"]]
    admin.patch(kinds.ROLES, role, {"rules": others})
    try:
        eventually(lambda: problem in doctor())
        team.save(**quota({"pods": 1}))
        eventually(has_ended_its_first_retries)
        before = retries(team)
    finally:
        admin.patch(kinds.ROLES, role, {"rules": role["rules"]})
    wait_for_retried_pods(team, 1)
    assert retries(team) != before
    assert problem not in doctor()


@pytest.mark.slow
@repeated_if_a_timer_wins
def test_break_glass_retries_what_the_webhook_refused(platform, new_team):
    team = new_team({"containerRegistries": {"allowed": ["other.test"]}})
    start(team, kinds.DEPLOYMENTS)
    with break_glass(platform):
        wait_for_retried_pods(team, 1)
