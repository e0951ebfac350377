"""A shift is the processes that serve one certificate. The server cannot swap it, so a new shift takes over.

Both listen on the same port for a while. Orders and reports are empty files in the shift's folder.
"""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from wsgiref.types import StartResponse, WSGIEnvironment

from enforcement.webhook.app import WebhookApp
from enforcement.webhook.certificate import Certificate
from tenants.runtime.serving import serve_wsgi

_THREADS = 16
_POLL_SECONDS = 0.1
_STOP_SECONDS = 15
_UNREADY, _RETIRING, _SYNCED = "unready", "retiring", "synced"


class Post(NamedTuple):
    """What every shift has in common."""

    create_app: Callable[[], WebhookApp]
    host: str
    port: int
    processes: int


class _OnShift:
    """The application in one of a shift's processes."""

    def __init__(self, create_app: Callable[[], WebhookApp], folder: Path, relieves: bool) -> None:
        self._app = create_app()
        self._folder = folder
        self._is_retiring = False
        synced = threading.Event()
        threading.Thread(target=self._follow_orders, args=(synced,), name="orders", daemon=True).start()
        if relieves:  # connections arrive as soon as this returns
            synced.wait()

    def _follow_orders(self, synced: threading.Event) -> None:
        while not self._is_retiring:
            if not synced.is_set() and self._app.is_ready():
                synced.set()
                (self._folder / f"{_SYNCED}-{os.getpid()}").touch()
            self._is_retiring = (self._folder / _RETIRING).exists()
            time.sleep(_POLL_SECONDS)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        if self._is_retiring:
            # Callers drop the connection between two requests. If we did, one might be on its way.
            start_response = partial(_closing, start_response)
        if environ["PATH_INFO"] == "/ready" and (self._folder / _UNREADY).exists():
            start_response("503 Service Unavailable", [("Content-Type", "text/plain; charset=utf-8")])
            return [b"stopping, or without a certificate that the API server accepts\n"]
        return self._app(environ, start_response)


def _closing(start_response: StartResponse, status: str, headers: list[tuple[str, str]], *_: Any) -> Any:
    return start_response(status, [*headers, ("Connection", "close")])


def _work(post: Post, folder: Path, tls: tuple[Path, Path], relieves: bool) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    load = partial(_load, post.create_app, folder, relieves)
    serve_wsgi(load, post.host, post.port, post.processes, _THREADS, tls)


def _load(create_app: Callable[[], WebhookApp], folder: Path, relieves: bool) -> _OnShift:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # until it listens, there is nothing to finish
    return _OnShift(create_app, folder, relieves)


class Shift:
    def __init__(self, post: Post, certificate: Certificate, *, relieves: bool) -> None:
        self.certificate = certificate
        self.started = time.monotonic()
        self._post = post
        self._folder = Path(tempfile.mkdtemp(prefix="allotment-"))
        self.set_fit(relieves)
        arguments = (post, self._folder, certificate.write(self._folder), relieves)
        self._process = multiprocessing.get_context("fork").Process(target=_work, args=arguments)
        self._process.start()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def is_synced(self) -> bool:
        return len(list(self._folder.glob(f"{_SYNCED}-*"))) >= self._post.processes

    def set_fit(self, is_fit: bool) -> None:
        """An unfit shift fails the readiness probe, and still answers whoever calls."""
        if is_fit:
            (self._folder / _UNREADY).unlink(missing_ok=True)
        else:
            (self._folder / _UNREADY).touch()

    def retire(self, drain_seconds: float) -> None:
        (self._folder / _RETIRING).touch()
        self._process.join(drain_seconds)
        self._process.terminate()
        self._process.join(_STOP_SECONDS)
        self._process.kill()
        shutil.rmtree(self._folder)
