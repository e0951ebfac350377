"""A list across the caller's namespaces. It is streamed, so memory does not limit its size."""

import asyncio
import sys
from collections.abc import AsyncIterator

import msgspec
from aiohttp.web import StreamResponse

from enforcement.gateway import versions
from enforcement.gateway.fan_out import FanOut
from enforcement.gateway.filtering import Position, paging_in
from enforcement.gateway.headers import JSON, type_asked_for
from enforcement.gateway.pages import Page, Pages
from enforcement.gateway.replies import stream
from tenants.labels import Object

# The API server's own timeout for a list. A caller who stops reading would otherwise hold a page for ever.
_LIST_SECONDS = 60


async def _too_slow() -> bytes:
    await asyncio.sleep(_LIST_SECONDS)
    raise TimeoutError


class MergedList:
    def __init__(self, fan_out: FanOut, namespaces: list[str]) -> None:
        query = fan_out.request.query
        limit, position = paging_in(query)
        self._fan_out = fan_out
        self._namespaces = namespaces
        self._limit = limit or sys.maxsize
        self._first_pages_version, after = position or ("", "")
        start, _, token = after.partition("/")
        # The newest version satisfies every resourceVersionMatch but Exact.
        exact = query.get("resourceVersion", "") if query.get("resourceVersionMatch") == "Exact" else ""
        self._pages = Pages(
            fan_out,
            (each for each in namespaces if each >= start),
            versions.shared(self._first_pages_version or exact),
            token if start in namespaces else "",
        )

    async def answer(self) -> StreamResponse:
        # Read a page before sending 200, so that a bad selector or an expired version gets its own status.
        first = await self._pages.read(self._limit)
        reply = StreamResponse(headers={"Content-Type": JSON})
        reply.headers.extend([("Warning", each) for each in self._pages.warnings])
        return await stream(self._fan_out.request, reply, self._chunks(first), _too_slow())

    async def _chunks(self, page: Page | None) -> AsyncIterator[bytes]:
        resource, field, sent = self._fan_out.resource, b"items", 0
        head: Object = type_asked_for(self._fan_out.accept, resource.api_version, f"{resource.kind}List")
        if page:
            head = {"kind": page.kind, "apiVersion": page.api_version}
        if head["kind"] == "Table":
            field, head["columnDefinitions"] = b"rows", (page and page.column_definitions) or []
        yield msgspec.json.encode(head)[:-1] + b',"%b":[' % field
        while page:
            if page.entries:
                yield (b"," if sent else b"") + b",".join(page.entries)
            sent += len(page.entries)
            page = await self._pages.read(self._limit - sent) if sent < self._limit else None
        # The metadata goes last, because the continue token is known only now.
        yield b'],"metadata":%b}' % msgspec.json.encode(self._metadata())

    def _metadata(self) -> Object:
        pages = self._pages
        version = self._first_pages_version or versions.joined(dict.fromkeys(self._namespaces, pages.version))
        if not pages.unread:
            return {"resourceVersion": version}
        position = Position(version, f"{pages.unread[0]}/{pages.token}")
        return {"resourceVersion": version, "continue": position.token()}
