"""Allotment's own processes race each other, are killed, or are paused."""

import os
import signal
from functools import partial

import pytest

from tenants.cluster.resources import (
    CONFIG_MAPS,
    LEASES,
    NAMESPACES,
    PODS,
    RESOURCE_QUOTAS,
    SECRETS,
    SERVICE_ACCOUNTS,
    TENANTS,
    Resource,
)
from tenants.labels import WATCHER_LEASE
from tests.support.objects import named, pod, quota, unique
from tests.support.platform import race, refused
from tests.support.rules import marked
from tests.support.second_replica import second_replica
from tests.support.storm import LIMIT, RECOVERY_SECONDS, Storm
from tests.support.waiting import eventually, settles_at


@pytest.fixture(scope="module", autouse=True)
def failed_write(platform):
    """A tenant with a reservation for a pod that native quota refused. It expires while other tests run."""
    team = platform.team(quota({"pods": 1}), namespaces=2)
    veto = platform.admin.create(
        RESOURCE_QUOTAS, named(team.namespaces[0], "veto", spec={"hard": {"pods": "0"}})
    )
    eventually(
        lambda: platform.admin.get(RESOURCE_QUOTAS, "veto", veto["metadata"]["namespace"])["status"].get(
            "hard"
        )
    )
    eventually(
        lambda: (
            "exceeded quota: veto"
            in str(race([partial(team.owner.dry_run, PODS, pod(team.namespaces[0]))])[0])
        )
    )
    with refused("exceeded quota: veto"):
        team.owner.create(PODS, pod(team.namespaces[0]))
    assert team.used() == {"pods": "1"}
    return team


@pytest.mark.parametrize("process", ["webhook", "watcher", "worker"])
def test_kill_9_in_the_middle_of_a_race(sandbox, storm, process):
    sandbox.kill(process)
    storm.team.save(members=[{"kind": "User", "name": "newcomer", "role": "view"}])
    storm.wait_for_recovery()
    assert storm.peak() == LIMIT


@pytest.mark.slow
def test_sixty_clients_in_three_children_get_their_parents_limit_through_kills(platform, sandbox, storms):
    with Storm(platform, clients=60, namespaces=0, children=3) as storm:
        for process in ("redis", "watcher", "webhook"):
            sandbox.kill(process)
            storm.wait_for_recovery()
        storm.deleting = 0
        settles_at(lambda: len(storm.team.pods()), LIMIT, RECOVERY_SECONDS)
    assert storm.peak() == LIMIT
    storms.append(storm)


def test_a_new_watcher_rewrites_no_status(platform, sandbox):
    team = platform.team(quota({"pods": 1, "count/nothings.example.com": 1}), namespaces=1)
    team.wait_for_usage({"pods": "0"})
    before = platform.admin.get(TENANTS, team.name)["metadata"]["resourceVersion"]
    old = sandbox["pids"]["watcher"]
    os.kill(old, signal.SIGTERM)
    eventually(lambda: sandbox["pids"]["watcher"] != old)
    platform.team(quota({"pods": 1}), namespaces=1)  # ready only once the new watcher has reported
    assert platform.admin.get(TENANTS, team.name)["metadata"]["resourceVersion"] == before


def test_the_fallback_admits_with_a_warning_up_to_the_native_quota(platform, sandbox):
    team = platform.team(quota({"pods": 1}), namespaces=2)
    full, empty = (marked(pod(each), labels={"replica": "2"}) for each in team.namespaces)
    team.owner.create(PODS, pod(team.namespaces[0]))
    with refused("exceeded quota: requested pods=1, used pods=1"):
        team.owner.dry_run(PODS, empty)
    empty_ledger = sandbox["redis"].removesuffix("/1") + "/2"
    with second_replica(platform, sandbox, ledger_url=empty_ledger, ledger_fallback=True):
        eventually(lambda: team.owner.create(PODS, empty))
        assert "only this namespace's own quota was checked" in team.owner.warnings[0]
        with refused("exceeded quota: allotment.quota-0"):
            team.owner.create(PODS, full)
    team.wait_for_usage({"pods": "2"})


