"""Turns RBAC's 403 in a missing namespace into the answer that a cluster admin would get, for owners."""

from http import HTTPStatus

from aiohttp.web import BaseRequest, Response

from enforcement.gateway.directory import Directory
from enforcement.gateway.discovery import namespaced_kind
from enforcement.gateway.replies import failure, json_reply
from enforcement.gateway.routes import Place, is_watch
from enforcement.gateway.upstream import Upstream
from tenants.cluster.errors import NotFoundError
from tenants.cluster.resources import NAMESPACES


class MissingNamespace:
    def __init__(self, upstream: Upstream, directory: Directory) -> None:
        self._upstream = upstream
        self._directory = directory

    async def explains(self, request: BaseRequest, namespace: str) -> bool:
        """Whether the caller may create namespaces, and was refused in one that does not exist."""
        caller = await self._upstream.identify(request)
        if caller is None or not self._directory.may_create(caller):
            return False
        try:
            await self._upstream.get_as_gateway(NAMESPACES.path(name=namespace))
        except NotFoundError:
            return True
        return False

    async def answer(self, request: BaseRequest, place: Place) -> Response:
        is_list = request.method == "GET" and place.is_collection and not is_watch(request.query)
        # `helm upgrade --install` lists its release's Secrets first, and gives up on a 404.
        if is_list and (
            found := await namespaced_kind(self._upstream, request, place.api, place.plural, "list")
        ):
            typed = {"kind": f"{found.kind}List", "apiVersion": found.api_version}
            return json_reply({**typed, "metadata": {}, "items": []})
        message = f'namespaces "{place.namespace}" not found'
        return failure(HTTPStatus.NOT_FOUND, "NotFound", message, name=place.namespace, kind="namespaces")
