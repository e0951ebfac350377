"""Conditions that end a watch early. Each coroutine waits for one, and returns the last bytes to send."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from aiohttp.web import BaseRequest

from enforcement.admission.request import Caller
from enforcement.gateway.directory import Directory
from enforcement.gateway.events import expired
from enforcement.gateway.upstream import NO_ANSWER, Upstream
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import Resource

# How soon an open watch notices a change that is not in a Tenant object, such as a revoked token.
_RECHECK_SECONDS = 5


class WatchTerminators:
    def __init__(self, upstream: Upstream, directory: Directory, draining: asyncio.Event) -> None:
        self._upstream = upstream
        self._directory = directory
        self._draining = draining

    async def draining(self) -> bytes:
        await self._draining.wait()
        return b""

    async def tenants_change(self, has_changed: Callable[[], bool]) -> bytes:
        await self._directory.wait_until(has_changed)
        return expired("your tenants have changed")

    async def identity_changes(self, request: BaseRequest, caller: Caller) -> bytes:
        now: Caller | None = caller
        with suppress(ClusterError, *NO_ANSWER):
            while now and now.principals == caller.principals:
                await asyncio.sleep(_RECHECK_SECONDS)
                now = await self._upstream.identify(request)
        return b""

    async def forbidden(self, request: BaseRequest, resource: Resource, name: str) -> bytes:
        """Ends a watch of one name when RBAC stops allowing it. The API server checks only at the start."""
        allowed = True
        with suppress(ClusterError, *NO_ANSWER):
            while allowed:
                await asyncio.sleep(_RECHECK_SECONDS)
                allowed = await self._upstream.may(request, "watch", resource, name)
        return b""
