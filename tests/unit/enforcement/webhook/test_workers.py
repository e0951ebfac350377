"""The real server reloads its certificate, around an application whose cache the test controls."""

import multiprocessing
import os
import signal
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPSConnection

import pytest
from cryptography import x509

from enforcement.webhook.app import WebhookApp
from enforcement.webhook.certificate import Certificate
from enforcement.webhook.workers import Workers
from portal.cli.sandbox.home import free_port
from tests.support.waiting import eventually
from worker.install.certificate import new_secret_data

HOST = "127.0.0.1"
# Granian signals an old worker after 3.5 s, and the worker then drains for 2 s.
PAST_THE_HANDOVER_SECONDS = 6


def new_certificate():
    return Certificate.in_secret({"data": new_secret_data(HOST)})


class Server:
    def __init__(self, processes):
        self.can_sync = multiprocessing.RawValue("b", True)
        self.port, self.first = free_port(), new_certificate()
        self.workers = Workers(self.create_app, HOST, self.port, processes)

    def create_app(self):
        return WebhookApp({}, lambda: bool(self.can_sync.value), print, bool)

    def served(self):
        return x509.load_pem_x509_certificate(ssl.get_server_certificate((HOST, self.port)).encode())

    def get(self, path):
        connection = HTTPSConnection(HOST, self.port, timeout=10, context=ssl._create_unverified_context())
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.getheader("Connection")
        finally:
            connection.close()

    def is_listening(self):
        try:
            return self.get("/health")[0] == 200
        except ConnectionError:
            return False


@pytest.fixture
def server(request, configure):
    configure(webhook_drain_seconds=getattr(request, "param", {}).get("drain", 0))
    running = Server(getattr(request, "param", {}).get("processes", 1))
    running.workers.start(running.first)
    try:
        eventually(lambda: running.workers.is_synced() and running.is_listening())
        yield running
    finally:
        running.workers.stop()
    assert not running.is_listening()


@pytest.mark.slow
@pytest.mark.parametrize("server", [{"processes": 1}, {"processes": 2}], indirect=True)
def test_the_old_workers_serve_for_as_long_as_the_new_ones_need_to_sync(server):
    second, server.can_sync.value = new_certificate(), False
    server.workers.reload(second)
    time.sleep(PAST_THE_HANDOVER_SECONDS)
    assert (server.served(), server.workers.is_reloading()) == (server.first.leaf, True)
    server.can_sync.value = True
    eventually(lambda: not server.workers.is_reloading())
    assert {server.served() for _ in range(10)} == {second.leaf}
    assert server.workers.is_alive()


@pytest.mark.slow
def test_a_new_worker_that_dies_is_noticed(server):
    old, server.can_sync.value = server.workers.newest_pid.value, False
    server.workers.reload(new_certificate())
    eventually(lambda: server.workers.newest_pid.value != old)
    os.kill(server.workers.newest_pid.value, signal.SIGKILL)
    eventually(lambda: not server.workers.is_alive())


@pytest.mark.slow
@pytest.mark.parametrize("server", [{"drain": 3}], indirect=True)
def test_a_stopping_server_is_unready_and_answers_while_it_asks_clients_to_disconnect(server):
    server.workers.may_be_ready.value = True
    assert server.get("/ready") == (200, None)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(server.workers.stop)
        eventually(lambda: server.get("/health") == (200, "close"))
        assert server.get("/ready")[0] == 503
