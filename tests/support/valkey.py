import subprocess

from tenants.runtime.connections import connect
from tests.support.waiting import eventually


class Valkey:
    """A real server of our own."""

    def __init__(self, tools, folder, port):
        self.url = f"redis://127.0.0.1:{port}/0"
        self._command = [
            tools / "valkey-server",
            "--bind",
            "127.0.0.1",
            "--port",
            str(port),
            "--dir",
            folder,
            "--save",
            "",
        ]
        self._snapshot = folder / "dump.rdb"

    def __enter__(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        with connect(self.url) as client:
            eventually(client.ping)
        self._snapshot.unlink(missing_ok=True)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def restart(self):
        """Restarts from the last SAVE, if there was one since the server started, and otherwise empty."""
        self.__exit__()
        self.__enter__()


def follow(replica, primary):
    """Returns once the replica holds a copy."""
    primary.config_set("repl-diskless-sync-delay", 0)
    replica.replicaof("127.0.0.1", primary.config_get("port")["port"])
    eventually(lambda: replica.info("replication")["master_link_status"] == "up")
