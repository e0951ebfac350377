"""The ledger's scripts on a real server, against a model of the cluster."""

import os
import signal
from dataclasses import dataclass
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from enforcement.admission.quota import QuotaAdmission
from enforcement.admission.request import Caller, Request
from enforcement.admission.verdict import RefusalError, UnsureError
from enforcement.ledger.client import PREFIX, Bucket, Ledger, Outcome, Write
from enforcement.ledger.journal import Journal
from enforcement.ledger.writer import FencedError, LedgerWriter, Observation, marker_for
from enforcement.quota.usage import NOTHING, Usage
from portal.cli.sandbox.home import free_port
from portal.cli.sandbox.tools import ensure_tools
from tenants.runtime.connections import connect
from tests.support.objects import named, pod, quota, tenant
from tests.support.valkey import Valkey, follow
from tests.support.waiting import eventually

HUGE = 10**18  # amounts that a double cannot add exactly
SPEC = {
    "resourceQuotas": {
        "items": [{"hard": {"memory": "7P"}}, {"hard": {"pods": 1}, "scopes": ["Terminating"]}]
    },
    "namespaceOptions": {"caps": {"a": {"hard": {"memory": "4P"}}}},
}
FOREVER = 2**52


def usage(size, terminating=False):
    return Usage(
        "Terminating" if terminating else "NotTerminating", {"pods": 1000, "requests.memory": size * HUGE - 1}
    )


def bucket(namespace="a"):
    return Bucket("oil", "pods", namespace)


def opened(redis, oil):
    writer = LedgerWriter(redis)
    writer.claim()
    writer.reopen()
    writer.swap_marker("oil", "pods", "", marker_for(oil))
    return writer


@dataclass(frozen=True)
class Stored:
    uid: str
    version: int
    usage: Usage


places = st.tuples(st.sampled_from("ab"), st.sampled_from("xy"))
usages = st.builds(usage, st.integers(1, 4), st.booleans())
picks = st.integers(0, 99)


class Cluster(RuleBasedStateMachine):
    def __init__(self, redis):
        super().__init__()
        redis.flushall()
        self.redis, self.oil, self.ledger = redis, tenant(SPEC), Ledger(redis)
        self.writer = opened(redis, self.oil)
        self.limits = self.oil.limits.on("pods", "a")
        self.objects, self.in_flight, self.events, self.delivered, self.numbers = {}, [], [], 0, count(1)

    def observation(self, place, stored, deleted=False):
        if stored is None:
            return Observation(bucket(place[0]), place[1])
        return Observation(
            bucket(place[0]), place[1], stored.uid, stored.version, None if deleted else stored.usage
        )

    @rule(place=places, wanted=usages, update=st.booleans())
    def admit(self, place, wanted, update):
        old = self.objects.get(place) if update else None
        before = old.usage if old else NOTHING
        write = Write(
            "pods",
            *place,
            old.uid if old else f"u{next(self.numbers)}",
            str(old.version) if old else "",
            wanted,
        )
        raised = [
            each
            for each in self.oil.limits.on("pods", place[0])
            if each.amount_in(wanted) > each.amount_in(before)
        ]
        if (
            not wanted.exceeds(before)
            or self.ledger.reserve(self.oil, write, raised).outcome is Outcome.RESERVED
        ):
            self.in_flight.append(write)

    @precondition(lambda self: self.in_flight)
    @rule(pick=picks, succeeds=st.integers(0, 4))
    def finish_a_write(self, pick, succeeds):
        write = self.in_flight.pop(pick % len(self.in_flight))
        place = (write.namespace, write.name)
        current = self.objects.get(place)
        if succeeds and write.base_version == (str(current.version) if current else ""):
            self.objects[place] = Stored(write.uid, next(self.numbers), write.usage)
            self.events.append(self.observation(place, self.objects[place]))

    @rule(place=places)
    def delete(self, place):
        if gone := self.objects.pop(place, None):
            self.events.append(
                self.observation(place, Stored(gone.uid, next(self.numbers), gone.usage), deleted=True)
            )

    @precondition(lambda self: self.delivered < len(self.events))
    @rule()
    def deliver_an_event_late(self):
        self.writer.observe([self.events[self.delivered]], fresh=False)
        self.delivered += 1

    @rule(pick=picks)
    def repeat_events(self, pick):
        self.delivered -= pick % (self.delivered + 1)

    @rule(lose_events=st.booleans())
    def list_again(self, lose_events):
        everywhere = [(namespace, name) for namespace in "ab" for name in "xy"]
        self.writer.observe(
            [self.observation(place, self.objects.get(place)) for place in everywhere], fresh=True
        )
        if lose_events:
            self.events, self.delivered = [], 0

    @rule()
    def expire(self):
        undecided = {(write.namespace, write.name) for write in self.in_flight}
        for reservation in self.writer.reservations_before(FOREVER, 100):
            place = (reservation.bucket.namespace, reservation.name)
            if place not in undecided:
                self.writer.observe([self.observation(place, self.objects.get(place))], fresh=True)
                self.writer.expire(reservation)

    def readings(self):
        truth = [
            sum(
                limit.amount_in(each.usage)
                for (namespace, _), each in self.objects.items()
                if limit.namespace in ("", namespace)
            )
            for limit in self.limits
        ]
        return truth, self.ledger.used(("oil", limit) for limit in self.limits)

    @invariant()
    def never_over_a_limit_and_never_undercounted(self):
        for limit, real, booked in zip(self.limits, *self.readings(), strict=True):
            assert real <= limit.hard
            assert real <= booked

    def teardown(self):
        self.in_flight.clear()
        while self.delivered < len(self.events):
            self.deliver_an_event_late()
        self.expire()
        truth, booked = self.readings()
        assert booked == truth
        self.objects.clear()
        self.list_again(lose_events=True)
        assert set(self.writer.take_overcharged()) <= set("ab")
        freed = self.redis.keys(f"{PREFIX}freed/*")
        assert -1 not in map(self.redis.ttl, freed), "each of them expires"
        assert set(self.redis.keys()) - set(freed) == {f"{PREFIX}meta", f"{PREFIX}counted/oil"}


