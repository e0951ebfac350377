"""The HTTP server behind the portal and the webhook."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from wsgiref.types import WSGIApplication

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels

from tenants.runtime.logs import logging_config
from tenants.runtime.memory import tune_garbage_collector

FINISH_SECONDS = 10
_THREADS = 16
# Longer than the API server (90 s) and load balancers (60 s) keep an idle connection, so that the client
# closes it. A request that arrived just as we closed it would fail.
_IDLE_SECONDS = 120


def _loaded(load: Callable[[], WSGIApplication]) -> WSGIApplication:
    application = load()
    tune_garbage_collector()
    return application


def serve_wsgi(
    load: Callable[[], WSGIApplication],
    host: str,
    port: int,
    processes: int,
    tls: tuple[Path, Path] | None = None,
    kill_timeout: int | None = FINISH_SECONDS,
) -> None:
    """Each process calls `load`, and then listens. Returns after SIGINT or SIGTERM."""
    certificate, key = tls or (None, None)
    logs = logging_config()
    logs["loggers"]["_granian"] = {"level": "WARNING"}
    Granian(
        "allotment",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        # HTTP/1 connections spread over the processes and replicas. HTTP/2 would use only one.
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(header_read_timeout=_IDLE_SECONDS * 1000),
        websockets=False,
        workers=processes,
        blocking_threads=_THREADS,
        ssl_cert=certificate,
        ssl_key=key,
        log_level=LogLevels.error,
        log_dictconfig=logs,
        workers_kill_timeout=kill_timeout,
    ).serve(target_loader=partial(_loaded, load), wrap_loader=False)
