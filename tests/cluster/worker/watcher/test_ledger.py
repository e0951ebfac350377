"""The watcher's ledger code, stepped by hand so that a test can delay a watch or break a kind.

It reads the sandbox's API server, and has a ledger of its own.
"""

import threading

import pytest

from enforcement.cache.tenants import TenantCache
from enforcement.ledger.batches import new_batch_name
from enforcement.ledger.client import Bucket, Ledger, Outcome, Write
from enforcement.ledger.writer import LedgerWriter, marker_for
from enforcement.quota.usage import Usage
from tenants.cluster.errors import UnavailableError
from tenants.cluster.resources import NAMESPACES, PODS, Resource
from tenants.runtime import heartbeats
from tests.support.objects import named, pod, quota, unique
from tests.support.rules import define
from tests.support.waiting import eventually, settles_at
from worker.watcher.ledger.counting import Recounter
from worker.watcher.ledger.pods import BATCH_SIZE, PodReflector
from worker.watcher.ledger.reflectors import NamespaceReflector, ObjectReflector, SessionContext
from worker.watcher.ledger.session import LedgerSession


@pytest.fixture
def team(platform):
    return platform.team(quota({"pods": 5}))


@pytest.fixture
def context(platform, team, redis):
    tenants, writer = TenantCache(platform.admin), LedgerWriter(redis)
    tenants.relist(iter([platform.admin.get(tenants.resource, team.name)]))
    writer.claim()
    writer.reopen()
    heartbeats.beat("webhook", "one", 2**60)
    return SessionContext(platform.admin, tenants, writer, threading.Event())


@pytest.mark.parametrize("was_seen_before", [True, False])
def test_an_adoption_that_the_watch_reports_late_is_counted(platform, team, context, redis, was_seen_before):
    admin, namespaces = platform.admin, NamespaceReflector(context)
    reflectors = {"namespaces": namespaces, "pods": PodReflector(context, namespaces)}
    recounter, (limit,) = Recounter(context, namespaces), context.tenants.get(team.name).limits.on("pods")

    def used():
        recounter.step(reflectors)
        return Ledger(redis).used([(team.name, limit)])[0]

    plain = admin.create_namespace(unique("old"))
    eventually(lambda: admin.create(PODS, pod(plain["metadata"]["name"])))
    if was_seen_before:
        namespaces.on_event(plain, deleted=False)
    adopted = admin.patch(NAMESPACES, plain, {"metadata": {"labels": team.label}})
    eventually(lambda: used() is not None)
    namespaces.on_event(adopted, deleted=False)
    settles_at(used, 1000, seconds=10)


def test_a_kind_that_cannot_be_read_holds_up_no_other_reservation(team, context, redis, monkeypatch):
    def broken(*_):
        raise UnavailableError("its conversion webhook is down", 500)

    session, oil = LedgerSession(context), context.tenants.get(team.name)
    try:
        eventually(
            lambda: session.step() or "/" in context.writer.markers([oil.name])[oil.name].get("pods", "")
        )
        Ledger(redis).reserve(oil, Write("pods", "ns", "a", "uid", "", Usage("", {"pods": 1000})), [])
        (reservation,) = context.writer.reservations_before(2**52, 10)
        monkeypatch.setattr(session.reflectors["pods"], "reread", broken)
        with pytest.raises(UnavailableError):
            session._settle(reservation)
    finally:
        session.stop()
    assert context.writer.reservations_before(2**52, 10) == []
    assert "pods" not in context.writer.markers([oil.name])[oil.name], "its write may have landed unseen"


def test_a_reflector_whose_watch_expires_lists_again_and_finds_what_it_missed(
    platform, team, context, caplog
):
    # A kind that is newer than the cluster, so that version 1 is sure to be too old for it.
    kind = Resource("counted.example.com/v1", "gadgets", "Gadget")
    define(platform.admin, kind)
    (namespace,) = team.add_namespaces(1)
    platform.admin.create(kind, named(namespace, "missed"))
    team.save(**quota({f"count/{kind.qualified}": 5}))
    context.tenants.relist(iter([platform.admin.get(context.tenants.resource, team.name)]))
    reflector = ObjectReflector(context, kind, NamespaceReflector(context))
    reflector._version = "1"
    with caplog.at_level("INFO"):
        reflector.start()
        try:
            settles_at(lambda: context.writer.names(Bucket(team.name, kind.qualified, namespace)), ["missed"])
        finally:
            reflector.stop()
    assert "the watch on gadgets expired" in caplog.text


