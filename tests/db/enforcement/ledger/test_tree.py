"""Trees of tenants in the ledger's scripts, against a model that adds everything up afresh."""

import random
from collections import Counter
from itertools import count

import pytest

from enforcement.ledger.client import Bucket, Ledger, Outcome, Write
from enforcement.ledger.readings import read_guarantees
from enforcement.ledger.tree import tree_nodes
from enforcement.ledger.writer import LedgerWriter, Observation, marker_for
from enforcement.policy.ancestors import with_ancestors
from enforcement.quota.usage import Usage
from tests.support.objects import tenant

NAMES = "abcdef"


def spec(parent=None, limit=None, guaranteed=None):
    quotas = {"items": [{"hard": {"pods": limit}}] if limit is not None else []}
    return {"parent": parent, "resourceQuotas": quotas | {"guaranteed": {"pods": guaranteed or 0}}}


class Forest:
    """Each pod is stored, or only reserved. Its size stands for so many pods."""

    def __init__(self, redis, **specs):
        self.ledger, self.writer = Ledger(redis), LedgerWriter(redis)
        self.writer.claim()
        self.writer.reopen()
        self.settings, self.pods, self.numbers = specs, {}, count()
        self.publish()

    def link(self):
        alone = {name: tenant(spec(**each), name) for name, each in self.settings.items()}
        return {name: with_ancestors(each, alone.get) for name, each in alone.items()}

    def publish(self):
        self.tenants = self.link()
        self.writer.replace_tree(tree_nodes(self.tenants.values()))
        for each in self.tenants.values():
            self.writer.swap_marker(each.name, "pods", "", marker_for(each))

    def admit(self, name, size=1, view=None):
        view, pod = view or self.tenants[name], f"p{next(self.numbers)}"
        write = Write("pods", f"{name}-ns", pod, pod, "", Usage("NotTerminating", {"pods": size * 1000}))
        outcome = self.ledger.reserve(view, write, view.limits.on("pods")).outcome
        if outcome is Outcome.RESERVED:
            self.pods[pod] = name, size, write
        return outcome

    def observe(self, pod, *, deleted):
        name, _, write = self.pods.pop(pod) if deleted else self.pods[pod]
        seen = Observation(
            Bucket(name, "pods", write.namespace), pod, pod, 1, None if deleted else write.usage
        )
        self.writer.observe([seen], fresh=False)

    def fill(self, name):
        """How many more pods the tenant gets."""
        return next(number for number in count() if self.admit(name) is not Outcome.RESERVED)

    def used(self):
        totals = Counter()
        for name, size, _ in self.pods.values():
            totals.update(dict.fromkeys(self.tenants[name].lineage_names, size))
        return totals

    def allows(self, name, size):
        used, held, below = self.used(), 0, None
        guaranteed = {each: one.get("guaranteed") or 0 for each, one in self.settings.items()}
        for level in self.tenants[name].lineage_names:
            if below is None or used[below] + size + held > guaranteed[below]:
                others = (
                    each for each in self.settings if self.tenants[each].parent == level and each != below
                )
                held += sum(max(0, guaranteed[each] - used[each]) for each in others)
            if (limit := self.settings[level].get("limit")) is not None and used[level] + size + held > limit:
                return False
            below = level
        return True


def test_children_borrow_what_is_idle_but_never_what_is_guaranteed(redis):
    forest = Forest(
        redis,
        top={"limit": 10},
        oil={"parent": "top", "limit": 8, "guaranteed": 3},
        gas={"parent": "top", "limit": 8},
    )
    assert [forest.fill(name) for name in ("gas", "top", "oil")] == [7, 0, 3]


def test_a_sibling_cannot_take_a_guarantee_through_a_tighter_limit_further_up(redis):
    forest = Forest(
        redis,
        top={"limit": 5},
        middle={"parent": "top", "limit": 100},
        oil={"parent": "middle", "guaranteed": 2},
        gas={"parent": "middle"},
    )
    assert [forest.fill(name) for name in ("gas", "oil")] == [3, 2]


def test_a_guarantee_that_came_late_is_met_as_others_leave(redis):
    forest = Forest(redis, top={"limit": 4}, oil={"parent": "top"}, gas={"parent": "top"})
    assert forest.fill("gas") == 4
    forest.settings["oil"]["guaranteed"] = 2
    forest.publish()
    states = []
    for pod in list(forest.pods)[:3]:
        (status,) = read_guarantees(forest.ledger, {"oil": forest.tenants["oil"].spec})["oil"]
        forest.observe(pod, deleted=True)
        states.append((status.met, forest.allows("gas", 1), forest.fill("gas")))
    assert states == [(False, False, 0), (False, False, 0), (True, True, 1)]


def test_a_replica_that_has_missed_a_move_reserves_nothing(redis):
    forest = Forest(redis, top={"limit": 1}, oil={"limit": 5})
    before = forest.tenants["oil"]
    forest.settings["oil"]["parent"] = "top"
    assert forest.admit("oil", view=forest.link()["oil"]) is Outcome.MOVED
    forest.publish()
    assert (forest.admit("oil", view=before), forest.fill("oil")) == (Outcome.MOVED, 1)


def test_a_descendant_that_must_be_counted_again_stops_its_siblings(redis):
    forest = Forest(redis, top={"limit": 5}, oil={"parent": "top"}, gas={"parent": "top"})
    assert forest.admit("gas") is Outcome.RESERVED
    forest.writer.unmark("oil", "pods")
    assert forest.admit("gas") is Outcome.UNCOUNTED


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(each, marks=pytest.mark.slow) for each in range(4, 200))]
)
def test_verdicts_and_totals_equal_the_models_through_moves_and_new_guarantees(redis, seed):
    rng = random.Random(seed)
    settings = {
        name: {"parent": rng.choice(NAMES[:index][-3:]), "limit": 8}
        for index, name in enumerate(NAMES[:4])
        if index
    }
    forest = Forest(redis, a={"limit": 12}, e={"parent": "a", "guaranteed": 3}, f={"limit": 9}, **settings)
    verdicts = Counter()
    for _ in range(150):
        name, step = rng.choice(NAMES), rng.random()
        if step < 0.5:
            size = rng.randint(1, 3)
            expected = Outcome.RESERVED if forest.allows(name, size) else Outcome.EXCEEDED
            assert forest.admit(name, size) is expected
            verdicts[expected] += 1
        elif step < 0.85 and forest.pods:
            forest.observe(rng.choice(sorted(forest.pods)), deleted=step < 0.75)
        else:
            before = dict(forest.settings[name])
            field, values = rng.choice(
                [("parent", [None, *NAMES]), ("guaranteed", range(6)), ("limit", [None, 5, 12])]
            )
            forest.settings[name][field] = rng.choice(values)
            if any(each.error for each in forest.link().values()):  # a cycle, or a fifth level
                forest.settings[name] = before
            forest.publish()
        limits = [
            (each, one.limits.all[0]) for each, one in forest.tenants.items() if one.limits.own_resources
        ]
        used = forest.used()
        assert forest.ledger.used(limits) == [used[each] * 1000 for each, _ in limits]
    assert len(verdicts) == 2
