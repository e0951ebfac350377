"""Redis loses the ledger while writes are in flight, or while a webhook replica comes or goes."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from enforcement.ledger.client import PREFIX
from tenants.cluster.resources import INGRESSES, LEASES, NAMESPACES, PODS
from tenants.labels import LEDGER_LEASE
from tenants.runtime.connections import connect
from tests.support.ledger import lease_of, open_ledger, rebuilt_without_the_wait
from tests.support.objects import pod, quota, unique
from tests.support.platform import race
from tests.support.rules import ingress, marked
from tests.support.second_replica import second_replica
from tests.support.slow_webhook import HELD, holding_writes
from tests.support.storm import LIMIT, RECOVERY_SECONDS
from tests.support.waiting import eventually, settles_at


@pytest.fixture
def ledger(sandbox):
    with connect(sandbox["redis"]) as redis:
        yield redis


def first_verdict(attempt):
    """The first answer that is not an invitation to retry."""
    return eventually(lambda: "A retry may work" not in (error := str(race([attempt])[0])) and error)


def test_a_pod_a_namespace_and_a_host_in_flight_keep_their_room(platform, sandbox, ledger):
    parent = platform.team(quota({"pods": 1}))
    ours = platform.team({"parent": parent.name, "namespaceOptions": {"quota": 2}}, 1)
    theirs, host = platform.team({"parent": parent.name}, 1), f"{unique('app')}.example.com"
    (here,), (there,) = ours.namespaces, theirs.namespaces
    held = [
        partial(ours.owner.create, PODS, marked(pod(here), labels=HELD)),
        partial(ours.owner.create, INGRESSES, marked(ingress(here, host), labels=HELD)),
        partial(ours.owner.create_namespace, unique("n"), HELD),
    ]
    rivals = {
        "limited pods=1": partial(theirs.owner.dry_run, PODS, pod(there)),
        host: partial(theirs.owner.dry_run, INGRESSES, ingress(there, host)),
        "used namespaces=2": partial(ours.owner.dry_run, NAMESPACES, {"metadata": {"name": unique("n")}}),
    }
    assert [first_verdict(each) for each in rivals.values()] == ["None"] * 3
    with ThreadPoolExecutor() as pool:
        with holding_writes(platform):
            with rebuilt_without_the_wait(sandbox):
                writes = [pool.submit(each) for each in held]
                settles_at(lambda: sum(here in each or ours.name in each for each in pending(ledger)), 3)
                ledger.flushall()
            for reason, attempt in rivals.items():
                assert reason in first_verdict(attempt)
            assert not any(each.done() for each in writes)
        assert all(each.result() for each in writes)
    settles_at(lambda: [each for each in pending(ledger) if ours.name in each], [])


def pending(ledger):
    return ledger.zrange(f"{PREFIX}pending", 0, -1)


def test_every_process_of_a_replica_answers_and_a_stopped_one_is_not_waited_for(platform, sandbox, ledger):
    team = platform.team(quota({"pods": 2}), namespaces=2)
    at_second = [marked(pod(each), labels={"replica": "2"}) for each in team.namespaces]
    before = lease_of(sandbox).members.keys()
    with second_replica(platform, sandbox, "--processes=2"):
        settles_at(lambda: len(lease_of(sandbox).members.keys() - before), 2)
        eventually(lambda: team.owner.create(PODS, at_second[0]))
        with rebuilt_without_the_wait(sandbox):
            ledger.flushall()
        eventually(lambda: team.owner.create(PODS, at_second[1]))
    assert lease_of(sandbox).members.keys() <= before
    with rebuilt_without_the_wait(sandbox):
        ledger.flushall()
    assert "used pods=2" in first_verdict(partial(team.owner.dry_run, PODS, pod(team.namespaces[0])))


@pytest.mark.slow
def test_redis_and_the_webhook_are_killed_together(sandbox, storm):
    storm.delete(storm.team.pods()[:5])  # so that writes are in flight
    sandbox.kill("webhook", "redis")
    eventually(lambda: "the rebuild waits for the webhook processes" in sandbox.log("watcher"))
    assert open_ledger(sandbox["redis"]) is None
    storm.wait_for_recovery()
    assert storm.peak() == LIMIT


@pytest.mark.slow
def test_a_deleted_lease_comes_back_and_costs_the_wait(platform, sandbox, storm):
    before = lease_of(sandbox).ledger
    platform.admin.remove(LEASES, platform.admin.get(LEASES, LEDGER_LEASE, "allotment-system"))
    eventually(lambda: "the rebuild waits for the webhook processes unlisted" in sandbox.log("watcher"))
    eventually(lambda: open_ledger(sandbox["redis"]) not in (None, before), RECOVERY_SECONDS)
    storm.wait_for_recovery()
    assert storm.peak() == LIMIT
