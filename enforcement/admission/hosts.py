"""Judges an object against those who hold its new hosts and paths, and then reserves them."""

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

# Above the 2,064 that the Gateway API lets an HTTPRoute have. Redis serves nobody else during a script.
MOST_CLAIMS = 2500
# A try is lost only to a write that won, so a race ends well before this.
_MOST_TRIES = 20


class HostAdmission:
    def __init__(self, cache: AdmissionCache, index: HostIndex) -> None:
        self._cache = cache
        self._index = index

    def admit(
        self, tenant: Tenant, request: Request, judge: Callable[[Mapping[str, str]], Allowed]
    ) -> Allowed:
        """`judge` gets the rivals, and raises to refuse. It is called again after a lost race."""
        assert request.obj is not None
        claims = claims_of(request.resource, request.obj)
        added = claims if request.old is None else claims - claims_of(request.resource, request.old)
        conflicts = HostConflicts(tenant.name, tenant.spec.ingress_options, self._cache.tenant_of)
        keys = conflicts.keys(added)
        if added and max(len(claims), len(keys)) > MOST_CLAIMS:
            message = f"one object may have at most {MOST_CLAIMS} hosts, parent domains and paths"
            refuse_all(tenant.name, [message], "hostOwnership")
        if not keys:
            return judge({})
        try:
            holders = self._index.holders(keys)
            for _ in range(_MOST_TRIES):
                allowed = judge(conflicts.of(added, holders))
                if request.dry_run:
                    return allowed
                if not (newer := self._index.reserve(request.resource, request.obj, claims, holders)):
                    return allowed
                holders = newer
            cause = "many others are claiming them"
        except (RedisError, NotIndexedError) as error:
            cause = f"the ledger is {'unreachable' if isinstance(error, RedisError) else 'being rebuilt'}"
        if added.hosts or tenant.spec.mode_of("ingressOptions", request.namespace, time.time()) == "Enforce":
            raise UnsureError(f"tenant {tenant.name}: cannot check new hostnames and paths while {cause}")
        return judge({})
