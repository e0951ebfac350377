"""Makes `kubectl auth can-i` say yes to what the gateway serves in spite of RBAC."""

from http import HTTPStatus

import msgspec
from aiohttp.web import BaseRequest, Response

from enforcement.admission.request import Caller
from enforcement.gateway.all_namespaces import AllNamespaces
from enforcement.gateway.classes import Classes, class_kind
from enforcement.gateway.discovery import apis_of
from enforcement.gateway.headers import JSON, readable
from enforcement.gateway.replies import StatusError, whole
from enforcement.gateway.routes import FILTERED, Target
from enforcement.gateway.upstream import Upstream
from tenants.cluster.resources import CLASSES, OWN_ACCESS_REVIEWS, OWN_RULES_REVIEWS
from tenants.labels import Object

REVIEW_PATHS = (OWN_ACCESS_REVIEWS.path(), OWN_RULES_REVIEWS.path())

_VERBS = ("list", "watch")
_LISTED = [(each.group, each.plural) for each in (*FILTERED.values(), *CLASSES)]
_ALLOWED = {"allowed": True, "reason": "Allotment's gateway shows you your own"}


class Reviews:
    def __init__(self, upstream: Upstream, all_namespaces: AllNamespaces, classes: Classes) -> None:
        self._upstream = upstream
        self._all_namespaces = all_namespaces
        self._classes = classes

    async def answer(self, request: BaseRequest) -> Response:
        # The response repeats the request's spec, so asking for JSON avoids parsing kubectl's protobuf.
        headers = readable(request.headers, request.remote or "", JSON)
        body = await request.read()
        reply = await whole(await self._upstream.send("POST", request.raw_path, headers, body))
        if reply.status != HTTPStatus.CREATED:
            return reply
        assert isinstance(reply.body, bytes)
        review = msgspec.json.decode(reply.body)
        if status := await self._amended(request, review):
            reply.headers.popall("Content-Length", None)
            reply.body = msgspec.json.encode(review | {"status": status})
        return reply

    async def _amended(self, request: BaseRequest, review: Object) -> Object | None:
        status: Object = review["status"]
        if review["kind"] == OWN_RULES_REVIEWS.kind:
            ours = [
                {"verbs": _VERBS, "apiGroups": [group], "resources": [plural]} for group, plural in _LISTED
            ]
            return status | {"resourceRules": [*(status.get("resourceRules") or ()), *ours]}
        asked = review["spec"].get("resourceAttributes") or {}
        if status["allowed"] or asked.get("subresource"):
            return None
        try:
            return _ALLOWED if await self._is_served(request, asked) else None
        except StatusError as error:
            return {"allowed": False, "reason": str(error)}

    async def _is_served(self, request: BaseRequest, asked: Object) -> bool:
        kind = (asked.get("group", ""), asked.get("resource", ""))
        class_to_get = class_kind(*kind) if asked.get("verb") == "get" else None
        # kubectl names its current namespace even for a cluster-scoped kind.
        is_list = asked.get("verb") in _VERBS and (kind in _LISTED or not asked.get("namespace"))
        if not (class_to_get or is_list) or (caller := await self._upstream.identify(request)) is None:
            return False
        if class_to_get:
            return await self._classes.may_get(caller, class_to_get, asked.get("name", ""))
        return kind in _LISTED or await self._fans_out(request, caller, asked)

    async def _fans_out(self, request: BaseRequest, caller: Caller, asked: Object) -> bool:
        for api in await apis_of(self._upstream, request, asked.get("group", "")):
            target, name = Target(api, asked.get("resource", ""), ""), asked.get("name", "")
            if fan_out := await self._all_namespaces.fan_out(request, caller, target, asked["verb"], name):
                return await fan_out.namespaces() is not None
        return False
