"""The room that the ledger holds for a sleeping namespace, against a model."""

import random

from enforcement.ledger.client import Bucket, Ledger, Outcome, Write
from enforcement.ledger.writer import LedgerWriter, Observation, marker_for
from enforcement.quota.usage import Usage
from tests.support.objects import quota, tenant

LIMIT = 6


def pods(count, scope_class="NotTerminating"):
    return Usage(scope_class, {"pods": count * 1000})


def opened(redis):
    oil, writer = tenant(quota({"pods": LIMIT})), LedgerWriter(redis)
    writer.claim()
    writer.reopen()
    writer.swap_marker("oil", "pods", "", marker_for(oil))
    return oil, writer


def admits(redis, oil, namespace, name, usage):
    write = Write("pods", namespace, name, name, "", usage)
    return Ledger(redis).reserve(oil, write, oil.limits.on("pods")).outcome is Outcome.RESERVED


def test_a_namespace_counts_at_no_less_than_its_hold_and_alone_can_fill_it(redis):
    (oil, writer), rng, ledger = opened(redis), random.Random(1), Ledger(redis)
    present, held, refusals = {each: [] for each in "abc"}, dict.fromkeys("abc", 0), 0
    for step in range(250):
        namespace, choice = rng.choice("abc"), rng.random()
        own, others = present[namespace], sum(max(held[k], len(present[k])) for k in "abc" if k != namespace)
        if choice < 0.55:
            fits = others + len(own) < LIMIT
            assert admits(redis, oil, namespace, f"p{step}", pods(1)) == fits
            own += [f"p{step}"] if fits else []
            refusals += not fits and sum(map(len, present.values())) < LIMIT
        elif choice < 0.85 and own:
            name = own.pop()
            writer.observe([Observation(Bucket("oil", "pods", namespace), name, name, step)], fresh=False)
        else:
            held[namespace] = rng.choice([0, len(own), len(own) + 1])
            writer.hold("oil", namespace, pods(held[namespace]).slots() if held[namespace] else {})
        total = sum(max(held[each], len(present[each])) for each in "abc")
        assert ledger.used([("oil", *oil.limits.on("pods"))]) == [total * 1000]
        assert sorted(writer.holds()) == [("oil", each) for each in "abc" if held[each]]
    assert refusals, "a hold must have kept some pod out"


def test_a_replacement_of_another_scope_class_takes_the_held_room_and_no_more(redis):
    oil, writer = opened(redis)
    writer.hold("oil", "a", pods(LIMIT).slots())
    assert not admits(redis, oil, "b", "x", pods(1))
    assert admits(redis, oil, "a", "x", pods(LIMIT, "PriorityClass=high"))
    assert not admits(redis, oil, "a", "y", pods(1))
