from types import SimpleNamespace

import pytest
from celery.signals import task_received

from tenants.runtime.connections import connect
from tenants.runtime.queue import Task, enqueue
from worker import heartbeat, main


@pytest.fixture
def health_after(monkeypatch, redis):
    """Lets that many seconds pass, and then one heartbeat."""
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(heartbeat, "time", SimpleNamespace(monotonic=lambda: clock.now))
    main._progress.note()

    def after(seconds):
        clock.now += seconds
        main._progress.excuse_if_idle()
        return main._progress.health()

    return after


def test_a_worker_is_unhealthy_only_while_it_leaves_tasks_waiting(health_after):
    assert health_after(1000) == ""
    enqueue(Task.SWEEP)
    assert health_after(299) == ""
    assert health_after(2) == "tasks are waiting, and it has taken none for 300 s"
    task_received.send(sender=None, request=None)
    assert health_after(1) == ""


def test_an_outage_of_redis_does_not_make_it_unhealthy(health_after, monkeypatch):
    monkeypatch.setattr("tenants.runtime.queue.queue_redis", lambda: connect("unix:///nowhere"))
    assert health_after(1000) == ""
