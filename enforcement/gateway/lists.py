"""Reads of namespaces, tenants and classes, for callers whom RBAC does not allow them all."""

from collections.abc import AsyncIterator, Callable
from http import HTTPStatus

import msgspec
from aiohttp import ClientResponse
from aiohttp.web import BaseRequest, StreamResponse

from enforcement.admission.request import Caller
from enforcement.gateway import filtering
from enforcement.gateway.directory import Directory
from enforcement.gateway.events import events_in, lines
from enforcement.gateway.headers import json_only
from enforcement.gateway.replies import json_reply, relay, whole
from enforcement.gateway.routes import is_watch, selected_name
from enforcement.gateway.terminators import WatchTerminators
from enforcement.gateway.upstream import Upstream
from tenants.cluster.resources import NAMESPACES, Resource
from tenants.labels import Object

Keep = Callable[[Object], Object | None]
"""Turns an event into the one to send, if any."""


async def _kept(answer: ClientResponse, keep: Keep) -> AsyncIterator[bytes]:
    async for events in events_in(answer):
        yield lines(filter(None, map(keep, events)))


class Lists:
    def __init__(self, upstream: Upstream, directory: Directory, terminators: WatchTerminators) -> None:
        self._upstream = upstream
        self._directory = directory
        self._terminators = terminators

    async def answer(self, request: BaseRequest, resource: Resource) -> StreamResponse:
        """Lists or watches namespaces or tenants, filtered if RBAC refuses the caller the full list."""
        answer = await self._upstream.forward(request)
        if answer.status == HTTPStatus.OK and is_watch(request.query):
            name = selected_name(request.query)
            guards = [self._terminators.forbidden(request, resource, name)] if name else []
            return await relay(request, answer, self._terminators.draining(), *guards)
        if answer.status != HTTPStatus.FORBIDDEN:
            return await relay(request, answer)
        refusal = await whole(answer)
        caller = await self._upstream.identify(request)
        if caller is None:
            return refusal
        visible, parts = self._directory.visible_to(caller), self._directory.environments_of(caller)

        def has_changed() -> bool:
            return (self._directory.visible_to(caller), self._directory.environments_of(caller)) != (
                visible,
                parts,
            )

        if resource == NAMESPACES and parts:
            return await self._for_a_creator(request, caller, filtering.Places(visible, parts), has_changed)
        if resource == NAMESPACES:
            query = filtering.namespace_query(request.query, visible)
            if is_watch(request.query):
                return await self.watch(request, caller, resource.path(), query, dict, has_changed)
            return await self.relay_as_is(request, resource.path(), query)
        query, shows = filtering.tenant_query(request.query, visible), filtering.among(visible)
        if is_watch(request.query):
            keep = filtering.Events(shows, visible).keep
            return await self.watch(request, caller, resource.path(), query, keep, has_changed)
        return await self.page(request, resource.path(), query, shows)

    async def _for_a_creator(
        self, request: BaseRequest, caller: Caller, places: filtering.Places, has_changed: Callable[[], bool]
    ) -> StreamResponse:
        path, query = NAMESPACES.path(), places.query(request.query)
        if not is_watch(request.query):
            return await self.page(request, path, query, places.shows)
        keep = filtering.Events(places.shows, self._directory.roles_of(caller)).keep
        return await self.watch(request, caller, path, query, keep, has_changed)

    async def relay_as_is(self, request: BaseRequest, path: str, query: dict[str, str]) -> StreamResponse:
        headers = {
            name: request.headers[name] for name in ("Accept", "Accept-Encoding") if name in request.headers
        }
        return await relay(request, await self._upstream.open_as_gateway(path, query, headers))

    async def page(
        self, request: BaseRequest, path: str, query: dict[str, str], shows: filtering.Shows
    ) -> StreamResponse:
        limit, position = filtering.paging_in(request.query)
        async with await self._open_json(request, path, filtering.unpaged(query, position)) as answer:
            if answer.status != HTTPStatus.OK:
                return await whole(answer)
            listing = msgspec.json.decode(await answer.read())
        return json_reply(filtering.page(listing, shows, limit, position))

    async def watch(
        self,
        request: BaseRequest,
        caller: Caller,
        path: str,
        query: dict[str, str],
        keep: Keep,
        has_changed: Callable[[], bool],
    ) -> StreamResponse:
        answer = await self._open_json(request, path, filtering.unpaged(query))
        if answer.status != HTTPStatus.OK:
            return await whole(answer)
        terminators = (
            self._terminators.draining(),
            self._terminators.tenants_change(has_changed),
            self._terminators.identity_changes(request, caller),
        )
        return await relay(request, answer, *terminators, chunks=_kept(answer, keep))

    async def _open_json(self, request: BaseRequest, path: str, query: dict[str, str]) -> ClientResponse:
        headers = {"Accept": json_only(request.headers.get("Accept", ""))}
        return await self._upstream.open_as_gateway(path, query, headers)
