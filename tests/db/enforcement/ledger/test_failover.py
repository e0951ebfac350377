"""Redis's address moves to another server, and the old one stays up as its replica."""

from contextlib import nullcontext
from functools import partial

import pytest
from celery import Celery
from redis import RedisError

from enforcement.ledger.client import Ledger, Outcome, Write
from enforcement.ledger.writer import LedgerWriter
from enforcement.quota.usage import NOTHING
from portal.cli.sandbox.home import free_port, write_private
from portal.cli.sandbox.tools import ensure_tools
from tenants.config import config
from tenants.runtime import queue
from tenants.runtime.connections import connect, queue_redis
from tests.support.network import Network
from tests.support.objects import quota, tenant
from tests.support.sentinel import running
from tests.support.valkey import Valkey, follow
from tests.support.waiting import eventually
from worker.install.pki import new_authority, new_server_certificate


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
    LedgerWriter(queue_redis()).claim()
    assert ledger.reserve(oil, write, []).outcome is Outcome.RESERVED

    LedgerWriter(fail_over()).claim()
    with pytest.raises(RedisError, match="replica"):
        ledger.reserve(oil, write, [])
    assert ledger.reserve(oil, write, []).outcome is Outcome.RESERVED


def test_the_error_for_unreachable_sentinels_gives_the_cause_and_none_of_the_options():
    address = f"127.0.0.1:{free_port()}"
    url = f"redis+sentinel://:hidden@{address},{address}/main?sentinel_password=hidden"
    with connect(url) as client, pytest.raises(RedisError, match=f"'main'.*{address}.*refused") as caught:
        client.ping()
    assert not any(word in str(caught.value) for word in ("hidden", "password", "object at"))


@pytest.mark.slow
@pytest.mark.parametrize("is_trusted", [True, False])
def test_sentinels_and_servers_are_verified_over_tls(tmp_path, configure, is_trusted):
    authority, (port, sentinel_port) = new_authority("ours"), (free_port(), free_port())
    server = new_server_certificate(authority, ["127.0.0.1"])
    trusted = authority if is_trusted else new_authority("another")
    files = {"cert": server.certificate, "key": server.key, "ca-cert": authority.certificate}
    tls = [f"tls-{name}-file {write_private(tmp_path / name, content)}" for name, content in files.items()]
    tls += ["port 0", "tls-auth-clients no", "tls-replication yes"]
    monitor = [f"tls-port {sentinel_port}", f"sentinel monitor main 127.0.0.1 {port} 1"]
    url = f"rediss+sentinel://127.0.0.1:{sentinel_port}/main/3?ssl_ca_certs={{}}"
    with (
        running("valkey-server", tmp_path, port, [*tls, f"tls-port {port}"]),
        running("valkey-sentinel", tmp_path, sentinel_port, [*tls, *monitor]),
        connect(url.format(tmp_path / "ca-cert")) as redis,
    ):
        eventually(redis.ping)
        configure(redis_url=url.format(write_private(tmp_path / "trusted", trusted.certificate)))
        with Celery(set_as_current=False, fixups=[]) as app, connect(config().redis_url) as client:
            app.conf.update(queue.broker_settings())
            for attempt in (client.ping, partial(app.send_task, "publish", queue="q")):
                with nullcontext() if is_trusted else pytest.raises(Exception, match="verify failed"):
                    attempt()
        assert redis.llen("q") == is_trusted
