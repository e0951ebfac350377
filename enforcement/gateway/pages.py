"""Reads one snapshot of several namespaces, a page at a time."""

from collections.abc import Iterable
from http import HTTPStatus

import msgspec
from aiohttp import ClientResponse

from enforcement.gateway.fan_out import FanOut
from enforcement.gateway.replies import raise_for_status
from tenants.cluster.client import PAGE_SIZE
from tenants.labels import Object

# Tenants decide how large their objects are. A larger page is requested again with a lower limit.
_PAGE_BYTES = 2**22
_PARAMETERS = ("fieldSelector", "includeObject", "labelSelector")


class Page(msgspec.Struct, rename="camel"):
    kind: str
    api_version: str
    metadata: Object = {}
    column_definitions: list[Object] | None = None
    items: list[msgspec.Raw] | None = None
    rows: list[msgspec.Raw] | None = None

    @property
    def entries(self) -> list[msgspec.Raw]:
        return self.rows or self.items or []


async def _body(answer: ClientResponse, *, may_give_up: bool) -> bytearray | None:
    body = bytearray()
    async for chunk in answer.content.iter_any():
        body += chunk
        if may_give_up and len(body) > _PAGE_BYTES:
            return None
    return body


class Pages:
    def __init__(
        self, fan_out: FanOut, namespaces: Iterable[str], version: str = "", token: str = ""
    ) -> None:
        """With no version, reads at the newest, and keeps the version of the first answer."""
        self.unread = list(namespaces)
        self.version = version
        self.token = token
        """The API server's continue token for the rest of the first unread namespace."""
        self.warnings: list[str] = []
        self._fan_out = fan_out
        self._query = {name: fan_out.request.query.get(name, "") for name in _PARAMETERS}
        self._size = PAGE_SIZE

    async def read(self, limit: int = PAGE_SIZE) -> Page | None:
        """Returns None after the last page."""
        while self.unread:
            size = min(self._size, limit)
            async with await self._fan_out.open(self.unread[0], self._page_query(size)) as answer:
                # Access was just lost, as in a deleted namespace. A list skips it, but a watch must fail.
                if answer.status == HTTPStatus.FORBIDDEN and self._fan_out.verb == "list":
                    self._move_on("")
                    continue
                await raise_for_status(answer)
                body = await _body(answer, may_give_up=size > 1)
            if body is None:
                self._size = max(1, size // 8)
                continue
            page = msgspec.json.decode(body, type=Page)
            self.warnings = answer.headers.getall("Warning", [])
            self.version = self.version or page.metadata.get("resourceVersion", "")
            self._move_on(page.metadata.get("continue", ""))
            return page
        return None

    def _page_query(self, size: int) -> dict[str, str]:
        exact = "" if self.token else self.version  # a token has its version in it
        return self._query | {
            "limit": str(size),
            "continue": self.token,
            "resourceVersion": exact,
            "resourceVersionMatch": exact and "Exact",
        }

    def _move_on(self, token: str) -> None:
        self.token = token
        if not token:
            del self.unread[0]
            self._size = PAGE_SIZE
