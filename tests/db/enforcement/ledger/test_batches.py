"""A burst of like pods is admitted from batches. test_recovery.py simulates them under faults."""

from itertools import count
from types import SimpleNamespace

import pytest

from enforcement.admission.quota import QuotaAdmission
from enforcement.admission.request import Caller, Request
from enforcement.admission.verdict import UnsureError
from enforcement.ledger.batches import LIFETIME_SECONDS, is_batch, size_for
from enforcement.ledger.client import PREFIX, Bucket, Ledger, Outcome, Write
from enforcement.ledger.journal import Journal
from enforcement.ledger.member import Member
from enforcement.ledger.tree import tree_nodes
from enforcement.ledger.writer import LedgerWriter, Observation, marker_for
from enforcement.policy.ancestors import with_all_ancestors
from enforcement.quota.usage import Usage
from tests.support.objects import pod, quota, tenant

FOREVER = 2**52
ONE_POD = Usage("NotTerminating", {"pods": 1000})


class Harness:
    """One webhook process, and a clock that stands still."""

    def __init__(self, redis, clock, *tenants):
        self.redis, self.clock, self.numbers = redis, clock, count()
        self.tenants = with_all_ancestors(tenants)
        self.writer, self.journal = LedgerWriter(redis), Journal()
        self.writer.claim()
        self.writer.reopen()
        self.writer.replace_tree(tree_nodes(self.tenants.values()))
        for each in tenants:
            self.writer.swap_marker(each.name, "pods", "", marker_for(each))
        self.journal.use(self.writer.ledger, until=FOREVER)
        self.ledger = Ledger(redis, self.journal)
        self.member = Member("one", redis, None, self.journal, announce=lambda: None)

    def reserve(self, pods=1, name=None, by=None, **options):
        uid, by = f"p{next(self.numbers)}", by or self.tenants["oil"]
        write = Write("pods", "a", name or uid, uid, "", Usage(ONE_POD.scope_class, {"pods": pods * 1000}))
        return self.ledger.reserve(by, write, by.limits.on("pods"), **options)

    def burst(self, size, **options):
        return [self.reserve(**options).outcome for _ in range(size)].count(Outcome.RESERVED)

    def pending(self):
        """The names of the pods, and the number of batches."""
        names = [each.name for each in self.writer.reservations_before(FOREVER, 1000)]
        return {name for name in names if not is_batch(name)}, sum(map(is_batch, names))

    def used(self):
        return self.ledger.used([("oil", *self.tenants["oil"].limits.on("pods"))])[0] // 1000


@pytest.fixture
def start(redis, monkeypatch):
    clock = SimpleNamespace(now=1000.0, monotonic=lambda: clock.now)
    for module in ("batches", "client", "journal", "member"):
        monkeypatch.setattr(f"enforcement.ledger.{module}.time", clock)
    return lambda limit, *others: Harness(redis, clock, tenant(quota({"pods": limit})), *others)


def test_a_burst_takes_one_reservation_for_each_batch_and_ends_up_as_if_it_had_none(start):
    harness = start(160)
    assert harness.burst(13) == 13
    assert harness.pending() == ({"p0"}, 2)
    assert harness.used() == 1, "no page, chart or message shows a batch"
    harness.member.replace_batches()
    assert harness.pending() == ({f"p{number}" for number in range(13)}, 0)
    assert harness.used() == 13
    assert harness.redis.keys(f"{PREFIX}freed/*") == [], "no native quota ever counted the unused part"


@pytest.mark.parametrize(
    ("hard", "size"),
    [({"pods": 63}, 0), ({"pods": 64}, 4), ({"pods": 320, "cpu": 16}, 10), ({"pods": "1M", "memory": 1}, 64)],
)
def test_a_batch_is_a_small_part_of_the_tightest_limit(hard, size):
    usage = Usage("", {"pods": 1000, "requests.cpu": 100})
    assert size_for(usage, tenant(quota(hard)).limits.on("pods")) == size


@pytest.mark.parametrize(("used", "batches"), [(119, 1), (120, 0)])
def test_there_is_no_batch_near_a_limit(start, used, batches):
    harness = start(160)
    harness.reserve(pods=used)
    assert harness.burst(2) == 2
    assert harness.pending()[1] == batches


@pytest.mark.parametrize(
    ("gap", "second", "batches"), [(0, {}, 1), (0.5, {}, 0), (0, {"pods": 2}, 0), (0, {"dry_run": True}, 0)]
)
def test_only_a_like_pod_that_follows_closely_starts_a_batch(start, gap, second, batches):
    harness = start(1000)
    harness.reserve()
    harness.clock.now += gap
    assert harness.reserve(**second).outcome is Outcome.RESERVED
    assert harness.pending()[1] == batches