def test_64_clients_against_two_replicas_get_exactly_the_limit(platform, sandbox):
    team = platform.team(quota({"pods": LIMIT, "cpu": 100}), namespaces=4)

    def nth_pod(number, cpu="1"):
        obj = pod(team.namespaces[number // 2 % 4], requests={"cpu": cpu})
        obj["metadata"]["labels"] = {"replica": "2"} if number % 2 else {}
        return obj

    too_big = partial(team.owner.dry_run, PODS, nth_pod(1, cpu="101"))
    with second_replica(platform, sandbox):
        eventually(lambda: race([too_big]) and f"tenant {team.name}: exceeded" in sandbox.log("webhook"))
        errors = race([partial(team.owner.create, PODS, nth_pod(number)) for number in range(64)])
    assert errors.count(None) == len(team.pods()) == LIMIT
    assert all(f"used pods={LIMIT}" in str(error) for error in errors if error)
    refused_by_second = sandbox.log("webhook").count(f"tenant {team.name}: exceeded quota: requested pods")
    assert refused_by_second == sum(map(bool, errors[1::2])) >= 32 - LIMIT


def test_a_paused_watcher_that_wakes_after_a_takeover_does_no_harm(platform, sandbox, storms):
    def holder():
        return platform.admin.get(LEASES, WATCHER_LEASE, "allotment-system")["spec"].get("holderIdentity", "")

    with sandbox.another("watcher") as standby:
        with Storm(platform) as storm:
            with sandbox.frozen("watcher"):
                eventually(lambda: f"-{standby.pid}-" in holder())
                storm.wait_for_recovery()
            storm.wait_for_recovery()
            assert f"-{standby.pid}-" in holder()
            standby.send_signal(signal.SIGTERM)
            eventually(lambda: f"-{sandbox['pids']['watcher']}-" in holder())
            storm.wait_for_recovery()
        assert storm.peak() == LIMIT
    storms.append(storm)


def test_with_allotment_wholly_down_only_checked_writes_in_tenants_fail(platform, sandbox):
    team, admin = (
        platform.team(quota({"pods": 5, "secrets": 5, "count/jobs.batch": 5}), namespaces=1),
        platform.admin,
    )
    inside, outside = team.namespaces[0], unique("plain")
    held = pod(inside)
    held["metadata"]["finalizers"] = ["example.com/hold"]
    running = team.owner.create(PODS, held)
    with sandbox.frozen("web", "worker", "watcher", "webhook", "redis"):
        plain = admin.create_namespace(outside)
        eventually(lambda: admin.get(SERVICE_ACCOUNTS, "default", outside))
        admin.create(PODS, pod(outside))
        admin.remove(NAMESPACES, plain)

        admin.patch(
            LEASES, team.owner.create(LEASES, named(inside, spec={})), {"spec": {"holderIdentity": "a"}}
        )
        admin.create(Resource("v1", "endpoints", "Endpoints"), named(inside))
        admin.create(Resource("v1", "events", "Event"), named(inside, involvedObject={"namespace": inside}))
        team.owner.create(CONFIG_MAPS, named(inside))
        admin.patch(PODS, running, {"status": {"message": "fine"}}, "status")
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": running["metadata"]}
        admin.request("POST", f"{PODS.path(inside, running['metadata']['name'])}/eviction", eviction)
        team.owner.patch(PODS, running, {"metadata": {"finalizers": None}})

        checked = [
            partial(admin.create, PODS, pod(inside)),
            partial(admin.create, SECRETS, named(inside)),
            partial(team.owner.create_namespace, unique("n")),
        ]
        assert all("failed calling webhook" in str(error) for error in race(checked))
        settles_at(lambda: admin.get(NAMESPACES, outside), None)
    eventually(lambda: team.owner.create(PODS, pod(inside)))


def test_a_write_that_fails_after_we_allowed_it_is_freed(failed_write):
    failed_write.wait_for_usage({"pods": "0"}, seconds=RECOVERY_SECONDS)
    assert failed_write.owner.create(PODS, pod(failed_write.namespaces[1]))


def test_the_ledger_matches_the_cluster_after_these_faults(storms):
    if not storms:
        pytest.skip("checks the tenants of the tests above")
    for team in (each.team for each in storms):
        team.wait_for_usage({"pods": str(len(team.pods()))}, seconds=RECOVERY_SECONDS)
