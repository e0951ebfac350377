"""Runs the gateway over TLS."""

import asyncio
import logging
import signal
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError

from enforcement.gateway.app import Gateway
from enforcement.gateway.certificate import Certificate
from enforcement.gateway.directory import Directory
from enforcement.gateway.upstream import MAX_LINE_BYTES, Upstream
from tenants.cluster.client import Cluster, cluster
from tenants.config import ConfigError, config
from tenants.runtime.monitoring import Address, serve_monitoring

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 20
# Over the 90 s for which Go's clients keep an idle connection, so that they are the ones to close it.
_IDLE_SECONDS = 120


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs a malformed request with a traceback, which can quote a token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


async def _run(
    api: Cluster, certificate: Certificate, host: str, port: int, monitoring: Address | None
) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    upstream, directory = Upstream(api), Directory(api)
    gateway = Gateway(upstream, directory, config().gateway_wait_seconds)
    serve_monitoring(monitoring, gauges=gateway.gauges)
    log.addFilter(_is_our_fault)
    server = web.Server(
        gateway.handle,
        handler_cancellation=True,  # a caller who leaves frees the connection to the API server
        logger=log,
        access_log=None,
        auto_decompress=False,
        keepalive_timeout=_IDLE_SECONDS,
        max_line_size=MAX_LINE_BYTES,
        max_field_size=MAX_LINE_BYTES,
    )
    runner = web.ServerRunner(server, shutdown_timeout=0.5)
    await runner.setup()
    site = web.TCPSite(runner, host, port, ssl_context=certificate.context, backlog=1024)
    renewal = asyncio.create_task(certificate.keep_current())
    try:
        try:
            await site.start()
        except (OSError, OverflowError) as error:
            raise ConfigError(f"cannot listen on {host}:{port}: {error}") from None
        directory.start()
        await stopping.wait()
        await site.stop()
        # Our own drain first: once aiohttp's begins, it reads no more of a request's body.
        await gateway.drain(_DRAIN_SECONDS)
    finally:
        renewal.cancel()
        directory.stop()
        await runner.cleanup()
        await upstream.close()


def serve(host: str, port: int, monitoring: Address | None) -> None:
    """Returns after SIGINT or SIGTERM."""
    certificate = Certificate(Path(config().gateway_cert_file), Path(config().gateway_key_file))
    if not cluster().credentials():
        raise ConfigError("the gateway needs a token of its own; it never presents a client certificate")
    asyncio.run(_run(cluster(), certificate, host, port, monitoring))
