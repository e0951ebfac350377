import random
from dataclasses import replace

import pytest

from tenants.spec.expiry import CLOCK_TOLERANCE, Stage, as_time
from worker.desired.expiry import LONG_OUTAGE_SECONDS, Clock, Countdown, Facts, Step, Uptime, decide, tick

HOUR, NOW = 3600, 2_000_000_000
LIFE, GRACE, LEAD, LEAST = 72 * HOUR, 24 * HOUR, 24 * HOUR + 600, 30 * HOUR
CLOCK = Clock(NOW, NOW, Uptime("run", 100 * HOUR, NOW))
WAIT, NOTIFY, DELETE = Step

QUIET = Countdown("terms", NOW + 50 * HOUR, GRACE)
SENDING = Countdown("terms", NOW, GRACE, Stage.SENDING, "run", 7)
SERVED = Countdown("terms", NOW, GRACE, Stage.COUNTING, "run", 7, 76 * HOUR)
NEW_END, NEW_NOTICE = (WAIT, LIFE, Stage.QUIET), (NOTIFY, LEAD, Stage.SENDING)
DELETED = (DELETE, 0, Stage.DELETING)

# What is known, how the facts and the clock differ from it, and the step, the seconds left and the stage.
CASES = {
    "nothing is due": (QUIET, {}, {}, (WAIT, 50 * HOUR, Stage.QUIET)),
    "the notice is due": (replace(QUIET, end=NOW + LEAD), {}, {}, NEW_NOTICE),
    "the notice is late": (replace(QUIET, end=NOW - LIFE), {}, {}, NEW_NOTICE),
    "the mail server is down": (SENDING, {"is_sending": True}, {}, (WAIT, 0, Stage.SENDING)),
    "the notice was given up": (SENDING, {}, {}, NEW_NOTICE),
    "it arrived late": (replace(SENDING, stage=Stage.DELIVERED), {}, {}, (WAIT, GRACE, Stage.COUNTING)),
    "the grace is over": (SERVED, {}, {}, DELETED),
    "a second of it is left": (
        replace(SERVED, counted_from=76 * HOUR + 1),
        {},
        {},
        (WAIT, 0, Stage.COUNTING),
    ),
    "one clock is behind": (SERVED, {}, {"earliest": NOW - 1}, (WAIT, 0, Stage.COUNTING)),
    "it arrived, and one clock is behind": (
        replace(SENDING, stage=Stage.DELIVERED),
        {},
        {"earliest": NOW - 50},
        (WAIT, GRACE, Stage.COUNTING),
    ),
    "a long outage": (SERVED, {}, {"uptime": Uptime("next", 100 * HOUR, NOW)}, NEW_NOTICE),
    "etcd went back": (SERVED, {"version": 6}, {}, NEW_NOTICE),
    "break glass": (SERVED, {}, {"uptime": None}, (WAIT, 0, Stage.QUIET)),
    "a cordon": (SERVED, {"is_paused": True}, {}, (WAIT, 0, Stage.QUIET)),
    "other terms": (SERVED, {"terms": "other"}, {}, NEW_END),
    "shortened a lot": (QUIET, {"terms": "other", "lifetime": 10}, {}, (NOTIFY, LEAST + 600, Stage.SENDING)),
    "extended": (SERVED, {"annotation": "48h"}, {}, (WAIT, 48 * HOUR, Stage.QUIET)),
    "extended by a second": (SERVED, {"annotation": as_time(NOW + 1)}, {}, NEW_NOTICE),
    "extended while deleting": (replace(SERVED, stage=Stage.DELETING), {"annotation": "72h"}, {}, NEW_END),
    "years ahead": (SERVED, {"annotation": "9999-12-31T23:59:59Z"}, {}, NEW_END),
    "unreadable": (SERVED, {"annotation": "never"}, {}, NEW_END),
    "an old manifest": (QUIET, {"annotation": "1970-01-01T00:00:00Z"}, {}, (WAIT, 50 * HOUR, Stage.QUIET)),
    "the annotation was removed": (QUIET, {"annotation": None}, {}, (WAIT, 50 * HOUR, Stage.QUIET)),
    "overwritten in its grace": (SERVED, {"annotation": None}, {}, (WAIT, LEAD + HOUR, Stage.QUIET)),
    "new": (Countdown(), {"annotation": as_time(NOW + 30 * HOUR)}, {}, (WAIT, 30 * HOUR, Stage.QUIET)),
    "adopted": (Countdown(), {"annotation": None}, {}, NEW_END),
    "no record, and past its end": (Countdown(), {"annotation": as_time(NOW - 1)}, {}, NEW_END),
}


