"""API discovery, with the caller's credentials."""

from contextlib import suppress

from aiohttp.web import BaseRequest

from enforcement.gateway.upstream import Upstream
from tenants.cluster.errors import RefusedError
from tenants.cluster.resources import Resource


async def namespaced_kind(
    upstream: Upstream, request: BaseRequest, api: str, plural: str, verb: str
) -> Resource | None:
    """None unless the kind exists, is namespaced and has that verb."""
    with suppress(RefusedError):
        for each in (await upstream.get_as_caller(request, api))["resources"]:
            if each["name"] == plural and each["namespaced"] and verb in each["verbs"]:
                return Resource(api.split("/", 2)[2], plural, each["kind"])
    return None


async def apis_of(upstream: Upstream, request: BaseRequest, group: str) -> list[str]:
    """The path of each version that is served."""
    if not group:
        return ["/api/v1"]
    groups = (await upstream.get_as_caller(request, "/apis"))["groups"]
    return [
        f"/apis/{version['groupVersion']}"
        for each in groups
        if each["name"] == group
        for version in each["versions"]
    ]
