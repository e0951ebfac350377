"""A real PostgreSQL of our own, on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from portal.cli.sandbox.tools import cache_folder, ensure_packages
from tests.support.waiting import eventually

# PostgreSQL will not run as root. Nor can another user read root's cache folder, so it gets its own.
USER = "nobody" if os.geteuid() == 0 else None


def ensure_postgres():
    cache = Path("/var/cache/allotment") if USER else cache_folder()
    return ensure_packages(cache / "postgresql", ["postgresql=17"], "PostgreSQL")


class Postgres:
    def __init__(self, port, tls=None):
        """With `tls`, a certificate and its key, it takes no other connections."""
        self.port, self._tls, self._bin = port, tls, ensure_postgres()
        self.url = f"postgres://allotment@127.0.0.1:{port}/allotment"

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="allotment-postgres-"))
        if USER:
            shutil.chown(self._folder, USER)
        initdb = [
            self._bin / "initdb",
            "--no-sync",
            "--auth=trust",
            "-Uallotment",
            "-EUTF8",
            "--locale=C",
            ".",
        ]
        subprocess.run(initdb, cwd=self._folder, user=USER, check=True, stdout=subprocess.DEVNULL)
        if self._tls:
            (self._folder / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 trust\n")
            for source, name in zip(self._tls, ("server.crt", "server.key"), strict=True):
                shutil.copy(source, self._folder / name)
                shutil.chown(self._folder / name, self._folder.owner())
        self.start()
        self.execute("CREATE DATABASE allotment")
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "fsync": "off",
            "ssl": bool(self._tls),
            "log_min_messages": "panic",
        }
        command = [self._bin / "postgres", "-D.", *(f"--{name}={value}" for name, value in settings.items())]
        self._process = subprocess.Popen(command, cwd=self._folder, user=USER)
        eventually(lambda: self.execute("SELECT 1"))

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait(60)

    def execute(self, *statements):
        with psycopg.connect(self.url, dbname="postgres", autocommit=True) as connection:
            return [connection.execute(statement) for statement in statements]

    def dump(self, *options):
        return subprocess.run(
            [self._bin / "pg_dump", *options, self.url], check=True, capture_output=True
        ).stdout

    def load(self, script, database="allotment"):
        command = [self._bin / "psql", "-qv", "ON_ERROR_STOP=1", f"{self.url.rpartition('/')[0]}/{database}"]
        subprocess.run(command, input=script, check=True, stdout=subprocess.DEVNULL)

    def restore(self, dump):
        """Swaps in a database loaded from the dump, and disconnects every client of the old one."""
        self.execute("CREATE DATABASE restored")
        self.load(dump, "restored")
        self.execute("DROP DATABASE allotment WITH (FORCE)", "ALTER DATABASE restored RENAME TO allotment")

    def copy_files(self, backup):
        """Copies the data folder, like a disk snapshot."""
        self.stop()
        subprocess.run(["cp", "-a", self._folder, backup], check=True)
        self.start()

    def restore_files(self, backup):
        self.stop()
        shutil.rmtree(self._folder)
        subprocess.run(["cp", "-a", backup, self._folder], check=True)
        self.start()
