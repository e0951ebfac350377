"""Splits a request across all namespaces into one for each of the caller's, with their credentials."""

import asyncio
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from http import HTTPStatus

from aiohttp import ClientResponse
from aiohttp.web import BaseRequest

from enforcement.admission.request import Caller
from enforcement.gateway.directory import Directory, Roles
from enforcement.gateway.headers import json_only, readable
from enforcement.gateway.replies import StatusError
from enforcement.gateway.routes import is_watch
from enforcement.gateway.upstream import Upstream
from tenants.cluster.resources import Resource
from tenants.config import config

_REVIEWS_AT_ONCE = 8
_METADATA = re.compile(r"as=PartialObjectMetadata\b")


@dataclass(frozen=True)
class FanOut:
    upstream: Upstream
    directory: Directory
    request: BaseRequest
    caller: Caller
    resource: Resource
    verb: str
    name: str
    """The object's name, if a field selector picks a single one."""

    def roles(self) -> Roles:
        return self.directory.roles_of(self.caller)

    async def namespaces(self) -> list[str] | None:
        """The namespaces to read. None if the API server's refusal stands."""
        own = self.roles()
        self.check_count(own)
        if not own:  # a new tenant's list is empty, and not forbidden
            return []
        return await self.allowed_among(own) or None

    def check_count(self, namespaces: Collection[str]) -> None:
        if len(namespaces) > (most := config().gateway_max_namespaces):
            message = (
                f"you have {len(namespaces)} namespaces, and Allotment's gateway reads at most {most} "
                "for one request. Name a namespace"
            )
            raise StatusError(HTTPStatus.FORBIDDEN, "Forbidden", message)

    async def allowed_among(self, namespaces: Collection[str]) -> list[str]:
        slots, ordered = asyncio.Semaphore(_REVIEWS_AT_ONCE), sorted(namespaces)

        async def may(namespace: str) -> bool:
            async with slots:
                return await self.upstream.may(self.request, self.verb, self.resource, self.name, namespace)

        tasks = [asyncio.create_task(may(each)) for each in ordered]
        try:
            return [each for each, yes in zip(ordered, await asyncio.gather(*tasks), strict=True) if yes]
        finally:
            for task in tasks:
                task.cancel()

    @property
    def accept(self) -> str:
        return json_only(self.request.headers.get("Accept", ""))

    async def open(self, namespace: str, query: Mapping[str, str]) -> ClientResponse:
        # A watch may start with a list, where the metadata-only media type has another name.
        accept = self.accept if is_watch(query) else _METADATA.sub(r"\g<0>List", self.accept)
        headers = readable(self.request.headers, self.request.remote or "", accept)
        given = {name: value for name, value in query.items() if value}
        return await self.upstream.send("GET", self.resource.path(namespace), headers, query=given)
