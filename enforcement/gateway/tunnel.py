"""Joins the caller's connection to the API server's, after a WebSocket or SPDY upgrade."""

import asyncio

from aiohttp import ClientResponse
from aiohttp.web import BaseRequest, StreamResponse

from enforcement.gateway.headers import end_to_end, upgrade_in


class _Pipe(asyncio.Protocol):
    """Takes a connection over from aiohttp, and writes what arrives on it to the other one."""

    def __init__(self, source: asyncio.Transport, sink: asyncio.Transport, ended: asyncio.Event) -> None:
        self._sink = sink
        self._ended = ended
        self._previous = source.get_protocol()
        source.set_protocol(self)

    def data_received(self, data: bytes) -> None:
        if not self._sink.is_closing():
            self._sink.write(data)

    def pause_writing(self) -> None:
        if not self._sink.is_closing():
            self._sink.pause_reading()

    def resume_writing(self) -> None:
        if not self._sink.is_closing():
            self._sink.resume_reading()

    def connection_lost(self, error: Exception | None) -> None:
        self._ended.set()
        self._previous.connection_lost(error)


class _Leftover:
    """Stands in for aiohttp's parser, to forward the bytes already read past the API server's headers."""

    def __init__(self, sink: asyncio.Transport) -> None:
        self._sink = sink

    def feed_data(self, data: bytes) -> tuple[bool, bytes]:
        self._sink.write(data)
        return False, b""

    def feed_eof(self) -> None:
        pass


async def tunnel(request: BaseRequest, answer: ClientResponse) -> StreamResponse:
    """Only for a 101: a refused upgrade leaves both connections speaking HTTP."""
    reply = StreamResponse(status=answer.status, headers=end_to_end(answer.headers))
    reply.headers.update(upgrade_in(answer.headers))
    reply.force_close()
    try:
        await reply.prepare(request)
        protocol = answer.connection.protocol if answer.connection else None
        if (caller := request.transport) and protocol is not None:
            protocol.set_parser(_Leftover(caller), None)
            if server := protocol.transport:  # None if a quick command has already ended
                ended = asyncio.Event()
                _Pipe(caller, server, ended)
                _Pipe(server, caller, ended)
                await ended.wait()
    finally:
        answer.close()
    return reply
