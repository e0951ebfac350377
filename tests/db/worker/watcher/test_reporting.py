"""When the watcher has a tenant's status written, through a real Redis."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from tenants.runtime.queue import Task
from tests.support.objects import tenant
from worker.provision import reports
from worker.provision.status import timed
from worker.watcher.reporting import Reporting
from worker.watcher.work_queue import WorkQueue


def status(reason):
    return {
        "conditions": [{"type": "Ready", "status": str(reason == "InForce"), "reason": reason}],
        "unready": [],
    }


class Watcher:
    def __init__(self):
        self.tenants, self.work_queue, self.found, self.forgotten = {}, WorkQueue(), {}, []
        maker = SimpleNamespace(status_of=lambda each: self.found[each.name], forget=self.forgotten.append)
        self.reporting = Reporting(self.tenants, maker, self.work_queue)

    def sees_stored(self, name, reason):
        self.tenants[name] = replace(tenant(name=name), status=timed(status(reason), {}))
        self.reporting.note_status(self.tenants[name])

    def finds(self, name, reason):
        self.found[name] = status(reason)
        self.reporting.touch([name])
        self.reporting.step()

    def wants_written(self, name):
        return self.work_queue.is_pending(Task.WRITE_STATUS, name)


@pytest.fixture
def watcher(redis, monkeypatch):
    monkeypatch.setattr("worker.watcher.reporting._CLOSE_SECONDS", 0)
    made = Watcher()
    made.sees_stored("oil", "InForce")
    return made


def test_a_status_is_asked_for_only_while_it_differs_from_the_stored_one(watcher):
    watcher.finds("oil", "InForce")
    assert (watcher.wants_written("oil"), reports.latest_status("oil", "uid-oil")) == (False, None)
    watcher.finds("oil", "Failed")
    assert (watcher.wants_written("oil"), reports.latest_status("oil", "uid-oil")) == (True, status("Failed"))
    watcher.sees_stored("oil", "Failed")
    assert not watcher.wants_written("oil")


def test_a_task_that_is_already_on_its_way_finds_the_status_that_has_come_back(watcher):
    watcher.finds("oil", "Failed")
    watcher.finds("oil", "InForce")
    assert reports.latest_status("oil", "uid-oil") == status("InForce")


def test_a_tenant_whose_status_cannot_be_worked_out_holds_up_no_other(watcher):
    watcher.sees_stored("gas", "InForce")
    watcher.reporting.touch(["gas"])
    with pytest.raises(KeyError, match="gas"):
        watcher.reporting.step()
    watcher.finds("oil", "Failed")
    assert watcher.wants_written("oil")


def test_a_deleted_tenant_is_forgotten(watcher):
    watcher.finds("oil", "Failed")
    del watcher.tenants["oil"]
    watcher.finds("oil", "Failed")
    assert (watcher.wants_written("oil"), watcher.forgotten) == (False, ["oil"])
    assert watcher.reporting.seconds_to_next() == float("inf")
