"""Valkey servers under a real Sentinel."""

import subprocess
from contextlib import ExitStack, contextmanager

from portal.cli.sandbox.home import HOST, free_port
from portal.cli.sandbox.tools import ensure_tools
from tenants.runtime.connections import connect
from tests.support.network import Network
from tests.support.waiting import eventually

NAME, PASSWORD, QUOTED_PASSWORD, SENTINEL_PASSWORD = "ledger", "p@ss/word", "p%40ss%2Fword", "other"


class Server:
    """The Sentinel, the other servers and their clients know it only by its relay's port."""

    def __init__(self, stack, folder, primary=None):
        port, self.relay = free_port(), stack.enter_context(ExitStack())
        self.port = self.relay.enter_context(Network()).relay(lambda: (HOST, port))[1]
        self.direct_url = f"redis://:{QUOTED_PASSWORD}@{HOST}:{port}"
        settings = [
            *(f"{each} {PASSWORD}" for each in ("requirepass", "masterauth")),
            f"replica-announce-port {self.port}",
            "repl-diskless-sync-delay 0",
            'save ""',
            *([f"replicaof {HOST} {primary.port}"] if primary else []),
        ]
        self.process = stack.enter_context(running("valkey-server", folder, port, settings))
        self.client = stack.enter_context(connect(self.direct_url))
        eventually(lambda: self.client.info("replication").get("master_link_status", "up") == "up")


@contextmanager
def running(program, folder, port, settings):
    (home := folder / str(port)).mkdir()
    (home / "conf").write_text("\n".join([f"bind {HOST}", f"port {port}", f"dir {home}", *settings, ""]))
    with (home / "log").open("w") as log:
        process = subprocess.Popen([ensure_tools() / program, home / "conf"], stdout=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


class Sentinels:
    def __init__(self, stack, folder, replicas):
        first, port = Server(stack, folder), free_port()
        self.servers = [first, *(Server(stack, folder, first) for _ in range(replicas))]
        settings = [
            f"requirepass {SENTINEL_PASSWORD}",
            f"sentinel monitor {NAME} {HOST} {first.port} 1",
            f"sentinel auth-pass {NAME} {PASSWORD}",
            f"sentinel down-after-milliseconds {NAME} 2000",
            f"sentinel failover-timeout {NAME} 3000",
            f"sentinel parallel-syncs {NAME} {replicas}",
        ]
        stack.enter_context(running("valkey-sentinel", folder, port, settings))
        self.client = stack.enter_context(connect(f"redis://:{SENTINEL_PASSWORD}@{HOST}:{port}"))
        eventually(lambda: len(self.client.sentinel_slaves(NAME)) == replicas)
        # The first of the two Sentinels is down.
        self._address = f":{QUOTED_PASSWORD}@{HOST}:{free_port()},{HOST}:{port}"

    def url(self, database):
        return f"redis+sentinel://{self._address}/{NAME}/{database}?sentinel_password={SENTINEL_PASSWORD}"

    @property
    def primary(self):
        port = self.client.sentinel_master(NAME)["port"]
        return next(each for each in self.servers if each.port == port)
