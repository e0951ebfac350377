"""The ledger is lost or has two primaries, while webhook processes come, go and are cut off."""

from dataclasses import replace
from itertools import product
from math import inf

import pytest

from enforcement.ledger import journal, lease, member
from enforcement.ledger.journal import Journal
from enforcement.ledger.writer import LedgerWriter
from tenants.runtime.connections import connect
from tests.support.ledger_simulation import COMBINATIONS, UnsafeError, World
from worker.watcher.ledger import members

LIMIT, MANY_SEEDS = 4, 100


@pytest.fixture
def servers(redis, valkey):
    with connect(valkey.url.removesuffix("0") + "1") as second:
        yield [redis, second]


@pytest.fixture
def world(servers, monkeypatch):
    """Two processes have joined an open ledger, and there are no pods."""
    world = World(0, servers, monkeypatch, limit=LIMIT)
    world.settle(rounds=3, seconds_each=0.1)
    world.watchers[0].step()
    for webhook in world.webhooks:
        webhook.member.step()
    world.stored.clear()
    world.watchers[0].step()
    return world


@pytest.mark.parametrize("seeds", [2, pytest.param(MANY_SEEDS, marks=pytest.mark.slow)])
def test_every_run_is_safe_and_fills_the_limit_once_the_faults_end(servers, monkeypatch, seeds):
    admitted = rebuilds = batches = 0
    for seed in range(seeds):
        world = World(seed, servers, monkeypatch)
        world.run()
        admitted, rebuilds = admitted + world.admitted, rebuilds + world.rebuilds
        batches += world.batches
        world.settle(rounds=25, seconds_each=2)
        world.settle(rounds=world.limit // 2 + 3, seconds_each=2)
        assert len(world.stored) == world.limit, f"seed {seed}"
    assert admitted > LIMIT * seeds
    assert rebuilds > seeds
    assert batches > seeds


@pytest.mark.slow
@pytest.mark.parametrize("burst", [1, 2])
@pytest.mark.parametrize("faults", COMBINATIONS, ids="-".join)
def test_each_lasting_fault_is_safe_and_the_limit_fills_afterwards(servers, monkeypatch, faults, burst):
    world = World(0, servers, monkeypatch, limit=40)
    world.outlast(faults, burst)
    world.settle(rounds=50, seconds_each=2)
    assert len(world.stored) == world.limit


def without_text(old, new=""):
    return lambda _: lambda text: text.replace(old, new)


def replacing(owner, name, make):
    return lambda monkeypatch: monkeypatch.setattr(owner, name, make(getattr(owner, name)))


def late_reply_counts(record):
    return lambda self, ledger, *rest: record(self, ledger, *rest) or True


def joins_any_ledger(_):
    def join(self, ledger):
        if self._hand_back(ledger, self._journal.close()):
            self._journal.use(ledger, member.time.monotonic() + lease.DURATION_SECONDS)

    return join


def leaves_at_once(_):
    return lambda self: self._lease.remove([self._name])


def lasts_for_ever(add_batch):
    return lambda self, ledger, key, batch: add_batch(self, ledger, key, replace(batch, usable_until=inf))


SAFEGUARDS = {
    "a batch's pods are handed back": replacing(
        Journal, "close", lambda real: lambda self: [each for each in real(self) if each.key in self._entries]
    ),
    "a batch is closed before it is replaced": replacing(
        Journal, "close_batches", lambda _: lambda self: list(self._batches)
    ),
    "a batch admits only during its lifetime": replacing(Journal, "add_batch", lasts_for_ever),
    "a limit counts the batches": without_text("local counts_batches = true", "local counts_batches = false"),
    "reservations are handed back": replacing(
        member.Member, "_hand_back", lambda real: lambda self, ledger, _: real(self, ledger, [])
    ),
    "a reply from a former ledger does not count": replacing(Journal, "record", late_reply_counts),
    "a renewal runs out": replacing(member, "DURATION_SECONDS", lambda _: 10**6),
    "a process asks the Lease which ledger to use": replacing(member.Member, "_join", joins_any_ledger),
    "a rebuild waits for every member": replacing(
        LedgerWriter, "reopen", lambda real: lambda self, _: real(self)
    ),
    "a silent member may reserve until its renewal ends": replacing(members, "DURATION_SECONDS", lambda _: 0),
    "a member stays listed while it has reservations": replacing(member.Member, "leave", leaves_at_once),
    "a lost Lease had members": replacing(
        lease.LedgerLease, "read_or_create", lambda real: lambda self, **_: real(self, is_first=True)
    ),
    "only its own ledger settles an entry": without_text("args.ledger == id and not is_awaited", "true"),
    "a ledger refuses another's members": without_text("args.ledger and args.ledger ~= (id or '')", "false"),
}


@pytest.mark.slow
@pytest.mark.parametrize("safeguard", SAFEGUARDS)
def test_some_run_is_unsafe_without_each_safeguard(servers, monkeypatch, safeguard):
    edit_script = SAFEGUARDS[safeguard](monkeypatch) or (lambda text: text)

    def run_all():
        for burst, faults in product((1, 2), COMBINATIONS):
            World(0, servers, monkeypatch, edit_script, limit=40).outlast(faults, burst)
        for seed in range(10 * MANY_SEEDS):
            World(seed, servers, monkeypatch, edit_script).run()

    with pytest.raises(UnsafeError):
        run_all()


def test_when_every_process_answers_a_rebuild_takes_no_time_and_keeps_the_writes_in_flight(world):
    world.webhooks[0].admit()
    (slow,) = world.in_flight
    world.in_flight.clear()
    world.servers[0].flushdb()
    world.settle(rounds=5, seconds_each=0)
    assert len(world.stored) == LIMIT - 1, f"the room of {slow} is still reserved"


def test_a_pod_that_came_and_went_is_not_handed_back(world):
    world.settle(rounds=5, seconds_each=0)
    world.stored.clear()
    world.servers[0].flushdb()
    world.settle(rounds=5, seconds_each=0)
    assert len(world.stored) == LIMIT


@pytest.mark.parametrize("is_graceful", [True, False])
def test_only_a_process_that_was_killed_costs_the_wait(world, is_graceful):
    gone = world.webhooks.pop()
    if is_graceful:
        gone.member.leave()
    world.servers[0].flushdb()
    world.settle(rounds=22, seconds_each=2)
    assert len(world.stored) == (LIMIT if is_graceful else 0)
    world.settle(rounds=9, seconds_each=2)
    assert len(world.stored) == LIMIT


def test_a_retried_write_is_handed_back_once_at_its_larger_size():
    kept = Journal()
    kept.use("one", until=0)
    for amount in ("900", "1000", "20"):
        assert kept.record("one", "oil/pods/a", "x", "u1@5", {"cpu|": amount})
    (checked,) = kept.next_entries(10)
    assert kept.record("one", "oil/pods/a", "x", "u1@5", {"memory|": "1"})
    kept.forget([checked])
    assert [each.usage for each in kept.close()] == [{"cpu|": "1000", "memory|": "1"}]
    assert kept.usable_ledger() == journal._NO_LEDGER
