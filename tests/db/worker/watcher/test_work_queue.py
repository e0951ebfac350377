"""Which tasks the watcher queues, in a real broker, when there are more than the workers can take."""

import base64
import json

import pytest

from tenants.runtime.queue import Lane, Task
from tests.support.objects import quota, user
from worker.watcher.work_queue import WorkQueue


@pytest.fixture
def take(redis):
    """Empties a queue, and returns the subjects in the order in which workers would get them."""

    def subjects(lane):
        messages = redis.rpop(lane, 1000) or []
        return [json.loads(base64.b64decode(json.loads(each)["body"]))[0][0] for each in messages]

    return subjects


def test_a_big_change_holds_up_neither_urgent_work_nor_a_later_small_change(take, monkeypatch):
    monkeypatch.setattr("worker.watcher.work_queue.REFILL_SECONDS", 0)
    work_queue, big = WorkQueue(), [f"n{number}" for number in range(100)]
    for name in big:
        work_queue.add(Task.PROVISION_NAMESPACE, name, 1, Lane.BULK)
    work_queue.send()
    work_queue.add(Task.PROVISION_NAMESPACE, "small", 1, Lane.BULK)
    work_queue.add(Task.PROVISION_NAMESPACE, "new", 1, Lane.URGENT)
    work_queue.send()
    assert take(Lane.URGENT) == ["new"]
    first = take(Lane.BULK)
    assert len(first) == 40
    later = []
    while work_queue.is_throttled:
        work_queue.send()
        later += take(Lane.BULK)
    assert later[:2] == ["n20", "small"], "the longest wait and the latest change take turns"
    assert sorted(first + later) == sorted([*big, "small"])


def test_only_an_edit_that_may_take_access_away_is_published_urgently(
    make_tenant, take, redis, django_capture_on_commit_callbacks
):
    def lanes_after(spec):
        redis.flushall()
        with django_capture_on_commit_callbacks(execute=True):
            make_tenant("oil", spec)
        return [lane for lane in Lane if take(lane)]

    owned = {"owners": [user("alice@example.com")]}
    make_tenant("oil", owned)
    assert lanes_after(owned | quota({"pods": 1})) == [Lane.ROUTINE]
    assert lanes_after(quota({"pods": 1})) == [Lane.URGENT]
