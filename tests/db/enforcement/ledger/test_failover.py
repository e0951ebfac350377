"""Redis's address moves to another server, and the old one stays up as its replica."""

import pytest
from redis import RedisError

from enforcement.ledger.client import Ledger, Outcome, Write
from enforcement.ledger.writer import LedgerWriter
from enforcement.quota.usage import NOTHING
from portal.cli.sandbox.home import free_port
from portal.cli.sandbox.tools import ensure_tools
from tenants.runtime import queue
from tenants.runtime.connections import connect, queue_redis
from tests.support.network import Network
from tests.support.objects import quota, tenant
from tests.support.valkey import Valkey, follow
from tests.support.waiting import eventually


@pytest.fixture
def fail_over(tmp_path, configure):
    """The settings name a relay. Calling this turns it to a new primary, which it returns."""
    ports = [free_port(), free_port()]
    with (
        Valkey(ensure_tools(), tmp_path, ports[0]) as first,
        Valkey(ensure_tools(), tmp_path, ports[1]) as second,
        connect(first.url) as old,
        connect(second.url) as new,
        Network() as network,
    ):

        def switch():
            ports.reverse()
            follow(old, new)
            return new

        configure(redis_url="redis://{}:{}/0".format(*network.relay(lambda: ("127.0.0.1", ports[0]))))
        for client in (queue_redis, queue._producer):
            client.cache_clear()
        yield switch
        for client in (queue_redis, queue._producer):
            client().close()
            client.cache_clear()


def test_tasks_reach_the_new_primary(fail_over):
    assert queue.enqueue(queue.Task.PUBLISH, "before")
    primary, names = fail_over(), iter(range(10**6))
    eventually(lambda: queue.enqueue(queue.Task.PUBLISH, f"t{next(names)}"), 5)
    assert primary.llen(queue.Lane.URGENT) == 1


def test_admission_reaches_the_new_primary(fail_over):
    oil, ledger = tenant(quota({"pods": 1})), Ledger(queue_redis())
    write = Write("pods", "a", "x", "u1", "", NOTHING)
    LedgerWriter(queue_redis()).claim(first_start=True)
    assert ledger.reserve(oil, write, []).outcome is Outcome.RESERVED

    LedgerWriter(fail_over()).claim(first_start=True)
    with pytest.raises(RedisError, match="replica"):
        ledger.reserve(oil, write, [])
    assert ledger.reserve(oil, write, []).outcome is Outcome.RESERVED
