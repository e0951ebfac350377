"""When the watcher has a tenant's status written, through a real Redis."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tenants.runtime.queue import Task
from tests.support.objects import tenant
from worker.provision import reports
from worker.provision.status import with_transition_times
from worker.watcher.reporting import StatusReporter
from worker.watcher.work_queue import WorkQueue


def status(reason):
    return {
        "conditions": [{"type": "Ready", "status": str(reason == "InForce"), "reason": reason}],
        "unready": [],
    }


class Watcher:
    def __init__(self):
        self.tenants, self.work_queue, self.found, self.forgotten = {}, WorkQueue(), {}, []
        builder = SimpleNamespace(status_of=lambda each: self.found[each.name], forget=self.forgotten.append)
        self.reporter = StatusReporter(self.tenants, builder, self.work_queue)

    def sees_stored(self, name, reason):
        self.tenants[name] = replace(tenant(name=name), status=with_transition_times(status(reason), {}))
        self.reporter.on_status_change(self.tenants[name])

    def finds(self, name, reason, **more):
        self.found[name] = status(reason) | more
        self.reporter.touch([name])
        self.reporter.step()

    def wants_written(self, name):
        return self.work_queue.is_pending(Task.WRITE_STATUS, name)


@pytest.fixture
def watcher(redis, monkeypatch):
    monkeypatch.setattr("worker.watcher.reporting._FAST_POLL_SECONDS", 0)
    made = Watcher()
    made.sees_stored("oil", "InForce")
    return made


def test_a_status_write_is_queued_only_while_it_differs_from_the_stored_one(watcher):
    watcher.finds("oil", "InForce")
    assert (watcher.wants_written("oil"), reports.latest_status("oil", "uid-oil")) == (False, None)
    watcher.finds("oil", "Failed")
    assert (watcher.wants_written("oil"), reports.latest_status("oil", "uid-oil")) == (True, status("Failed"))
    watcher.sees_stored("oil", "Failed")
    assert not watcher.wants_written("oil")


@pytest.mark.parametrize(
    ("reason", "more", "is_written"),
    [
        ("Applying", {"observedGeneration": 2}, False),
        ("Applying", {"observedGeneration": 2, "namespaces": ["oil-dev"]}, True),
        ("Applying", {}, True),
        ("InForce", {"observedGeneration": 2}, True),
        ("Failed", {"observedGeneration": 2}, True),
    ],
)
def test_only_the_news_that_a_new_generation_is_being_applied_can_wait(watcher, reason, more, is_written):
    watcher.finds("oil", reason, **more)
    assert watcher.wants_written("oil") == is_written


def test_a_generation_that_stays_unapplied_is_reported_after_all(watcher, monkeypatch):
    watcher.finds("oil", "Applying", observedGeneration=2)
    later = time.monotonic() + 2
    monkeypatch.setattr("worker.watcher.reporting.time", SimpleNamespace(monotonic=lambda: later))
    watcher.finds("oil", "Applying", observedGeneration=2)
    assert watcher.wants_written("oil")


def test_a_task_that_is_already_queued_finds_the_latest_status_after_it_changes_back(watcher):
    watcher.finds("oil", "Failed")
    watcher.finds("oil", "InForce")
    assert reports.latest_status("oil", "uid-oil") == status("InForce")


def test_a_tenant_whose_status_cannot_be_computed_blocks_no_other(watcher):
    watcher.sees_stored("gas", "InForce")
    watcher.reporter.touch(["gas"])
    with pytest.raises(KeyError, match="gas"):
        watcher.reporter.step()
    watcher.finds("oil", "Failed")
    assert watcher.wants_written("oil")


def test_a_deleted_tenant_is_forgotten(watcher):
    watcher.finds("oil", "Failed")
    del watcher.tenants["oil"]
    watcher.finds("oil", "Failed")
    assert (watcher.wants_written("oil"), watcher.forgotten) == (False, ["oil"])
    assert watcher.reporter.seconds_to_next() == float("inf")
