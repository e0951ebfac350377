"""Redis, the API server or etcd fails while clients race for quota. The limit must hold throughout."""

import time

import pytest

from tenants.cluster.resources import PODS
from tenants.runtime.connections import connect
from tests.support.ledger import rebuilt_without_the_wait
from tests.support.objects import pod, quota, unique
from tests.support.platform import refused
from tests.support.storm import LIMIT, RECOVERY_SECONDS
from tests.support.waiting import eventually


def test_redis_is_frozen(platform, sandbox, storm):
    unlimited, limited = (
        platform.team({"forceTenantPrefix": True}, namespaces=1),
        platform.team(quota({"pods": 5}), 1),
    )
    to_delete = limited.owner.create(PODS, pod(limited.namespaces[0]))
    with sandbox.frozen("redis"):
        storm.wait_for_refusal("the quota ledger (Redis) is unreachable. A retry may work")
        unlimited.owner.create(PODS, pod(unlimited.namespaces[0]))
        unlimited.owner.create_namespace(unique(f"{unlimited.name}-"))
        with refused("must start with"):
            unlimited.owner.create_namespace(unique("n"))
        limited.owner.remove(PODS, to_delete)
        assert limited.status()["quotas"][0]["hard"] == {"pods": "5"}, "the portal answers without Redis"
    limited.wait_for_usage({"pods": "0"})
    storm.wait_for_recovery()
    assert storm.peak() == LIMIT


def test_the_api_server_restarts(sandbox, storm):
    sandbox.kill("apiserver")
    storm.wait_for_recovery()
    assert storm.peak() == LIMIT


def test_the_watchers_watch_expires(platform, sandbox, storm):
    # The ledger's watches expire too, unless the Lease does first, so only the namespaces' watch is checked.
    expired = "the watch on namespaces expired"
    before = sandbox.log("watcher").count(expired)
    with sandbox.frozen("watcher"):
        # A new API server has no history, so it answers 410 to the watcher's old version.
        sandbox.kill("apiserver")
        eventually(lambda: platform.admin.remove(PODS, storm.team.pods()[0]))
        sandbox.kill("apiserver")
        eventually(storm.team.pods)
    eventually(lambda: sandbox.log("watcher").count(expired) > before)
    storm.wait_for_recovery()
    assert storm.peak() == LIMIT


def test_redis_is_flushed(sandbox, storm):
    with rebuilt_without_the_wait(sandbox), connect(sandbox["redis"]) as redis:
        redis.flushall()
    storm.wait_for_recovery()
    assert storm.peak() == LIMIT


def test_redis_restarts_empty(sandbox, storm):
    with rebuilt_without_the_wait(sandbox):
        sandbox.kill("redis")
    storm.wait_for_recovery()
    assert storm.peak() == LIMIT


def test_redis_restarts_from_an_old_snapshot(sandbox, storm):
    storm.team.save(**quota({"pods": 1}))
    storm.delete(storm.team.pods()[1:])
    storm.team.wait_for_usage({"pods": "1"})
    with connect(sandbox["redis"]) as redis:
        redis.save()
    storm.team.save(**quota({"pods": LIMIT}))
    storm.wait_for_refusal(f"used pods={LIMIT}")
    with rebuilt_without_the_wait(sandbox):
        sandbox.kill("redis")
    (sandbox.folder / "dump.rdb").unlink()
    storm.wait_for_recovery()
    assert storm.peak() == LIMIT


def test_etcd_is_frozen_for_longer_than_the_api_server_waits(sandbox, storm):
    # Free some quota, so that the freeze catches admitted writes on their way to etcd.
    storm.delete(storm.team.pods()[:5])
    with sandbox.frozen("etcd"):
        time.sleep(40)  # longer than the API server's 34 s timeout for a write
    storm.wait_for_recovery()
    assert storm.peak() == LIMIT


def test_the_ledger_matches_the_cluster_after_these_faults(storms):
    if not storms:
        pytest.skip("checks the tenants of the tests above")
    for team in (each.team for each in storms):
        team.wait_for_usage({"pods": str(len(team.pods()))}, seconds=RECOVERY_SECONDS)
