"""Which workloads lack pods, and when each is retried."""

import random
from itertools import pairwise

import pytest

from tenants.cluster.resources import DAEMON_SETS, JOBS, REPLICA_SETS, STATEFUL_SETS
from worker.watcher.retry.controller import in_turns
from worker.watcher.retry.schedule import SHORTEST_PAUSE, Outlook, Schedule
from worker.watcher.retry.workloads import shortfall_of


def condition(name):
    return {"conditions": [{"type": name, "status": "True"}]}


SURGE = {"updateStrategy": {"rollingUpdate": {"maxSurge": 1}}}
ON_TWO_NODES = {"desiredNumberScheduled": 2, "currentNumberScheduled": 2}


@pytest.mark.parametrize(
    ("kind", "spec", "status", "looks_refused"),
    [
        (REPLICA_SETS, {"replicas": 2}, {"replicas": 1}, None),
        (REPLICA_SETS, {"replicas": 2}, {"replicas": 1} | condition("ReplicaFailure"), True),
        (REPLICA_SETS, {"replicas": 0}, {"replicas": 1} | condition("ReplicaFailure"), None),
        (STATEFUL_SETS, {"replicas": 1}, {}, True),
        (STATEFUL_SETS, {"replicas": 2}, {"replicas": 2}, None),
        (STATEFUL_SETS, {"replicas": 2}, {"replicas": 1}, False),
        (STATEFUL_SETS, {"replicas": 2}, {"replicas": 1, "availableReplicas": 1}, True),
        (STATEFUL_SETS, {"replicas": 2, "podManagementPolicy": "Parallel"}, {"replicas": 1}, True),
        (DAEMON_SETS, {}, {"desiredNumberScheduled": 1}, True),
        (DAEMON_SETS, {}, ON_TWO_NODES, None),
        (DAEMON_SETS, SURGE, ON_TWO_NODES, False),
        (DAEMON_SETS, SURGE, ON_TWO_NODES | {"updatedNumberScheduled": 2}, None),
        (JOBS, {"parallelism": 2}, {"active": 1}, True),
        (JOBS, {"parallelism": 2}, {"active": 1, "succeeded": 1}, None),
        (JOBS, {"parallelism": 2, "completions": 3}, {"active": 1, "succeeded": 1}, True),
        (JOBS, {"parallelism": 2, "completions": 3}, {"active": 1, "succeeded": 2}, None),
        (JOBS, {"completions": 1}, {"uncountedTerminatedPods": {"succeeded": ["uid"]}}, None),
        (JOBS, {}, {"failed": 1}, False),
        (JOBS, {}, condition("Failed"), None),
        (JOBS, {"suspend": True}, {}, None),
        (JOBS, {"managedBy": "kueue.x-k8s.io/multikueue"}, {}, None),
        (JOBS, {"podReplacementPolicy": "Failed"}, {"terminating": 1}, None),
    ],
)
def test_a_status_shows_whether_pods_are_missing(kind, spec, status, looks_refused):
    found = shortfall_of(kind, {"metadata": {}, "spec": spec, "status": status})
    assert (found and found.looks_refused) == looks_refused


def retry_times(outlook_at, progress_at=lambda _: 0, *, looks_refused=True, seconds=100):
    schedule, times = Schedule(0), []
    for now in range(seconds):
        fits, room, rules = outlook_at(now)
        schedule.observe(
            now, Outlook(fits, {"cpu": room}, rules), progress_at(now), looks_refused=looks_refused
        )
        if schedule.is_due(now):
            schedule.retried(now)
            times.append(now)
    return times


@pytest.mark.parametrize(
    ("outlook_at", "if_refused", "if_waiting_on_purpose"),
    [
        (lambda _: (False, 0, 1), [], []),
        (lambda now: (False, 0, now), [], []),
        (lambda _: (True, 1, 1), [2, 4, 8], []),
        (lambda now: (now >= 50, now >= 50, 1), [50, 52, 56], [50, 52, 56]),
        (lambda now: (now == 50, now == 50, 1), [50], [50]),
        (lambda now: (True, 1, now >= 50), [2, 4, 8, 50, 52, 56], [50, 52, 56]),
        (lambda now: (True, now >= 50, 1), [2, 4, 8, 50], []),
        (lambda now: (True, now, 1), [2, 4, 8, 9, 11, 15, 23, 39, 69, 99], []),
        (lambda now: (False, now, 1), [30, 60, 90], []),
    ],
    ids=[
        *("no room", "edits that make no room", "refused by a rule", "room appears", "room is taken"),
        *("a rule changes", "larger than its template", "others come and go", "never enough room"),
    ],
)
def test_retries_follow_changes_and_then_end(outlook_at, if_refused, if_waiting_on_purpose):
    assert retry_times(outlook_at) == if_refused
    assert retry_times(outlook_at, looks_refused=False) == if_waiting_on_purpose


def test_a_controller_that_keeps_making_pods_is_left_alone():
    assert retry_times(lambda _: (True, 1, 1), lambda now: min(now, 50)) == [52, 54, 58]


def test_no_sequence_of_changes_retries_a_workload_faster_than_the_shortest_pause():
    rng, schedule, times = random.Random(1), Schedule(0), []
    for now in (step / 4 for step in range(2000)):
        outlook = Outlook(rng.random() < 0.8, {"cpu": rng.randrange(3)}, rng.random() < 0.1)
        schedule.observe(now, outlook, rng.random() < 0.1, looks_refused=rng.random() < 0.9)
        if schedule.is_due(now):
            schedule.retried(now)
            times.append(now)
    assert min(later - earlier for earlier, later in pairwise(times)) == SHORTEST_PAUSE


def test_tenants_take_turns():
    due = [("oil", "a"), ("oil", "b"), ("oil", "c"), ("gas", "x"), ("gas", "y")]
    assert in_turns(due) == ["a", "x", "b", "y", "c"]
