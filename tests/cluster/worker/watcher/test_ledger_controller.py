"""A second watcher's ledger controller, on the sandbox's API server, with a ledger and a Lease of its own."""

import threading
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest

from enforcement.cache.tenants import TenantCache
from enforcement.ledger.client import PREFIX
from tenants.cluster.errors import UnavailableError
from tenants.cluster.resources import TENANTS
from tenants.runtime import heartbeats
from tests.support.objects import quota, unique
from tests.support.waiting import eventually, settles_at
from worker.watcher.ledger.controller import LedgerController


@pytest.fixture
def leading(platform, redis, configure):
    """`with leading(tenants):` runs a controller with this cache, whose events the test supplies."""
    configure(namespace=platform.admin.create_namespace(unique("standby-"))["metadata"]["name"])

    @contextmanager
    def lead(tenants):
        stopped = threading.Event()
        lease = SimpleNamespace(is_held=lambda: not stopped.is_set(), is_first=True)
        metering = SimpleNamespace(metering=lambda _: nullcontext(), is_on=False)
        controller = LedgerController(tenants.cluster, tenants, lease, metering)
        heartbeats.beat("webhook", "one", 2**60)
        tenants.synced.set()
        thread = threading.Thread(target=controller.run, args=(stopped,))
        thread.start()
        try:
            yield controller
        finally:
            stopped.set()
            thread.join()

    return lead


def cache_of(platform, *teams):
    tenants = TenantCache(platform.person(""))
    tenants.relist(platform.admin.get(TENANTS, each.name) for each in teams)
    return tenants


def test_a_new_leader_whose_cache_has_missed_a_move_writes_no_tree(platform, leading, redis, monkeypatch):
    monkeypatch.setattr("worker.watcher.ledger.controller._CACHE_SECONDS", 0.1)
    old, new = platform.team(), platform.team(quota({"pods": 3}))
    moving = platform.team({"parent": old.name})
    tenants = cache_of(platform, old, new, moving)
    moving.save(parent=new.name)

    def parents():
        return set(redis.hkeys(f"{PREFIX}tree")) - {moving.name}

    with leading(tenants) as controller:
        eventually(lambda: controller.problem or parents())
        assert parents() == set()
        assert controller.problem == "the quota ledger is unavailable: the watch on tenants is behind"
        tenants.on_event(platform.admin.get(TENANTS, moving.name), deleted=False)
        tenants.newest_version = 2**60  # other tests' tenants have changed too
        settles_at(parents, {new.name})
        assert controller.problem == ""


def test_a_cache_with_a_working_watch_becomes_current(platform):
    tenants = TenantCache(platform.admin)
    tenants.start()
    try:
        team = platform.team()
        tenants.wait_until_current(45)
        assert tenants.get(team.name)
    finally:
        tenants.stop()


def test_a_kind_whose_discovery_fails_is_not_taken_for_absent(platform, leading, monkeypatch):
    unknown = f"widgets.{unique('group')}.example.com"
    team = platform.team(quota({"pods": 3}))
    obj = platform.admin.get(TENANTS, team.name)
    tenants = cache_of(platform)
    tenants.on_event(obj | {"spec": quota({"pods": "3", f"count/{unknown}": "1"})}, deleted=False)
    tenants.newest_version = 2**60
    discover, is_overloaded = tenants.cluster.discover, True

    def overloaded(name):
        if name == "pods" and is_overloaded:
            raise UnavailableError("too many requests", 429)
        return discover(name)

    monkeypatch.setattr(tenants.cluster, "discover", overloaded)
    with leading(tenants) as controller:
        tenant = tenants.get(team.name)
        eventually(lambda: controller.has_counted(tenant, "namespaces"))
        assert (controller.is_absent(unknown), controller.is_absent("pods")) == (True, False)
        assert not controller.has_counted(tenant, "pods")
        is_overloaded = False
        eventually(lambda: controller.has_counted(tenant, "pods"))
