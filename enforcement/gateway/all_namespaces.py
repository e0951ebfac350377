"""Lists and watches across all namespaces, for callers whom RBAC allows only their own."""

from aiohttp.web import BaseRequest, StreamResponse

from enforcement.admission.request import Caller
from enforcement.gateway.directory import Directory
from enforcement.gateway.discovery import namespaced_kind
from enforcement.gateway.fan_out import FanOut
from enforcement.gateway.limits import Limit
from enforcement.gateway.merged_list import MergedList
from enforcement.gateway.merged_watch import MergedWatch
from enforcement.gateway.routes import Target, is_watch, selected_name
from enforcement.gateway.terminators import WatchTerminators
from enforcement.gateway.upstream import Upstream
from tenants.config import config

# Each list holds a page in memory for as long as its caller takes to read it.
_MOST_LISTS = 32


class AllNamespaces:
    def __init__(self, upstream: Upstream, directory: Directory, terminators: WatchTerminators) -> None:
        self._upstream = upstream
        self._directory = directory
        self._terminators = terminators
        self._watches = Limit("namespaces in open watches across namespaces", config().gateway_max_watches)
        self._lists = Limit("lists across namespaces at a time", _MOST_LISTS)

    async def fan_out(
        self, request: BaseRequest, caller: Caller, target: Target, verb: str, name: str
    ) -> FanOut | None:
        """None for someone with no tenant, and for a cluster-scoped kind."""
        if not self._directory.tenants_of(caller):
            return None
        resource = await namespaced_kind(self._upstream, request, target.api, target.plural, verb)
        if resource is None:
            return None
        return FanOut(self._upstream, self._directory, request, caller, resource, verb, name)

    async def answer(self, request: BaseRequest, caller: Caller, target: Target) -> StreamResponse | None:
        """None if the API server's refusal stands."""
        verb = "watch" if is_watch(request.query) else "list"
        fan_out = await self.fan_out(request, caller, target, verb, selected_name(request.query) or "")
        if fan_out is None:
            return None
        roles, namespaces = fan_out.roles(), await fan_out.namespaces()
        if namespaces is None:
            return None
        if verb == "watch":
            terminators = (self._terminators.draining(), self._terminators.identity_changes(request, caller))
            return await MergedWatch(fan_out, roles, self._watches, self._lists).answer(
                namespaces, *terminators
            )
        with self._lists.holding(caller.username):
            return await MergedList(fan_out, namespaces).answer()