def test_a_pod_that_only_a_batch_keeps_out_waits_and_one_that_is_too_large_is_refused(start):
    harness = start(100)
    harness.burst(2)
    assert harness.reserve(pods=98).outcome is Outcome.BATCHED
    assert [others for _, others in harness.reserve(pods=100).exceeded] == [1000]
    harness.member.replace_batches()
    assert harness.reserve(pods=99).outcome is Outcome.EXCEEDED
    assert harness.reserve(pods=98).outcome is Outcome.RESERVED


def test_a_batch_is_no_outage_to_fall_back_from(start, configure, monkeypatch):
    configure(ledger_fallback=True)
    monkeypatch.setattr("enforcement.admission.quota._COUNT_WAIT_SECONDS", 0)
    harness, obj = start(64), pod("a")
    obj["metadata"]["uid"] = "u1"
    harness.burst(2)
    assert harness.reserve(pods=59).outcome is Outcome.RESERVED
    request, admission = Request(Caller("alice"), "pods", "a", obj), QuotaAdmission(harness.ledger)
    with pytest.raises(UnsureError, match=r"reserved for a burst of new pods\. A retry may work"):
        admission.admit(harness.tenants["oil"], request)
    harness.member.replace_batches()
    assert admission.admit(harness.tenants["oil"], request) == []


def test_a_batch_leaves_a_siblings_guarantee_alone(start):
    gas = tenant({"parent": "oil", "resourceQuotas": {"guaranteed": {"pods": 30}}}, "gas")
    harness = start(100, gas, tenant({"parent": "oil"}, "coal"))
    assert harness.burst(100, by=harness.tenants["coal"]) == 70
    assert harness.pending()[1] == 8
    assert harness.burst(100, by=harness.tenants["gas"]) == 30


def test_a_lowered_limit_or_the_end_of_its_lifetime_ends_a_batch(start):
    harness = start(1000)
    harness.burst(2)
    lowered = tenant(quota({"pods": 1}), generation=2, previous=harness.tenants["oil"])
    assert harness.reserve(by=lowered).outcome is Outcome.EXCEEDED
    harness.reserve(name="in-time")
    harness.clock.now += LIFETIME_SECONDS
    harness.reserve(name="late")
    assert harness.pending() == ({"p0", "late"}, 1)


def test_a_batch_expires_only_after_its_last_pods_time_is_up(start):
    harness = start(1000)
    harness.burst(2)
    first, batch = harness.writer.reservations_before(FOREVER, 2)
    assert batch.made_at >= first.made_at + 1000 * LIFETIME_SECONDS


@pytest.mark.parametrize(("events", "is_pending", "used"), [(0, True, 2), (1, False, 2), (2, False, 1)])
def test_a_pod_that_the_watcher_saw_first_is_not_left_pending(start, events, is_pending, used):
    harness, bucket = start(1000), Bucket("oil", "pods", "a")
    harness.burst(2)
    life = [Observation(bucket, "p1", "p1", 1, ONE_POD), Observation(bucket, "p1", "p1", 2)]
    harness.writer.observe(life[:events], fresh=False)
    harness.member.replace_batches()
    assert ("p1" in harness.pending()[0], harness.used()) == (is_pending, used)


def test_a_repeated_name_goes_to_the_ledger(start):
    harness = start(1000)
    harness.burst(2)
    harness.member.replace_batches()
    assert harness.reserve(name="p1").is_repeat
    assert not harness.reserve(name="other").is_repeat


@pytest.mark.parametrize(("name", "overcharged"), [("stored", ["a"]), ("new", [])])
def test_a_duplicate_from_a_batch_has_its_native_quota_recounted(start, name, overcharged):
    harness = start(1000)
    harness.writer.observe(
        [Observation(Bucket("oil", "pods", "a"), "stored", "old", 1, ONE_POD)], fresh=False
    )
    harness.burst(2)
    harness.reserve(name=name)
    harness.member.replace_batches()
    assert harness.writer.take_overcharged() == overcharged


def test_a_namespace_with_a_hold_gets_no_batch(start):
    harness = start(100)
    harness.writer.hold("oil", "a", {"pods|NotTerminating": "70000"})
    assert harness.burst(2) == 2
    assert harness.pending() == ({"p0", "p1"}, 0)