def test_the_ledger_is_safe_with_late_repeated_and_lost_events_and_exact_at_rest(redis):
    run_state_machine_as_test(
        lambda: Cluster(redis), settings=settings(max_examples=60, stateful_step_count=60)
    )


@pytest.fixture
def harness(redis):
    class Harness:
        oil = tenant(quota({"pods": 1}))
        ledger, writer = Ledger(redis), opened(redis, oil)

        def reserve(self, name="x", uid="u1", by=None):
            write = Write("pods", "a", name, uid, "", usage(1))
            return self.ledger.reserve(by or self.oil, write, self.oil.limits.on("pods")).outcome

    return Harness()


def test_a_late_deletion_of_the_old_pod_does_not_free_its_replacement(harness):
    harness.writer.observe([Observation(bucket(), "x", "old", 1, usage(1))], fresh=False)
    assert harness.reserve("x", "new") is Outcome.RESERVED
    harness.writer.observe([Observation(bucket(), "x", "old", 2)], fresh=False)
    assert harness.reserve("y") is Outcome.EXCEEDED
    harness.writer.observe([Observation(bucket(), "x", "new", 4)], fresh=False)
    assert harness.reserve("y") is Outcome.RESERVED


def test_after_a_deletion_the_native_quota_must_be_known_to_have_room(harness):
    (limit,) = limits = tenant(quota({"pods": 3})).limits.on("pods")

    def reserve(name, ceilings, namespace="a"):
        write = Write("pods", namespace, name, name, "", usage(1))
        return harness.ledger.reserve(harness.oil, write, limits, native_ceilings=ceilings)

    for name in "xy":
        observe(harness, 1, 1, name)
    harness.writer.observe([Observation(bucket(), name, "u1", 2) for name in "xy"], fresh=False)
    assert reserve("p", {}).outcome is Outcome.RESERVED, "it fits even if both still count"
    assert reserve("q", {}).lagging == [(limit, 1000)]
    assert reserve("q", {limit: 1000}).outcome is Outcome.LAGGING
    assert reserve("q", {limit: 2000}).outcome is Outcome.RESERVED
    assert reserve("r", {limit: 2000}).outcome is Outcome.LAGGING, "that room is taken"
    assert reserve("q", {limit: 0}).is_repeat, "a duplicate must get its 409"
    assert reserve("r", {}, namespace="b").outcome is Outcome.RESERVED
    assert reserve("s", {limit: 9000}).outcome is Outcome.EXCEEDED


def update(harness, size, base="5"):
    write = Write("pods", "a", "x", "u1", base, usage(size))
    assert harness.ledger.reserve(harness.oil, write, []).outcome is Outcome.RESERVED


def charged(harness):
    """The memory in the ledger, in sizes."""
    (limit,) = tenant(quota({"requests.memory": "7P"})).limits.on("pods")
    return round(harness.ledger.used([("oil", limit)])[0] / HUGE)


def observe(harness, version, size, name="x", terminating=False):
    harness.writer.observe(
        [Observation(bucket(), name, "u1", version, usage(size, terminating))], fresh=False
    )