class TestBatchedPodEvents:
    @pytest.fixture
    def reflector(self, context):
        return PodReflector(context, NamespaceReflector(context))

    @pytest.fixture
    def namespace(self, team):
        return team.add_namespaces(1)[0]

    @pytest.fixture
    def stored(self, namespace):
        def build(name, status=None, **metadata):
            given = {"name": name, "namespace": namespace, "uid": name, "resourceVersion": "1"} | metadata
            return pod(namespace) | {"metadata": given, "status": status or {}}

        return build

    @pytest.fixture
    def used(self, team, context, redis):
        tenant = context.tenants.get(team.name)
        context.writer.swap_marker(team.name, "pods", "", marker_for(tenant))
        return lambda: Ledger(redis).used([(team.name, *tenant.limits.on("pods"))])[0] // 1000

    def test_living_pods_wait_for_the_next_step(self, reflector, stored, used):
        reflector.on_event(stored("a"), deleted=False)
        assert used() == 0
        reflector.catch_up()
        assert used() == 1

    def test_the_expiry_of_a_webhooks_batch_finds_pods_that_the_watch_has_missed(
        self, team, reflector, namespace, used
    ):
        for _ in range(2):
            team.owner.create(PODS, pod(namespace))
        reflector.reread(Bucket(team.name, "pods", namespace), "other")
        assert used() == 0
        reflector.reread(Bucket(team.name, "pods", namespace), new_batch_name())
        assert used() == 2

    def test_a_full_batch_does_not_wait(self, reflector, stored, used):
        for number in range(BATCH_SIZE):
            reflector.on_event(stored(f"p{number}"), deleted=False)
        assert used() == BATCH_SIZE

    @pytest.mark.parametrize(
        ("changes", "deleted"),
        [
            ({}, True),
            ({"status": {"phase": "Succeeded"}}, False),
            ({"deletionTimestamp": "2020-01-01T00:00:00Z", "deletionGracePeriodSeconds": 30}, False),
        ],
    )
    def test_a_pod_that_ends_is_freed_at_once(self, reflector, stored, used, changes, deleted):
        for name in "ab":
            reflector.on_event(stored(name), deleted=False)
        reflector.catch_up()
        reflector.on_event(stored("a", resourceVersion="2", **changes), deleted=deleted)
        assert used() == 1

    def test_a_batched_event_does_not_restore_a_pod_that_a_list_found_gone(self, reflector, stored, used):
        reflector.on_event(stored("gone"), deleted=False)
        reflector.relist(iter([stored("there")]))
        reflector.catch_up()
        assert used() == 1

    def test_no_event_is_lost_while_the_api_server_is_unreachable(
        self, reflector, stored, used, context, monkeypatch
    ):
        def unreachable(*_):
            raise UnavailableError("the API server did not answer")

        reflector.on_event(stored("a"), deleted=False)
        with monkeypatch.context() as patch:
            patch.setattr(context.cluster, "get", unreachable)
            with pytest.raises(UnavailableError):
                reflector.catch_up()
        reflector.catch_up()
        assert used() == 1


def test_a_refused_tenant_is_counted_first_and_the_older_long_list_leaves_it_alone(
    platform, team, context, redis, monkeypatch
):
    monkeypatch.setattr("worker.watcher.ledger.reflectors.PAGE_SIZE", 1)
    monkeypatch.setattr("worker.watcher.ledger.reflectors.MAX_NAMESPACE_LISTS", 0)
    refused = platform.team(quota({"pods": 5}), namespaces=1)
    team.add_namespaces(1)
    for each in (team, refused):
        each.owner.create(PODS, pod(each.namespaces[0]))
    context.tenants.on_event(platform.admin.get(context.tenants.resource, refused.name), deleted=False)
    tenant, observe, seen = context.tenants.get(refused.name), context.writer.observe, []
    limits = tenant.limits.on("pods")

    def used():
        return Ledger(redis).used([(each.name, limits[0]) for each in (team, refused)])

    def refuse_during_the_list(observations, **options):
        if not seen and observations and observations[0].bucket.resource == "pods":
            refused.owner.create(PODS, pod(refused.namespaces[0]))
            write = Write("pods", refused.namespaces[0], "a", "uid", "", Usage("", {"pods": 1000}))
            assert Ledger(redis).reserve(tenant, write, limits).outcome is Outcome.UNCOUNTED
        if seen or (observations and observations[0].bucket.resource == "pods"):
            seen.append(used())
        observe(observations, **options)

    monkeypatch.setattr(context.writer, "observe", refuse_during_the_list)
    namespaces = NamespaceReflector(context)
    reflectors = {"namespaces": namespaces, "pods": PodReflector(context, namespaces)}
    recounter = Recounter(context, namespaces)
    eventually(lambda: recounter.step(reflectors) or None not in used())
    assert [None, 2000] in seen
    assert used() == [1000, 2000]
