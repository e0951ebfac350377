"""Waits until an owner's or creator's next request in a new namespace will work."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from aiohttp.web import BaseRequest

from enforcement.gateway.directory import Directory
from enforcement.gateway.upstream import NO_ANSWER, Upstream
from tenants.cluster.errors import ClusterError, NotFoundError, RefusedError
from tenants.cluster.resources import CLUSTER_ROLES, OWN_RULES_REVIEWS, RESOURCE_QUOTAS, SERVICE_ACCOUNTS
from tenants.labels import Object, environment_of, name_of, tenant_of
from tenants.spec.people import OWNER_ROLE

_RULE_FIELDS = ("apiGroups", "resources", "resourceNames", "verbs")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.25

Rule = tuple[frozenset[str], ...]


def _comparable(rules: Iterable[Object]) -> set[Rule]:
    return {
        tuple(frozenset(rule.get(field) or ()) for field in _RULE_FIELDS)
        for rule in rules
        if rule.get("resources")
    }


class Readiness:
    def __init__(self, upstream: Upstream, directory: Directory, timeout: float) -> None:
        self._upstream = upstream
        self._directory = directory
        self._timeout = timeout

    async def wait_for(self, request: BaseRequest, namespace: Object) -> bool:
        """False on a timeout or an API error. The namespace exists either way."""
        if tenant_of(namespace) is None:
            return True
        with suppress(ClusterError, *NO_ANSWER):
            async with asyncio.timeout(self._timeout):
                expected, pause = await self._expected_rules(request, namespace), _FIRST_PAUSE
                while expected and not await self._is_usable(request, name_of(namespace), expected):
                    await asyncio.sleep(pause)
                    pause = min(1.5 * pause, _LONGEST_PAUSE)
                return True
        return False

    async def _expected_rules(self, request: BaseRequest, namespace: Object) -> set[Rule]:
        """The RBAC rules that the caller will get. Empty for an operator who is not an owner."""
        caller = await self._upstream.identify(request)
        if caller is None:
            return set()
        roles = {
            role
            for tenant in self._directory.tenants_of(caller)
            if tenant.name == tenant_of(namespace)
            for each in (*tenant.spec.owners, *tenant.spec.environment(environment_of(namespace)).creators)
            if each.principal in caller.principals
            for role in (OWNER_ROLE, *each.cluster_roles)
        }
        rules: list[Object] = []
        for role in roles:
            with suppress(RefusedError):  # the role is missing, or the worker may not bind it either
                found = await self._upstream.get_as_gateway(CLUSTER_ROLES.path(name=role))
                rules += found.get("rules") or ()
        return _comparable(rules)

    async def _is_usable(self, request: BaseRequest, namespace: str, expected: set[Rule]) -> bool:
        # Asks the authorizer, which learns of a RoleBinding a moment after it is stored.
        held = await self._upstream.review(request, OWN_RULES_REVIEWS, spec={"namespace": namespace})
        if not expected <= _comparable(held.get("resourceRules") or ()):
            return False
        # A pod needs the default account, and a ResourceQuota works only once it has a status.
        try:
            await self._upstream.get_as_caller(request, SERVICE_ACCOUNTS.path(namespace, "default"))
            quotas = (await self._upstream.get_as_caller(request, RESOURCE_QUOTAS.path(namespace)))["items"]
        except NotFoundError:
            return False
        except RefusedError:  # the owner may not read them, so there is nothing more to check
            return True
        return all(each["status"].get("hard") for each in quotas if each["spec"].get("hard"))
