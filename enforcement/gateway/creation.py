"""Creating a namespace, by POST or by server-side apply. The reply waits until the namespace is usable."""

import asyncio
from http import HTTPStatus

import msgspec
from aiohttp.web import BaseRequest, Response
from multidict import CIMultiDict

from enforcement.gateway.headers import JSON, readable
from enforcement.gateway.missing_namespace import MissingNamespace
from enforcement.gateway.readiness import Readiness
from enforcement.gateway.replies import bad_request, whole
from enforcement.gateway.upstream import Upstream
from tenants.cluster.resources import NAMESPACES
from tenants.labels import Object
from tenants.manifests.reader import read_documents
from tenants.spec.errors import InvalidError

APPLY_PATCH = "application/apply-patch+yaml"

_NOT_READY = '299 - "the namespace was created, but is not ready for use yet; try again in a moment"'


def _headers(request: BaseRequest, content_type: str) -> CIMultiDict[str]:
    headers = readable(request.headers, request.remote or "", JSON)
    headers["Content-Type"] = content_type
    return headers


def error_in_apply(body: bytes, name: str, manager: str) -> str | None:
    """Makes the checks that the API server makes on an apply, but not on the create that replaces it."""
    if not manager:
        return "fieldManager is required for apply patch"
    try:
        documents = read_documents(body)
    except InvalidError as error:
        return f"error decoding YAML: {error}"
    match documents:
        case [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": given}}] if given == name:
            return None
    return f"the body must be one v1 Namespace with the name in the URL ({name})"


def as_applied(created: Object, manager: str) -> list[Object]:
    """A JSON patch that records the create as an apply, or the manager's next apply would conflict."""
    return [
        step
        for index, entry in enumerate(created["metadata"].get("managedFields", ()))
        if entry["manager"] == manager
        for step in (
            {"op": "test", "path": f"/metadata/managedFields/{index}/manager", "value": manager},
            {"op": "replace", "path": f"/metadata/managedFields/{index}/operation", "value": "Apply"},
        )
    ]


class Creation:
    def __init__(self, upstream: Upstream, missing_namespace: MissingNamespace, readiness: Readiness) -> None:
        self._upstream = upstream
        self._missing_namespace = missing_namespace
        self._readiness = readiness

    async def create(self, request: BaseRequest) -> Response:
        content_type = request.headers.get("Content-Type", JSON)
        reply, _ = await self._create(request, request.raw_path, content_type, None)
        return reply

    async def apply(self, request: BaseRequest, name: str) -> Response:
        """Owners may create namespaces, but patch only those they have. So a first apply is a create."""
        body, manager = await request.read(), request.query.get("fieldManager", "")
        first = await whole(await self._upstream.forward(request, body))
        if first.status != HTTPStatus.FORBIDDEN or not await self._missing_namespace.explains(request, name):
            return first
        # In a thread: a megabyte of YAML would hold up every other tenant's streams.
        if problem := await asyncio.to_thread(error_in_apply, body, name, manager):
            raise bad_request(problem)
        options = ("dryRun", "fieldManager", "fieldValidation")
        query = {option: request.query[option] for option in options if option in request.query}
        created, usable = await self._create(request, NAMESPACES.path(), "application/yaml", query)
        if usable is None:
            return created
        patch = msgspec.json.encode(as_applied(usable, manager))
        headers = _headers(request, "application/json-patch+json")
        await whole(await self._upstream.send("PATCH", NAMESPACES.path(name=name), headers, patch))
        applied = await whole(await self._upstream.forward(request, body))
        if applied.status != HTTPStatus.OK:
            return created
        applied.set_status(HTTPStatus.CREATED)
        return applied

    async def _create(
        self, request: BaseRequest, target: str, content_type: str, query: dict[str, str] | None
    ) -> tuple[Response, Object | None]:
        """The reply, and the namespace if it was made and is now usable."""
        headers = _headers(request, content_type)
        reply = await whole(await self._upstream.send("POST", target, headers, await request.read(), query))
        if reply.status != HTTPStatus.CREATED or "dryRun" in request.query:
            return reply, None
        assert isinstance(reply.body, bytes)
        namespace = msgspec.json.decode(reply.body)
        if await self._readiness.wait_for(request, namespace):
            return reply, namespace
        reply.headers.add("Warning", _NOT_READY)
        return reply, None
