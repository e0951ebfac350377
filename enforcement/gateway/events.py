"""Reads and writes the events of a watch."""

from collections.abc import AsyncIterator, Iterable
from http import HTTPStatus

import msgspec
from aiohttp import ClientResponse

from enforcement.gateway.replies import status
from tenants.labels import Object


def lines(events: Iterable[Object]) -> bytes:
    return b"".join(msgspec.json.encode(each) + b"\n" for each in events)


def expired(reason: str) -> bytes:
    """A 410 event, which makes an informer list again. After a plain end it would only resume."""
    return lines([{"type": "ERROR", "object": status(HTTPStatus.GONE, "Expired", f"{reason}; list again")}])


async def events_in(answer: ClientResponse) -> AsyncIterator[list[Object]]:
    """Yields complete events, batched as they arrived, so that the gateway can add its own between them."""
    unfinished = b""
    async for chunk in answer.content.iter_any():
        *finished, unfinished = (unfinished + chunk).split(b"\n")
        if finished:
            yield [msgspec.json.decode(line) for line in finished]


class Columns:
    """Moves a watch's column definitions to the first event sent: the event that had them may be dropped."""

    def __init__(self) -> None:
        self._unsent: Object = {}

    def note(self, obj: Object) -> None:
        if obj.get("kind") == "Table" and obj.get("columnDefinitions"):
            self._unsent = {"columnDefinitions": obj["columnDefinitions"]}

    def added_to(self, event: Object) -> Object:
        if event["object"].get("kind") != "Table":
            return event
        unsent, self._unsent = self._unsent, {}
        return event | {"object": event["object"] | unsent}
