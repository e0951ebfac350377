"""The HTTP server's worker processes, and how they are replaced to serve a new certificate.

On SIGHUP, Granian starts new workers, which read the TLS files again. It sends the old ones SIGTERM after a
fixed delay, even if no new one listens yet. So each worker takes that signal itself, and drains first.
"""

import ctypes
import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from enforcement.webhook.app import WebhookApp
from enforcement.webhook.certificate import Certificate
from tenants.config import config
from tenants.runtime.serving import FINISH_SECONDS, serve_wsgi

_POLL_SECONDS = 0.1
# Long enough for the busy connections to move to the new workers.
_HANDOVER_SECONDS = 2
_STOP_SECONDS = 15
_FORK = multiprocessing.get_context("fork")


class Workers:
    """Runs the server in a child process. The public attributes are in memory that the workers share."""

    def __init__(self, create_app: Callable[[], WebhookApp], host: str, port: int, processes: int) -> None:
        self.may_be_ready = _FORK.RawValue(ctypes.c_bool)
        self.has_reloaded = _FORK.RawValue(ctypes.c_bool)
        self.is_stopping = _FORK.RawValue(ctypes.c_bool)
        self.newest_pid = _FORK.RawValue(ctypes.c_int)
        self.synced_pids = _FORK.RawArray(ctypes.c_int, processes)
        """The workers that have filled their caches since the last reload. A free slot holds 0."""
        self.slot_lock = _FORK.Lock()
        self._old_pids: list[int] = []
        self._serve = partial(serve_wsgi, partial(_Worker, create_app, self), host, port, processes)

    def start(self, certificate: Certificate) -> None:
        self._directory = tempfile.TemporaryDirectory(prefix="allotment-")
        self._server = _FORK.Process(target=self._run, args=certificate.write(Path(self._directory.name)))
        self._server.start()

    def _run(self, certificate: Path, key: Path) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        self._serve(tls=(certificate, key), kill_timeout=None)

    def reload(self, certificate: Certificate) -> None:
        """Not while workers are starting, since they read the same files."""
        certificate.write(Path(self._directory.name))
        self.has_reloaded.value, self._old_pids = True, self.synced_pids[:]
        self.synced_pids[:] = [0] * len(self._old_pids)
        assert self._server.pid
        os.kill(self._server.pid, signal.SIGHUP)

    def is_reloading(self) -> bool:
        return not all(self.synced_pids) or any(map(_is_running, self._old_pids))

    def is_synced(self) -> bool:
        return self.has_reloaded.value or all(self.synced_pids)

    def is_alive(self) -> bool:
        # Granian does not notice that a new worker has died while it waits for an old one to stop.
        return self._server.is_alive() and (not self.newest_pid.value or _is_running(self.newest_pid.value))

    def stop(self) -> None:
        self.may_be_ready.value, self.is_stopping.value = False, True
        self._server.terminate()
        self._server.join(config().webhook_drain_seconds + _STOP_SECONDS)
        self._server.kill()
        self._directory.cleanup()


class _Worker:
    """The WSGI application in one worker process, which listens as soon as this has been built."""

    def __init__(self, create_app: Callable[[], WebhookApp], shared: Workers) -> None:
        shared.newest_pid.value = os.getpid()
        self._shared = shared
        self._is_draining = False
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # until it listens, there is nothing to finish
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # every later thread inherits the mask
        threading.Thread(target=self._drain_on_sigterm, name="drain", daemon=True).start()
        self._app = create_app()
        if shared.has_reloaded.value:  # the old workers answer meanwhile
            self._wait_for_sync()
        else:
            threading.Thread(target=self._wait_for_sync, name="sync", daemon=True).start()

    def _wait_for_sync(self) -> None:
        while not self._app.is_ready():
            time.sleep(_POLL_SECONDS)
        with self._shared.slot_lock:
            pids = self._shared.synced_pids
            pids[pids[:].index(0)] = os.getpid()

    def _drain_on_sigterm(self) -> None:
        signal.sigwait([signal.SIGTERM])
        pids, is_stopping = self._shared.synced_pids, self._shared.is_stopping
        while not (any(pids) or is_stopping.value):  # until a new worker can take over
            time.sleep(_POLL_SECONDS)
        self._is_draining = True
        is_replaced = os.getpid() not in pids and not is_stopping.value
        # A stopping pod gets requests until the API server sees the Service's endpoints change.
        time.sleep(_HANDOVER_SECONDS if is_replaced else config().webhook_drain_seconds)
        signal.alarm(FINISH_SECONDS)  # kills the process if a request hangs
        os.kill(os.getpid(), signal.SIGINT)  # Granian finishes the open requests, and exits

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        if self._is_draining:
            # Have the client close the connection. If we closed it, a request might already be on its way.
            start_response = partial(_closing, start_response)
        if environ["PATH_INFO"] == "/ready" and not self._shared.may_be_ready.value:
            start_response("503 Service Unavailable", [("Content-Type", "text/plain; charset=utf-8")])
            return [b"stopping, or without a certificate that the API server accepts\n"]
        return self._app(environ, start_response)


def _closing(start_response: StartResponse, status: str, headers: list[tuple[str, str]], *_: Any) -> Any:
    return start_response(status, [*headers, ("Connection", "close")])


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
