"""Builds the gateway's own responses, and relays the API server's."""

import asyncio
from collections.abc import AsyncIterable, Coroutine
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import aiohttp
import msgspec
from aiohttp import ClientResponse
from aiohttp.web import BaseRequest, Response, StreamResponse

from enforcement.gateway.headers import JSON, end_to_end
from tenants.cluster.errors import error_in
from tenants.labels import Object

Terminator = Coroutine[Any, Any, bytes]
"""Returns when a stream must end, with the last bytes to send on it."""


def status(code: HTTPStatus, reason: str, message: str, **details: str) -> Object:
    fields = {"status": "Failure", "message": message, "reason": reason, "details": details}
    return {"kind": "Status", "apiVersion": "v1", "metadata": {}, **fields, "code": code.value}


def json_reply(obj: Object, code: int = HTTPStatus.OK) -> Response:
    return Response(status=code, body=msgspec.json.encode(obj), content_type=JSON)


def failure(code: HTTPStatus, reason: str, message: str, **details: str) -> Response:
    return json_reply(status(code, reason, message, **details), code)


class StatusError(Exception):
    """Ends a request with this answer."""

    def __init__(self, code: HTTPStatus, reason: str, message: str) -> None:
        super().__init__(message)
        self.reply = failure(code, reason, message)
        if code == HTTPStatus.TOO_MANY_REQUESTS:
            self.reply.headers["Retry-After"] = "1"


def bad_request(message: str) -> StatusError:
    return StatusError(HTTPStatus.BAD_REQUEST, "BadRequest", message)


async def raise_for_status(answer: ClientResponse) -> None:
    """Keeps the API server's message, but not its metadata, which describes a single namespace."""
    if answer.status != HTTPStatus.OK:
        code, body, reason = HTTPStatus(answer.status), await answer.read(), ""
        with suppress(ValueError, KeyError, TypeError):
            reason = msgspec.json.decode(body)["reason"]
        raise StatusError(code, reason, str(error_in(code, body)))


async def whole(answer: ClientResponse) -> Response:
    async with answer:
        return Response(status=answer.status, headers=end_to_end(answer.headers), body=await answer.read())


async def _copy(chunks: AsyncIterable[bytes], reply: StreamResponse) -> bytes:
    async for chunk in chunks:
        await reply.write(chunk)
    return b""


async def _first_of(*terminators: Terminator) -> bytes:
    tasks = [asyncio.create_task(each) for each in terminators]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def relay(
    request: BaseRequest,
    answer: ClientResponse,
    *terminators: Terminator,
    chunks: AsyncIterable[bytes] | None = None,
) -> StreamResponse:
    """Streams the answer, or `chunks` in place of its body, no faster than the caller reads."""
    if answer.content.is_eof() and not (terminators or chunks or request.method == "HEAD"):
        return await whole(answer)  # it has all arrived, so one write will do
    reply = StreamResponse(status=answer.status, headers=end_to_end(answer.headers))
    if chunks:
        reply.content_length = None
    try:
        return await stream(request, reply, chunks or answer.content.iter_any(), *terminators)
    finally:
        answer.release()


async def stream(
    request: BaseRequest, reply: StreamResponse, chunks: AsyncIterable[bytes], *terminators: Terminator
) -> StreamResponse:
    try:
        await reply.prepare(request)
        copying = _copy(chunks, reply)
        await reply.write_eof(await (_first_of(copying, *terminators) if terminators else copying))
    except (aiohttp.ClientError, ConnectionError, TimeoutError, StatusError):
        # Drop the connection: a clean end would make a truncated response look complete.
        if request.transport:
            request.transport.close()
    finally:
        for terminator in terminators:
            terminator.close()
    return reply
