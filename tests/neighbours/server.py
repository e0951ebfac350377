"""Runs a real server on loopback, from a folder of its own."""

import socket
import subprocess
from contextlib import contextmanager

from portal.cli.sandbox.home import HOST
from tests.support.waiting import eventually
from worker.install.pki import new_authority, new_server_certificate


def write_certificate(folder):
    """ca.crt, server.crt and server.key. Nothing trusts this CA unless it is told to."""
    authority = new_authority("A private CA")
    server = new_server_certificate(authority, [HOST])
    files = {"ca.crt": authority.certificate, "server.crt": server.certificate, "server.key": server.key}
    for name, content in files.items():
        (folder / name).write_bytes(content)


class Server:
    def __init__(self, command, port, log, **options):
        self._command, self._port, self._log, self._options = command, port, log, options

    def __enter__(self):
        with self._log.open("a") as log:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._options
            )
        try:
            eventually(lambda: self._process.poll() is not None or self._is_listening(), 120)
            assert self._process.poll() is None, self.log
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait(90)

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self._port)) == 0

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    @contextmanager
    def stopped(self):
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()