def test_an_update_stays_reserved_until_the_object_is_past_the_version_it_was_made_against(harness):
    update(harness, size=3, base="5")
    observe(harness, version=5, size=1)
    assert charged(harness) == 3
    observe(harness, version=6, size=1)
    assert charged(harness) == 1


def test_a_smaller_concurrent_update_does_not_lower_a_reservation(harness):
    update(harness, size=3)
    update(harness, size=2)
    assert charged(harness) == 3


def test_a_late_event_does_not_replace_a_newer_one(harness):
    observe(harness, version=6, size=3)
    observe(harness, version=5, size=1)
    assert charged(harness) == 3
    observe(harness, version=7, size=1)
    assert charged(harness) == 1


@pytest.mark.parametrize(
    ("scopes", "others"), [([], 3000), (["Terminating"], 1000), (["NotTerminating"], 2000)]
)
def test_a_limit_adds_up_exactly_the_classes_in_its_scope(harness, scopes, others):
    for name, terminating in (("p", True), ("q", False), ("r", False)):
        observe(harness, 1, 1, name, terminating)
    write = Write("pods", "a", "x", "u2", "", usage(1, scopes == ["Terminating"]))
    for room, exceeded in ((0, [others]), (1, [])):
        item = {"hard": {"pods": others // 1000 + room}, "scopes": scopes}
        limits = tenant({"resourceQuotas": {"items": [item]}}).limits.on("pods")
        assert [used for _, used in harness.ledger.reserve(harness.oil, write, limits).exceeded] == exceeded


def test_hammering_one_name_does_not_grow_its_entry(harness):
    assert {harness.reserve(uid=f"u{number}") for number in range(100)} == {Outcome.RESERVED}
    assert len(harness.writer.reservations_before(FOREVER, 100)) == 17


def test_a_reservation_that_was_renewed_does_not_expire(harness):
    harness.reserve()
    (reservation,) = harness.writer.reservations_before(FOREVER, 9)
    harness.writer.expire(reservation._replace(made_at=reservation.made_at - 1))
    assert harness.reserve("y") is Outcome.EXCEEDED
    harness.writer.expire(reservation)
    assert harness.reserve("y") is Outcome.RESERVED


def test_only_the_latest_writer_can_write(harness, redis):
    harness.reserve()
    successor, deletion = LedgerWriter(redis), [Observation(bucket(), "x", "u1", 2)]
    assert not successor.claim(harness.writer.ledger)
    with pytest.raises(FencedError, match="another watcher"):
        harness.writer.observe(deletion, fresh=False)
    assert harness.reserve("y") is Outcome.EXCEEDED
    successor.observe(deletion, fresh=False)
    assert harness.reserve("y") is Outcome.RESERVED


def test_a_generation_that_may_have_had_no_limit_voids_the_count(harness):
    second = tenant(quota({"pods": 1}), generation=2, previous=harness.oil)
    assert harness.reserve(by=tenant(quota({"pods": 1}), generation=3, previous=second)) is Outcome.RESERVED
    unlimited = tenant({}, generation=2, previous=harness.oil)
    assert (
        harness.reserve(by=tenant(quota({"pods": 1}), generation=3, previous=unlimited)) is Outcome.UNCOUNTED
    )
    harness.writer.swap_marker("oil", "pods", marker_for(harness.oil), marker_for(second))
    assert harness.reserve() is Outcome.STALE


def test_a_copy_from_another_run_of_the_server_is_not_trusted(harness, redis, valkey):
    redis.save()
    valkey.restart()
    redis.connection_pool.disconnect()
    assert redis.exists(f"{PREFIX}counted/oil")
    assert harness.reserve() is Outcome.REBUILDING
    writer = LedgerWriter(redis)
    assert writer.claim(harness.writer.ledger)
    assert writer.clock()[1] > 0, "it must wait for the writes in flight"
    assert harness.reserve() is Outcome.REBUILDING


def test_a_failover_that_loses_a_reservation_is_noticed_and_so_is_the_way_back(harness, redis, tmp_path):
    with Valkey(ensure_tools(), tmp_path, free_port()) as server, connect(server.url) as standby:
        follow(standby, redis)
        standby.replicaof("NO", "ONE")
        assert harness.reserve() is Outcome.RESERVED, "gaining and losing a replica pauses nothing"
        on_first, harness.ledger = harness.ledger, Ledger(standby)
        assert standby.exists(f"{PREFIX}counted/oil")
        assert harness.reserve("y") is Outcome.REBUILDING

        # The first server never restarted, but what it holds now lacks the reservation.
        try:
            follow(redis, standby)
        finally:
            redis.replicaof("NO", "ONE")
    harness.ledger = on_first
    assert harness.reserve("y") is Outcome.REBUILDING
    opened(redis, harness.oil)
    assert harness.reserve("y") is Outcome.RESERVED


def test_a_server_that_may_evict_is_refused(harness, redis):
    redis.config_set("maxmemory-policy", "allkeys-lru")
    try:
        assert harness.reserve() is Outcome.EVICTING
        with pytest.raises(FencedError, match="needs maxmemory-policy noeviction"):
            harness.writer.clock()
    finally:
        redis.config_set("maxmemory-policy", "noeviction")
    assert harness.reserve() is Outcome.REBUILDING


def test_the_fallback_admits_loudly_during_an_outage_and_then_asks_for_a_recount(
    harness, valkey, configure, caplog
):
    admission, obj = QuotaAdmission(harness.ledger), pod("a")
    obj["metadata"]["uid"] = "u1"
    request = Request(Caller("alice"), "pods", "a", obj)
    os.kill(valkey.process.pid, signal.SIGSTOP)
    try:
        with pytest.raises(UnsureError, match=r"ledger \(Redis\) is unreachable. A retry may work"):
            admission.admit(harness.oil, request)
        configure(ledger_fallback=True)
        (warning,) = admission.admit(harness.oil, request)
    finally:
        os.kill(valkey.process.pid, signal.SIGCONT)
    assert "only this namespace's own quota was checked" in warning
    assert "unchecked" in caplog.records[-1].message
    admission.report_unreserved_writes()
    assert harness.reserve() is Outcome.UNCOUNTED


def test_a_retry_is_offered_only_for_a_kind_that_can_be_counted(harness, configure, monkeypatch):
    monkeypatch.setattr("enforcement.admission.quota._COUNT_WAIT_SECONDS", 0.1)
    admission, oil = QuotaAdmission(harness.ledger), tenant(quota({"secrets": 1}))
    secret = named("a")
    secret["metadata"]["uid"] = "u1"
    request = Request(Caller("alice"), "secrets", "a", secret)
    with pytest.raises(RefusalError, match="adds secrets to the chart's countedKinds") as refused:
        admission.admit(oil, request)
    assert refused.value.code == 403
    configure(counted_kinds="secrets")
    with pytest.raises(UnsureError, match=r"its secrets are being counted\. A retry may work"):
        admission.admit(oil, request)


def test_a_server_that_hides_its_eviction_policy_works_until_it_drops_a_key(tmp_path, monkeypatch):
    hiding = """local real = redis
    local redis = setmetatable({call = function(...)
      local answer = real.call(...)
      return ... == 'INFO' and string.gsub(answer, 'maxmemory_policy', 'hidden') or answer
    end}, {__index = real})
    """
    oil, write = tenant(SPEC), Write("pods", "a", "x", "uid", "", usage(1))
    with Valkey(ensure_tools(), tmp_path, port := free_port()), connect(f"redis://127.0.0.1:{port}") as redis:
        register = redis.register_script
        monkeypatch.setattr(redis, "register_script", lambda text: register(hiding + text))
        redis.config_set("maxmemory-policy", "volatile-random")
        opened(redis, oil)
        assert Ledger(redis).reserve(oil, write, oil.limits.on("pods")).outcome is Outcome.RESERVED
        redis.set("passing", "x" * 2**20, ex=600)
        redis.config_set("maxmemory", redis.info()["used_memory"] - 2**19)
        eventually(lambda: redis.info()["evicted_keys"])
        redis.config_set("maxmemory", 0)
        assert Ledger(redis).reserve(oil, write, oil.limits.on("pods")).outcome is Outcome.REBUILDING


def test_a_process_that_falls_back_asks_for_a_recount_only_once_it_can_reserve(redis, configure, monkeypatch):
    configure(ledger_fallback="true")
    monkeypatch.setattr("enforcement.admission.quota._COUNT_WAIT_SECONDS", 0)
    oil, journal, obj = tenant(quota({"pods": 5})), Journal(), pod("a")
    obj["metadata"]["uid"] = "u1"
    writer, request = opened(redis, oil), Request(Caller("alice"), "pods", "a", obj)
    unconfirmed = QuotaAdmission(Ledger(redis, journal))
    for _ in range(2):
        (warning,) = unconfirmed.admit(oil, request)
        assert "cannot confirm" in warning
    assert QuotaAdmission(Ledger(redis)).admit(oil, request) == [], "another replica still reserves"

    journal.use(writer.ledger, until=FOREVER)
    unconfirmed.report_unreserved_writes()
    assert writer.markers(["oil"]) == {"oil": {}}
