"""Bursts of like pods, which are large enough for the webhook to reserve them in batches."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest

from enforcement.ledger.batches import is_batch
from enforcement.ledger.client import PREFIX
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import PODS
from tenants.runtime.connections import connect
from tests.support.objects import pod, quota
from tests.support.platform import refused
from tests.support.rules import marked
from tests.support.second_replica import second_replica
from tests.support.storm import RECOVERY_SECONDS
from tests.support.waiting import eventually

LIMIT = 200


@pytest.fixture
def team(platform):
    return platform.team(quota({"pods": LIMIT}), namespaces=2)


def fill(team, client):
    """Creates pods as fast as it can, through any outage, until the tenant is full."""

    def until_full():
        while True:
            obj = pod(team.namespaces[client % 2])
            try:
                team.owner.create(PODS, marked(obj, labels={"replica": "2"} if client % 4 > 1 else {}))
            except ClusterError as error:
                return "exceeded quota" in str(error)

    eventually(until_full, 2 * RECOVERY_SECONDS)


def race_to_the_limit(sandbox, team, during_a_batch):
    def has_batch():
        return any(is_batch(each) and team.name in each for each in redis.zrange(f"{PREFIX}pending", 0, -1))

    with connect(sandbox["redis"]) as redis, ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(fill, team, number) for number in range(8)]
        eventually(has_batch, interval=0.005)
        during_a_batch(redis)
    for each in clients:
        each.result()
    assert len(team.pods()) <= LIMIT

    def top_up():
        """A write that failed in the outage holds its room until it expires."""
        with suppress(ClusterError):
            team.owner.create(PODS, pod(team.namespaces[0]))
        return len(team.pods()) >= LIMIT

    eventually(top_up, RECOVERY_SECONDS)
    with refused(f"used pods={LIMIT}, limited pods={LIMIT}"):
        team.owner.create(PODS, pod(team.namespaces[0]))
    assert len(team.pods()) == LIMIT


def test_two_replicas_fill_a_limit_exactly_although_redis_is_flushed(platform, sandbox, team):
    with second_replica(platform, sandbox):
        eventually(
            partial(team.owner.dry_run, PODS, marked(pod(team.namespaces[0]), labels={"replica": "2"}))
        )
        race_to_the_limit(sandbox, team, lambda redis: redis.flushall())


@pytest.mark.slow
@pytest.mark.parametrize("victims", [("webhook",), ("webhook", "watcher"), ("webhook", "redis")])
def test_a_killed_replicas_batch_keeps_the_limit_and_then_gives_its_room_back(sandbox, team, victims):
    def kill(_):
        os.killpg(sandbox["pids"]["webhook"], signal.SIGSTOP)  # at once, before it replaces the batch
        sandbox.kill(*victims)

    race_to_the_limit(sandbox, team, kill)
