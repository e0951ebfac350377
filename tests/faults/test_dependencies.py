"""Redis, the API server and etcd fail in the middle of a race. The `storm` fixture checks the outcome."""

import time

from tenants.cluster.resources import PODS
from tenants.runtime.connections import connect
from tests.support.objects import pod, quota, unique
from tests.support.platform import refused
from tests.support.storm import LIMIT
from tests.support.waiting import eventually

REBUILDING = "the quota ledger is being rebuilt"


def test_redis_is_frozen(platform, sandbox, storm):
    unlimited, limited = (
        platform.team({"forceTenantPrefix": True}, namespaces=1),
        platform.team(quota({"pods": 5}), 1),
    )
    doomed = limited.owner.create(PODS, pod(limited.namespaces[0]))
    with sandbox.frozen("redis"):
        storm.wait_for_refusal("the quota ledger (Redis) is unreachable. A retry may work")
        unlimited.owner.create(PODS, pod(unlimited.namespaces[0]))
        unlimited.owner.create_namespace(unique(f"{unlimited.name}-"))
        with refused("must start with"):
            unlimited.owner.create_namespace(unique("n"))
        limited.owner.remove(PODS, doomed)
        assert limited.status()["quotas"][0]["hard"] == {"pods": "5"}, "the portal answers without Redis"
    limited.wait_for_usage({"pods": "0"})


def test_the_api_server_restarts(sandbox, storm):
    sandbox.kill("apiserver")


def test_the_watchers_watch_expires(platform, sandbox, storm):
    # The ledger's own watches expire too, unless the Lease lapses first. test_bookkeeping.py has their case.
    expired = "the watch on namespaces expired"
    before = sandbox.log("watcher").count(expired)
    with sandbox.frozen("watcher"):
        # A new API server has no history, so it answers 410 to the watcher's old version.
        sandbox.kill("apiserver")
        eventually(lambda: platform.admin.remove(PODS, storm.team.pods()[0]))
        sandbox.kill("apiserver")
        eventually(storm.team.pods)
    eventually(lambda: sandbox.log("watcher").count(expired) > before)


def test_redis_is_flushed(sandbox, storm):
    with connect(sandbox["redis"]) as redis:
        redis.flushall()
    storm.wait_for_refusal(REBUILDING)


def test_redis_restarts_empty(sandbox, storm):
    sandbox.kill("redis")
    storm.wait_for_refusal(REBUILDING)


def test_redis_restarts_from_an_old_snapshot(sandbox, storm):
    storm.team.save(**quota({"pods": 1}))
    storm.delete(storm.team.pods()[1:])
    storm.team.wait_for_usage({"pods": "1"})
    with connect(sandbox["redis"]) as redis:
        redis.save()
    storm.team.save(**quota({"pods": LIMIT}))
    storm.wait_for_refusal(f"used pods={LIMIT}")
    sandbox.kill("redis")
    storm.wait_for_refusal(REBUILDING)
    (sandbox.folder / "dump.rdb").unlink()


def test_etcd_is_frozen_for_longer_than_the_api_server_waits(sandbox, storm):
    # With room, so that the freeze catches admitted writes on their way to etcd.
    storm.delete(storm.team.pods()[:5])
    with sandbox.frozen("etcd"):
        time.sleep(40)  # the fault itself, and no wait for anything
