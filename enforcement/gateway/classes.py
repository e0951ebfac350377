"""Reads of the classes that the caller's tenants may use."""

from collections.abc import Iterator
from contextlib import suppress

from aiohttp.web import BaseRequest, StreamResponse

from enforcement.admission.request import Caller
from enforcement.gateway import filtering
from enforcement.gateway.directory import Directory
from enforcement.gateway.lists import Lists
from enforcement.gateway.routes import is_plain_name, is_watch
from enforcement.gateway.upstream import Upstream
from enforcement.policy.people import role_holders
from enforcement.policy.rules.classes import ALLOWED_CLASSES, is_allowed
from tenants.cluster import resources as kinds
from tenants.cluster.errors import NotFoundError
from tenants.cluster.resources import Resource
from tenants.labels import Object, labels_of, name_of
from tenants.spec.allow_lists import ClassList
from tenants.spec.pods import SYSTEM_PRIORITY_PREFIX
from tenants.spec.tenant import TenantSpec


def class_kind(group: str, plural: str) -> Resource | None:
    return next((each for each in ALLOWED_CLASSES if (each.group, each.plural) == (group, plural)), None)


def _may_use(spec: TenantSpec, kind: Resource, obj: Object) -> bool:
    name, allowed = name_of(obj), ALLOWED_CLASSES[kind](spec)
    if kind == kinds.PRIORITY_CLASSES and name.startswith(SYSTEM_PRIORITY_PREFIX):
        return name in spec.system_priority_classes
    return allowed is None or is_allowed(allowed, name, lambda: labels_of(obj))


class Classes:
    def __init__(self, upstream: Upstream, directory: Directory, lists: Lists) -> None:
        self._upstream = upstream
        self._directory = directory
        self._lists = lists

    async def may_get(self, caller: Caller, kind: Resource, name: str) -> bool:
        """A hidden class and a missing one look the same."""
        with suppress(NotFoundError):
            if is_plain_name(name):
                return self._shows(caller, kind)(await self._upstream.get_as_gateway(kind.path(name=name)))
        return False

    async def answer(
        self, request: BaseRequest, caller: Caller, kind: Resource, name: str
    ) -> StreamResponse | None:
        """None if the API server's refusal stands."""
        path, query = request.path, filtering.parameters_in(request.query)
        if name:
            query = {"includeObject": query["includeObject"]} if "includeObject" in query else {}
            may_get = await self.may_get(caller, kind, name)
            return await self._lists.relay_as_is(request, path, query) if may_get else None
        if query.get("includeObject") == "None":  # filtering a row needs its object's labels
            del query["includeObject"]
        shows, rules = self._shows(caller, kind), self._rules(caller, kind)
        if not is_watch(query):
            return await self._lists.page(request, path, query, shows)
        present: list[Object] = []
        with suppress(NotFoundError):  # the watch itself reports a missing kind
            present = (await self._upstream.get_as_gateway(path))["items"]
        keep = filtering.Events(shows, [name_of(each) for each in present if shows(each)]).keep
        return await self._lists.watch(
            request, caller, path, query, keep, lambda: self._rules(caller, kind) != rules
        )

    def _specs(self, caller: Caller) -> Iterator[TenantSpec]:
        """The spec of each environment in which the caller has a role."""
        for tenant in self._directory.tenants_of(caller):
            theirs = [each for each in role_holders(tenant.spec) if each.principal in caller.principals]
            for name, (spec, _) in tenant.rules.items():
                if any(each.environments is None or name in each.environments for each in theirs):
                    yield spec

    def _rules(self, caller: Caller, kind: Resource) -> list[ClassList | None]:
        return list(map(ALLOWED_CLASSES[kind], self._specs(caller)))

    def _shows(self, caller: Caller, kind: Resource) -> filtering.Shows:
        specs = list(self._specs(caller))
        return lambda obj: any(all(_may_use(level, kind, obj) for level in each.lineage) for each in specs)
