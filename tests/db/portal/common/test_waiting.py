"""A request waits for the worker's signal, and only while an answer can come."""

import time
from threading import Timer

import pytest
from django.db import connection
from redis import RedisError

from portal.common import waiting
from portal.status.health import liveness
from tenants.actions import completion
from tenants.actions.operations import NewNamespace, create_namespace, finish_operation
from tenants.models import Operation
from tenants.permissions import Actor
from tenants.runtime.heartbeats import beat
from tests.support.html import form_values

TIMEOUT = 30


@pytest.fixture
def alive(monkeypatch):
    """`alive(*processes)` gives each a heartbeat that lasts for the whole test."""
    monkeypatch.setattr(waiting, "TIMEOUT_SECONDS", TIMEOUT)
    monkeypatch.setattr("tenants.runtime.heartbeats.SILENCE_SECONDS", 3600)
    return lambda *processes: [beat(each, "test") for each in processes]


@pytest.fixture
def submit(owner, oil):
    return lambda name: create_namespace(Actor(owner, "api"), oil, NewNamespace(name=name))


def timed(call, *arguments):
    started = time.monotonic()
    return call(*arguments), time.monotonic() - started


def unreachable(*_, **__):
    raise RedisError("unreachable")


@pytest.mark.django_db(transaction=True)
def test_a_request_ends_when_its_last_operation_does_and_reads_the_database_once(
    alive, submit, django_assert_num_queries
):
    def worker():
        finish_operation(second, "no room", 403)
        finish_operation(first)
        connection.close()

    alive("worker", "cluster")
    first, second = submit("oil-a"), submit("oil-b")
    later = Timer(1.5, worker)  # longer than a Redis socket's timeout
    later.start()
    with django_assert_num_queries(1):
        ended, seconds = timed(waiting.await_results, [first, second])
    later.join()
    assert ([each.state for each in ended], seconds < TIMEOUT / 2) == (["done", "refused"], True)


def test_a_signal_that_came_first_reaches_every_request(alive, submit, django_capture_on_commit_callbacks):
    alive("worker", "cluster")
    operation = submit("oil-a")
    with django_capture_on_commit_callbacks(execute=True):
        finish_operation(operation)
    for _ in range(2):
        ended, seconds = timed(waiting.await_result, operation)
        assert (ended.state, seconds < TIMEOUT / 2) == ("done", True)


def test_the_signal_waits_for_the_commit_and_expires(submit, redis, django_capture_on_commit_callbacks):
    operation = submit("oil-a")
    with django_capture_on_commit_callbacks(execute=True):
        finish_operation(operation)
        assert not redis.keys(f"*finished:{operation.pk}")
    (key,) = redis.keys(f"*finished:{operation.pk}")
    assert redis.ttl(key) > 0


def test_a_lost_signal_only_delays_the_answer(alive, submit, monkeypatch, django_capture_on_commit_callbacks):
    alive("worker", "cluster")
    monkeypatch.setattr(waiting, "TIMEOUT_SECONDS", 0.2)
    lost, unfinished = submit("oil-a"), submit("oil-b")
    with monkeypatch.context() as outage, django_capture_on_commit_callbacks(execute=True):
        outage.setattr(completion, "queue_redis", unreachable)
        finish_operation(lost)
    ended, seconds = timed(waiting.await_results, [lost, unfinished])
    assert ([each.state for each in ended], seconds > 0.19) == (["done", "waiting"], True)


def test_losing_redis_ends_the_wait_with_what_the_database_says(alive, submit, monkeypatch):
    alive("worker", "cluster")
    finish_operation(operation := submit("oil-a"))
    monkeypatch.setattr(completion, "queue_redis", unreachable)
    assert waiting.await_result(operation).state == "done"


def test_a_worker_that_has_just_come_back_is_waited_for(alive, submit, monkeypatch):
    assert liveness().outage
    alive("worker", "cluster")
    waits = []
    monkeypatch.setattr(waiting, "wait_for_completion", lambda ids, _: waits.append(ids))
    waiting.await_result(operation := submit("oil-a"))
    assert waits == [[operation.pk]]


@pytest.mark.parametrize("down", ["worker", "cluster", "redis"])
def test_neither_rest_nor_a_page_waits_for_what_is_known_to_be_down(
    alive, api, pages, admin, oil, monkeypatch, down
):
    alive(*{"worker", "cluster", "watcher", "webhook"} - {down})
    if down == "redis":
        monkeypatch.setattr("portal.status.health.ledger_redis", unreachable)
    monkeypatch.setattr(waiting, "wait_for_completion", lambda *_: pytest.fail("it waited"))
    call, browser, url = api(admin), pages(admin), "/tenants/oil/new-namespace/"
    assert call("POST", "tenants/oil/namespaces/", {"name": "oil-a"}).status_code == 202
    assert call("GET", "tenants/oil/namespaces/oil-dev/").status_code == 202
    assert "has not answered yet" in browser.get("/tenants/oil/namespaces/oil-dev/inside/").text
    assert (
        "Your request is kept"
        in browser.post(url, form_values(browser.get(url)) | {"name": "oil-b"}, follow=True).text
    )
    assert Operation.objects.changes().waiting().count() == 2