@pytest.mark.parametrize("case", CASES)
def test_the_next_step(case):
    known, facts, clock, expected = CASES[case]
    usual = Facts("terms", LIFE, LEAST, as_time(known.end), version=7)
    countdown, step, _ = decide(known, replace(usual, **facts), CLOCK._replace(**clock))
    assert (step, countdown.end - NOW, countdown.stage) == expected


@pytest.mark.parametrize(
    ("gap", "run", "seconds"),
    [(2, "old", 12), (100, "old", 15), (-100, "old", 10), (121, "new", 0), (-121, "new", 0)],
)
def test_uptime_leaves_out_outages_and_jumps(gap, run, seconds):
    assert tick(Uptime("old", 10, NOW), NOW + gap, "new") == (run, seconds, NOW + gap)


class World:
    """One namespace, the sweep and the worker. Only `now` is the true time, and the code never sees it."""

    def __init__(self, seed):
        self.dice, self.now, self.uptime = random.Random(seed), float(NOW), None
        self.offsets = {"worker": 0, "redis": 0}
        self.wrong_clock = self.dice.choice(list(self.offsets))
        self.countdown, self.facts = Countdown(), Facts("terms", 60, 30, as_time(NOW + 60), version=1)
        self.told_at, self.owed, self.promised = None, 20, NOW + 60
        self.worked_at, self.is_mail_down, self.sweeps_since_told = self.now, False, 0

    def change(self, **facts):
        self.facts = replace(self.facts, **facts)

    def disturb(self):
        self.sweeps_since_told += 1.5  # a gap counts for 5 s, and not for 2
        match self.dice.randrange(10):
            case 0 | 1:
                self.offsets[self.wrong_clock] = self.dice.choice([0, 0, 4, -4, 50, -50, 1e7, -1e7])
            case 2:
                self.now += self.dice.choice([10, 100, 1e6])
            case 3:
                self.uptime, self.told_at = None, None
            case 4:
                self.is_mail_down = not self.is_mail_down
            case 5:
                self.change(is_paused=not self.facts.is_paused)
            case 6 if (end := int(self.now) + self.facts.lifetime - CLOCK_TOLERANCE) > self.countdown.end:
                self.change(annotation=as_time(end))
                self.told_at, self.promised, self.owed = None, end, self.facts.lifetime / 3
            case 7:
                self.change(annotation=self.dice.choice([None, as_time(NOW)]))
                self.told_at = None
                self.promised = min(self.promised, self.countdown.end)  # unless the worker had seen it
            case 8:
                self.change(terms=str(self.now), lifetime=self.dice.choice([10, 90, 150]))
                self.told_at, self.promised, self.owed = None, 0, self.facts.lifetime / 3

    def sweep(self):
        """Returns whether the namespace is deleted."""
        self.now += 2
        worker, redis = (self.now + each for each in self.offsets.values())
        if abs(worker - redis) > CLOCK_TOLERANCE:
            return False
        self.sweeps_since_told += 1
        if self.now - self.worked_at > LONG_OUTAGE_SECONDS + 2 * CLOCK_TOLERANCE or self.facts.is_paused:
            self.told_at = None
        self.worked_at, self.uptime = self.now, tick(self.uptime, redis, str(self.now))
        clock = Clock(*sorted((worker, redis)), self.uptime)
        self.countdown, step, _ = decide(self.countdown, self.facts, clock)
        self.change(annotation=as_time(self.countdown.end), is_sending=self.countdown.stage == Stage.SENDING)
        if self.facts.is_sending and not self.is_mail_down:
            self.countdown, self.told_at = replace(self.countdown, stage=Stage.DELIVERED), self.now
            self.sweeps_since_told = 0
        return step is DELETE


def test_whatever_happens_a_namespace_goes_only_after_its_end_a_notice_and_the_grace_and_then_it_does():
    for seed in range(60):
        world = World(seed)
        for turn in range(400):
            if turn < 150 and world.dice.random() < 0.15:
                world.disturb()
            elif turn == 150:
                world.offsets, world.is_mail_down = dict.fromkeys(world.offsets, 0), False
                world.change(is_paused=False)
            if world.sweep():
                break
        else:
            pytest.fail(f"seed {seed} never expired")
        assert world.told_at is not None, seed
        assert world.now >= max(world.told_at + world.owed, world.promised), seed
        assert world.sweeps_since_told * 2 + 3 >= world.owed, seed  # an outage is no part of the grace
