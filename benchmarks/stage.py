"""A running sandbox for the benchmarks: fast connections to it, and its processes' CPU and memory use."""

import base64
import json
import os
import ssl
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from benchmarks.wire import Connection, flood, request
from tenants.cluster.resources import VALIDATING_WEBHOOKS
from tenants.labels import WEBHOOK_CONFIGURATION, Object
from tenants.runtime.connections import connect
from tenants.runtime.queue import Lane
from tests.support.platform import Platform
from tests.support.sandbox import Sandbox
from worker.provision.copies.reports import Report, key_of

CREATED = b"HTTP/1.1 201"
CLIENTS = 16
_QUIET_CORES = 0.5
_TIMEOUT_SECONDS = 120


def _busy_seconds() -> float:
    user, nice, system, _, _, *interrupts = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + sum(interrupts)) / os.sysconf("SC_CLK_TCK")


class Stage:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.platform = Platform(sandbox)
        self.admin = self.platform.admin
        self.redis = connect(sandbox["redis"], 30)
        self._queue = connect(sandbox["settings"]["ALLOTMENT_REDIS_URL"], 30)
        self.token = self.token_of("cluster-admin")
        entries = self.admin.get(VALIDATING_WEBHOOKS, WEBHOOK_CONFIGURATION)["webhooks"]
        self.trust = ssl.create_default_context(cafile=sandbox.folder / "pki" / "ca.crt")
        self.trust.load_verify_locations(
            cadata=base64.b64decode(entries[0]["clientConfig"]["caBundle"]).decode()
        )

    def token_of(self, login: str) -> str:
        kubeconfig = self.sandbox["kubeconfigs"].get(login, self.sandbox["kubeconfig"])
        return str(json.loads(Path(kubeconfig).read_text())["users"][0]["user"]["token"])

    def connect(self, url: str = "") -> Connection:
        """Connects to `url`, or by default to the API server."""
        return Connection(url or self.admin.host, self.trust)

    def flood(self, messages: Iterable[bytes], expected: bytes = CREATED, url: str = "") -> float:
        return flood([self.connect(url) for _ in range(CLIENTS)], messages, expected)

    def creation(self, path: str, obj: Object) -> bytes:
        return request("POST", path, self.token, obj)

    def has_no_tasks(self) -> bool:
        return not self._queue.exists(*Lane)

    def copy_reports(self, namespaces: Iterable[str]) -> list[Report]:
        texts = self._queue.mget([key_of(each) for each in namespaces])
        return [msgspec.json.decode(text, type=Report) for text in texts if text]

    def wait_for_quiet(self) -> None:
        """Waits for the CPU to go idle, so that the last benchmark's background work is not measured."""
        deadline, busy = time.monotonic() + _TIMEOUT_SECONDS, _busy_seconds()
        while time.monotonic() < deadline:
            time.sleep(1)
            before, busy = busy, _busy_seconds()
            if busy - before < _QUIET_CORES:
                return

    def _of_group(self, process: str, file: str) -> Iterator[list[str]]:
        """The fields of a file in /proc, for each member of the process's group."""
        group = self.sandbox["pids"][process]
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.getpgid(int(folder.name)) == group:
                    yield (folder / file).read_text().rpartition(")")[2].split()

    def megabytes(self, process: str) -> float:
        """The resident memory of the largest member of its process group."""
        pages = max(int(fields[1]) for fields in self._of_group(process, "statm"))
        return pages * os.sysconf("SC_PAGE_SIZE") / 10**6

    def cpu_seconds(self, process: str) -> float:
        ticks = sum(int(fields[11]) + int(fields[12]) for fields in self._of_group(process, "stat"))
        return ticks / os.sysconf("SC_CLK_TCK")
