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

_FINISH_SECONDS = 10
# Above the API server's 90 s and a load balancer's 60 s. A request that met our closing would fail.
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
    threads: int,
    tls: tuple[Path, Path] | None = None,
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
        # Many connections spread over the processes and replicas; one HTTP/2 connection would not.
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(header_read_timeout=_IDLE_SECONDS * 1000),
        websockets=False,
        workers=processes,
        blocking_threads=threads,
        ssl_cert=certificate,
        ssl_key=key,
        log_level=LogLevels.error,
        log_dictconfig=logs,
        workers_kill_timeout=_FINISH_SECONDS,
    ).serve(target_loader=partial(_loaded, load), wrap_loader=False)
