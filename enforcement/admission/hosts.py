"""Checks an object's new hosts and paths against their present holders, and then reserves them."""

import time
from collections.abc import Callable, Mapping

from redis import RedisError

from enforcement.admission.cache import AdmissionCache
from enforcement.admission.request import Request
from enforcement.admission.verdict import Allowed, UnsureError, refuse_all
from enforcement.ledger.host_index import HostIndex, NotIndexedError
from enforcement.policy.hosts.claims import claims_of
from enforcement.policy.hosts.conflicts import HostConflicts
from enforcement.policy.tenant import Tenant

# A script blocks Redis, so its input is bounded. The Gateway API allows an HTTPRoute up to 2,064 claims.
MOST_CLAIMS = 2500
# An attempt fails only because another write succeeded, so a race ends well before this many.
_MOST_TRIES = 20


class HostAdmission:
    def __init__(self, cache: AdmissionCache, index: HostIndex) -> None:
        self._cache = cache
        self._index = index

    def admit(
        self, tenant: Tenant, request: Request, check: Callable[[Mapping[str, str]], Allowed]
    ) -> Allowed:
        """`check` is given the conflicts, and raises to refuse. It is called again after a lost race."""
        assert request.obj is not None
        claims = claims_of(request.resource, request.obj)
        added = claims if request.old is None else claims - claims_of(request.resource, request.old)
        conflicts = HostConflicts(tenant.name, tenant.spec.ingress_options, self._cache.tenant_of)
        keys = conflicts.keys(added)
        if added and max(len(claims), len(keys)) > MOST_CLAIMS:
            message = f"one object may have at most {MOST_CLAIMS} hosts, parent domains and paths"
            refuse_all(tenant.name, [message], "hostOwnership")
        if not keys:
            return check({})
        try:
            holders = self._index.holders(keys)
            for _ in range(_MOST_TRIES):
                allowed = check(conflicts.of(added, holders))
                if request.dry_run:
                    return allowed
                if not (newer := self._index.reserve(request.resource, request.obj, claims, holders)):
                    return allowed
                holders = newer
            cause = "many others are claiming them"
        except (RedisError, NotIndexedError) as error:
            cause = f"the ledger is {'unreachable' if isinstance(error, RedisError) else 'being rebuilt'}"
        modes = (
            each.mode_of("ingressOptions", request.namespace, time.time()) for each in tenant.spec.lineage
        )
        if added.hosts or "Enforce" in modes:
            raise UnsureError(f"tenant {tenant.name}: cannot check new hostnames and paths while {cause}")
        return check({})
