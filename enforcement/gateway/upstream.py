"""Requests to the API server: with the caller's credentials, or for reads with the gateway's own."""

import hashlib
import time
from collections.abc import Mapping
from http import HTTPStatus

import aiohttp
import msgspec
from aiohttp import ClientResponse
from aiohttp.web import BaseRequest
from multidict import CIMultiDict
from yarl import URL

from enforcement.admission.request import Caller
from enforcement.gateway.headers import JSON, forwarded, identifying
from tenants.cluster.client import Cluster
from tenants.cluster.errors import RefusedError, UnavailableError, error_in
from tenants.cluster.resources import IDENTITY_REVIEWS, OWN_ACCESS_REVIEWS, Resource
from tenants.labels import Object

# A token with many groups is long, and so is the query of an exec.
MAX_LINE_BYTES = 2**17
NO_ANSWER = (aiohttp.ClientError, TimeoutError)

_CONNECT_SECONDS = 5
_LOOKUP = aiohttp.ClientTimeout(total=10)
# Well under the 90 s after which the API server closes an idle connection.
_IDLE_SECONDS = 30
# Saves a SelfSubjectReview per request in a burst. The API server still checks each request's token.
_IDENTITY_SECONDS = 2


class Upstream:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._server_name = cluster.tls_server_name
        self._identities: dict[bytes, Caller] = {}
        self._identities_expire = 0.0
        self._session = aiohttp.ClientSession(
            # No limit: each open watch holds a connection.
            connector=aiohttp.TCPConnector(ssl=cluster.trust(), limit=0, keepalive_timeout=_IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(total=None, connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),  # a cookie jar would hand one caller's cookies to the next
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            auto_decompress=False,
            max_field_size=MAX_LINE_BYTES,
        )

    async def close(self) -> None:
        await self._session.close()

    async def send(
        self,
        method: str,
        target: str,
        headers: Mapping[str, str],
        body: object = None,
        query: Mapping[str, str] | None = None,
        limit: aiohttp.ClientTimeout | None = None,
    ) -> ClientResponse:
        return await self._session.request(
            method,
            URL(self._cluster.host + target, encoded=True),
            params=query,
            headers=headers,
            data=body,
            allow_redirects=False,
            server_hostname=self._server_name,
            timeout=limit or self._session.timeout,
        )

    async def forward(self, request: BaseRequest, body: bytes | None = None) -> ClientResponse:
        """Sends the request unchanged. Pass `body` if it has already been read."""
        content: object = body
        if body is None and request.body_exists:
            content = request.content.read_nowait() if request.content.is_eof() else request.content
        headers = forwarded(request.headers, request.remote or "")
        return await self.send(request.method, request.raw_path, headers, content)

    async def open_as_gateway(
        self, path: str, query: Mapping[str, str], headers: Mapping[str, str]
    ) -> ClientResponse:
        answer = await self.send("GET", path, {**headers, **self._cluster.credentials()}, query=query)
        if answer.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            answer.close()  # the caller would mistake the gateway's 401 or 403 for their own
            raise UnavailableError(f"its own account may not read {path}")
        return answer

    async def get_as_gateway(self, path: str) -> Object:
        return await self._ask("GET", path, CIMultiDict(self._cluster.credentials()))

    async def get_as_caller(self, request: BaseRequest, path: str) -> Object:
        return await self._ask("GET", path, identifying(request.headers))

    async def review(self, request: BaseRequest, resource: Resource, **fields: Object) -> Object:
        """The API server's answer to one of the SelfSubject… questions, which any user may ask."""
        question = {"apiVersion": resource.api_version, "kind": resource.kind, **fields}
        answer = await self._ask("POST", resource.path(), identifying(request.headers), question)
        return dict(answer["status"])

    async def may(
        self, request: BaseRequest, verb: str, resource: Resource, name: str, namespace: str = ""
    ) -> bool:
        asked = {"verb": verb, "group": resource.group, "resource": resource.plural}
        spec = {"resourceAttributes": asked | {"name": name, "namespace": namespace}}
        return bool((await self.review(request, OWN_ACCESS_REVIEWS, spec=spec))["allowed"])

    async def identify(self, request: BaseRequest) -> Caller | None:
        """None for someone anonymous, and for an impersonation that is not allowed."""
        if (now := time.monotonic()) > self._identities_expire:
            self._identities, self._identities_expire = {}, now + _IDENTITY_SECONDS
        known = self._identities  # a slow review must not be stored in a newer cache
        key = hashlib.sha256(repr(list(identifying(request.headers).items())).encode()).digest()
        if key not in known:
            try:
                user = (await self.review(request, IDENTITY_REVIEWS))["userInfo"]
            except RefusedError:
                return None
            known[key] = Caller(user["username"], tuple(user.get("groups", ())))
        return known[key]

    async def _ask(
        self, method: str, path: str, credentials: CIMultiDict[str], question: Object | None = None
    ) -> Object:
        credentials.update({"Accept": JSON, "Content-Type": JSON, "User-Agent": "allotment-gateway"})
        body = None if question is None else msgspec.json.encode(question)
        async with await self.send(method, path, credentials, body, limit=_LOOKUP) as answer:
            content = await answer.read()
        if answer.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise error_in(answer.status, content)
        return dict(msgspec.json.decode(content))
