"""A watch across the caller's namespaces: one watch in each, and their events in one stream.

A watch's initial objects come from a list. The API server would send them unordered and with no version to
resume from, and it supports watch-lists only in some versions and on a recent etcd.
"""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import ExitStack, suppress

import msgspec
from aiohttp import ClientResponse
from aiohttp.web import Response, StreamResponse

from enforcement.gateway import versions
from enforcement.gateway.directory import Roles
from enforcement.gateway.events import Columns, events_in, expired, lines
from enforcement.gateway.fan_out import FanOut
from enforcement.gateway.filtering import parameters_in
from enforcement.gateway.headers import JSON, type_asked_for
from enforcement.gateway.limits import Limit
from enforcement.gateway.pages import Page, Pages
from enforcement.gateway.replies import StatusError, Terminator, raise_for_status, stream
from enforcement.gateway.routes import is_set
from enforcement.gateway.upstream import NO_ANSWER
from tenants.cluster.errors import ClusterError
from tenants.labels import Object

_CHANGED = "your namespaces or your roles in them have changed"
_UNORDERED = "a watch across namespaces resumes only from its list's version or a bookmark's"
# A new namespace's RoleBindings come a moment after it, or never, so poll for access with a backoff.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 60.0
# The API server's shortest timeout for a watch without timeoutSeconds.
_DEFAULT_SECONDS = 1800


def _as_added(page: Page) -> list[Object]:
    entries: list[Object] = [msgspec.json.decode(each) for each in page.entries]
    if page.kind == "Table":
        columns = {"columnDefinitions": page.column_definitions}
        entries = [{"metadata": {}, **columns, "rows": [each]} for each in entries]
    typed = {"kind": page.kind.removesuffix("List"), "apiVersion": page.api_version}
    return [{"type": "ADDED", "object": typed | each} for each in entries]


