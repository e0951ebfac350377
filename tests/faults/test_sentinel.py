"""All of Allotment finds Redis through a Sentinel, which fails over. The limit must hold throughout."""

import sys
from contextlib import ExitStack
from functools import partial

import pytest

from enforcement.ledger.client import Ledger
from tenants.cluster.resources import PODS
from tenants.runtime.connections import connect
from tests.support.ledger import rebuilt_without_the_wait
from tests.support.objects import pod, quota, tenant
from tests.support.platform import Platform, eventually_refused, refused
from tests.support.rules import marked
from tests.support.sandbox import ROOT, Sandbox
from tests.support.second_replica import second_replica
from tests.support.sentinel import NAME, Sentinels
from tests.support.storm import LIMIT, RECOVERY_SECONDS
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def sentinels(tmp_path_factory):
    with ExitStack() as stack:
        yield Sentinels(stack, tmp_path_factory.mktemp("sentinel"), replicas=3)


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory, sentinels):
    command = (
        sys.executable,
        "-P",
        ROOT / "tests/support/sentinel_sandbox.py",
        sentinels.url(0),
        sentinels.url(1),
    )
    with Sandbox(tmp_path_factory.mktemp("sandbox"), command) as running:
        yield running
        assert running.tracebacks() == []


@pytest.fixture(scope="module")
def platform(sandbox):
    return Platform(sandbox)


def test_the_primary_is_killed(sentinels, platform, sandbox, storm):
    old = sentinels.primary
    with rebuilt_without_the_wait(sandbox):
        old.process.kill()
    storm.wait_for_recovery()
    assert storm.peak() == LIMIT
    assert sentinels.primary is not old
    platform.team(quota({"pods": 1}), namespaces=1)  # the portal's and the watcher's tasks reach the worker


@pytest.mark.slow
def test_a_failover_is_ordered_and_the_former_primary_goes_on_answering(sentinels, platform, sandbox, storm):
    old = sentinels.primary
    with rebuilt_without_the_wait(sandbox):
        eventually(lambda: sentinels.client.sentinel_failover(NAME))
    storm.wait_for_recovery()
    assert storm.peak() == LIMIT
    eventually(lambda: old.client.info("replication")["role"] == "slave")
    platform.team(quota({"pods": 1}), namespaces=1)


@pytest.mark.slow
def test_a_replica_that_is_cut_off_with_the_former_primary_stops_admitting(sentinels, platform, sandbox):
    team, old = platform.team(quota({"pods": 3}), namespaces=2), sentinels.primary
    (limit,) = tenant(quota({"pods": 3})).limits.on("pods")

    def cut_off():
        return marked(pod(team.namespaces[1]), labels={"replica": "2"})

    with second_replica(platform, sandbox, ledger_url=f"{old.direct_url}/1"):
        eventually(lambda: team.owner.dry_run(PODS, cut_off()))
        old.relay.close()
        team.owner.create(PODS, cut_off())
        eventually(lambda: sentinels.primary is not old)
        for _ in range(2):
            eventually(lambda: team.owner.create(PODS, pod(team.namespaces[0])), RECOVERY_SECONDS)
        eventually_refused("used pods=3", partial(team.owner.dry_run, PODS, pod(team.namespaces[0])))

        with connect(f"{old.direct_url}/1") as former:
            assert former.info("replication")["role"] == "master"
            assert Ledger(former).used([(team.name, limit)]) == [1000], "by its own account, it has room"
        with refused("cannot confirm that its Redis has the current quota ledger"):
            team.owner.create(PODS, cut_off())
    assert len(team.pods()) == 3
