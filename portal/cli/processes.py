"""The commands that run Allotment's long-lived processes."""

import os
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from portal.cli.safety import unsafe_redis, unsafe_settings
from tenants.config import ConfigError, config
from tenants.runtime.logs import start_logging


@contextmanager
def _monitored(arguments: Namespace) -> Iterator[tuple[str, int] | None]:
    """Yields the address for probes and metrics. Enter it before importing the Prometheus client."""
    if arguments.metrics_port is None:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="allotment-metrics-") as directory:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = directory  # child processes share their metrics through it
        yield arguments.host, arguments.metrics_port


def _refuse(*problems: Iterable[str]) -> None:
    if found := [problem for each in problems for problem in each]:
        raise ConfigError("; ".join(found))


def _web(arguments: Namespace) -> None:
    config().require("secret_key", "public_url", "oidc_issuer")
    _refuse(unsafe_settings(config(), arguments.host), unsafe_redis(config()))
    start_logging()
    with _monitored(arguments) as monitoring:
        from django.core.wsgi import get_wsgi_application

        from tenants.runtime.monitoring import serve_monitoring
        from tenants.runtime.serving import serve_wsgi

        serve_monitoring(monitoring, has_account=False)
        serve_wsgi(get_wsgi_application, arguments.host, arguments.port, arguments.processes)


def _webhook(arguments: Namespace) -> None:
    config().require("public_url")
    _refuse(unsafe_redis(config()))
    start_logging()
    with _monitored(arguments) as monitoring:
        from enforcement.webhook.replica import Replica
        from enforcement.webhook.server import create_app
        from enforcement.webhook.workers import Workers

        Replica(Workers(create_app, arguments.host, arguments.port, arguments.processes)).run(monitoring)


def _gateway(arguments: Namespace) -> None:
    config().require("gateway_cert_file", "gateway_key_file")
    start_logging()
    with _monitored(arguments) as monitoring:
        from enforcement.gateway.server import serve

        serve(arguments.host, arguments.port, monitoring)


def _watcher(arguments: Namespace) -> None:
    from worker.watcher.main import run_watcher

    _refuse(unsafe_redis(config()))
    start_logging()
    run_watcher(None if arguments.metrics_port is None else (arguments.host, arguments.metrics_port))


def _worker(arguments: Namespace) -> None:
    import django

    config().require("public_url")
    _refuse(unsafe_redis(config()))
    start_logging()
    with _monitored(arguments) as monitoring:
        django.setup()
        from worker.main import run_worker

        run_worker(arguments.processes, monitoring)


def _add_options(
    parser: ArgumentParser,
    run: Callable[[Namespace], None],
    *,
    port: int = 0,
    processes: int = 0,
) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    if port:
        parser.add_argument("--port", type=int, default=port, help="default: %(default)s")
    if processes:
        parser.add_argument("--processes", type=int, default=processes, help="default: %(default)s")
    parser.add_argument("--metrics-port", type=int, help="serve Prometheus metrics on this port")
    parser.set_defaults(run=run)


def add_commands(add: Callable[..., ArgumentParser]) -> None:
    _add_options(add("web", help="serve the portal and the REST API"), _web, port=8000, processes=1)
    webhook = add("webhook", help="serve the admission webhook")
    _add_options(webhook, _webhook, port=9443, processes=1)
    _add_options(add("gateway", help="serve the optional API proxy for kubectl"), _gateway, port=8443)
    _add_options(add("watcher", help="watch the cluster and maintain the quota ledger"), _watcher)
    worker = add("worker", help="run the tasks that change the cluster")
    _add_options(worker, _worker, processes=4)