class MergedWatch:
    def __init__(self, fan_out: FanOut, roles: Roles, watches: Limit, lists: Limit) -> None:
        """Read `roles` before choosing the namespaces, so that a change in between is noticed."""
        self._fan_out = fan_out
        self._roles = roles
        self._watches = watches
        self._lists = lists
        self._query = parameters_in(fan_out.request.query)
        self._sent: dict[str, str] = {}
        """For each namespace, the version up to which its events were sent."""
        self._columns = Columns()
        self._outbox: asyncio.Queue[AsyncIterator[bytes]] = asyncio.Queue(1)
        """Generators of output. They run one at a time, so that a bookmark never overtakes its events."""
        self._is_over = False
        self._open = ExitStack()

    async def answer(self, namespaces: list[str], *terminators: Terminator) -> StreamResponse:
        given = self._query.get("resourceVersion", "")
        with self._open:
            for each in terminators:
                self._open.callback(each.close)
            self._hold_watches(namespaces)
            if given in ("", "0") or is_set(self._query, "sendInitialEvents"):
                await self._start_now(namespaces)
            elif (starts := versions.split(given, namespaces)) is not None:
                await self._watch(starts)
            else:
                reason = _CHANGED if versions.is_joined(given) else _UNORDERED
                return Response(body=expired(reason), content_type=JSON)
            reply = StreamResponse(headers={"Content-Type": JSON})
            ours = (self._until_timeout(), self._track_access(set(namespaces)))
            return await stream(self._fan_out.request, reply, self._chunks(), *ours, *terminators)

    def _hold_watches(self, namespaces: Collection[str]) -> None:
        self._open.enter_context(self._watches.holding(self._fan_out.caller.username, len(namespaces)))

    async def _start_now(self, namespaces: list[str]) -> None:
        if "sendInitialEvents" in self._query and not is_set(self._query, "sendInitialEvents"):
            pages = Pages(self._fan_out, namespaces)
            await pages.read(1)
            await self._watch(dict.fromkeys(namespaces, pages.version))
        else:
            await self._add_namespaces(namespaces, ends_initial_events="sendInitialEvents" in self._query)

    async def _add_namespaces(self, namespaces: list[str], *, ends_initial_events: bool = False) -> None:
        """Queues their objects, and then watches them. Reads the first page at once, to fail early."""
        listing = self._open.enter_context(ExitStack())
        listing.enter_context(self._lists.holding(self._fan_out.caller.username))
        pages = Pages(self._fan_out, namespaces)

        async def send(page: Page | None) -> AsyncIterator[bytes]:
            while page:
                yield lines(_as_added(page))
                page = await pages.read()
            listing.close()
            await self._watch(dict.fromkeys(namespaces, pages.version))
            yield lines(self._bookmark(ends_initial_events=ends_initial_events))

        await self._outbox.put(send(await pages.read()))

    async def _watch(self, starts: Mapping[str, str]) -> None:
        self._sent |= starts
        unset = dict.fromkeys(("sendInitialEvents", "resourceVersionMatch", "continue"), "")
        query = self._query | unset | {"watch": "true"}
        for namespace, version in starts.items():
            answer = await self._fan_out.open(namespace, query | {"resourceVersion": version})
            self._open.callback(answer.close)
            await raise_for_status(answer)
            self._open.callback(asyncio.create_task(self._read(namespace, answer)).cancel)

    async def _read(self, namespace: str, answer: ClientResponse) -> None:
        with suppress(*NO_ANSWER, msgspec.DecodeError):  # the client resumes as after any other end
            async for events in events_in(answer):
                await self._outbox.put(self._forward(namespace, events))
        await self._outbox.put(self._forward(namespace, []))

    async def _forward(self, namespace: str, events: list[Object]) -> AsyncIterator[bytes]:
        """An empty `events` means that the namespace's watch has ended."""
        for each in events:
            self._columns.note(each["object"])
        passed = [self._columns.added_to(each) for each in events if each["type"] != "BOOKMARK"]
        self._is_over = not events or events[-1]["type"] == "ERROR"
        if not self._is_over:
            self._sent[namespace] = events[-1]["object"]["metadata"].get("resourceVersion", "")
            passed += self._bookmark()  # each time, so that a client whose connection breaks can resume
        yield lines(passed)

    async def _chunks(self) -> AsyncIterator[bytes]:
        while not self._is_over:
            async for chunk in await self._outbox.get():
                yield chunk

    def _bookmark(self, *, ends_initial_events: bool = False) -> list[Object]:
        version = versions.joined(self._sent)
        if not version or not is_set(self._query, "allowWatchBookmarks"):
            return []
        metadata: Object = {"resourceVersion": version}
        if ends_initial_events:
            metadata["annotations"] = {"k8s.io/initial-events-end": "true"}
        resource = self._fan_out.resource
        typed = type_asked_for(self._fan_out.accept, resource.api_version, resource.kind)
        return [{"type": "BOOKMARK", "object": typed | {"metadata": metadata}}]

    async def _until_timeout(self) -> bytes:
        """For a caller with no namespace, whose watch the API server does not end."""
        given = self._query.get("timeoutSeconds", "")
        seconds = int(given) if given.isdecimal() and len(given) < 10 else 0
        await asyncio.sleep(seconds or _DEFAULT_SECONDS)
        return b""

    async def _track_access(self, watched: set[str]) -> bytes:
        """Adds the namespaces that the caller gains, and ends the watch when they lose any access."""
        fan_out, pause = self._fan_out, _FIRST_PAUSE
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause if self._roles.keys() - watched else None):
                    await fan_out.directory.wait_until(lambda: fan_out.roles() != self._roles)
            before, self._roles = self._roles, fan_out.roles()
            if any(not self._roles.get(each, set()) >= before.get(each, set()) for each in watched):
                return expired(_CHANGED)
            pause = min(2 * pause, _LONGEST_PAUSE) if before == self._roles else _FIRST_PAUSE
            try:
                fan_out.check_count(self._roles)
                if gained := await fan_out.allowed_among(self._roles.keys() - watched):
                    self._hold_watches(gained)
                    await self._add_namespaces(gained)
                    watched.update(gained)
            except (StatusError, ClusterError, *NO_ANSWER):  # the client's next request gets the error
                return expired(_CHANGED)
