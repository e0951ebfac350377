"""Whether a workload's next pod would fit, in the ledger and in its namespace's native quotas."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from enforcement.ledger.client import Ledger, Outcome, Write
from enforcement.ledger.holds import hold_of
from enforcement.policy.impact.limit_ranges import with_defaults
from enforcement.policy.tenant import Tenant
from enforcement.quota.limits import Limit, limits_in
from enforcement.quota.usage import Usage, usage_of
from tenants.cluster.resources import LIMIT_RANGES, RESOURCE_QUOTAS
from tenants.config import config
from tenants.labels import Object, labels_of, name_of
from tenants.runtime import heartbeats
from tenants.runtime.connections import ledger_redis
from tenants.spec import quantity
from tenants.spec.errors import validate
from tenants.spec.quota_keys import CLAIMS, PODS
from tenants.spec.quotas import QuotaItem
from worker.watcher.cache import WatcherCache
from worker.watcher.retry.schedule import Outlook
from worker.watcher.retry.workloads import Workload

_FALLS_BACK = (Outcome.REBUILDING, Outcome.EVICTING)


class Candidate(NamedTuple):
    workload: Workload
    namespace: Object
    tenant: Tenant
    """As it applies in that namespace."""


def _native_room(quota: Object) -> Iterator[tuple[Limit, int]]:
    """The API server enforces a quota's status, and refuses while a key's usage is unknown."""
    hard, used = ((quota.get("status") or {}).get(side) or {} for side in ("hard", "used"))
    for limit in limits_in(validate(QuotaItem, quota["spec"] | {"hard": hard}, stored=True)):
        yield limit, limit.hard - quantity.parse(used[limit.key]) if limit.key in used else 0


def _is_enough(room: int, limit: Limit, usage: Usage) -> bool:
    return limit.amount_in(usage) <= max(room, 0)


class Survey:
    """The room at one moment, for all the candidates. It reserves nothing. Raises RedisError."""

    def __init__(
        self, watched: WatcherCache, ledger: Ledger, candidates: Sequence[Candidate], *, is_enforcing: bool
    ) -> None:
        self._cache = watched
        self._ledger = ledger
        self._is_enforcing = is_enforcing
        self._native = cache(self._read_native)
        self._outcomes: dict[Hashable, Outcome] = {}
        self._webhook_version = max(heartbeats.webhook_versions(), default=-1)
        self._without_lease = sum(
            each.process == heartbeats.WITHOUT_LEASE for each in heartbeats.alive(ledger_redis())
        )
        wanted = {
            (each.tenant.name, limit)
            for each in candidates
            for resource in (PODS, CLAIMS)
            for limit in self._limits(each, resource)
        }
        self._used = dict(zip(wanted, ledger.used(wanted), strict=True))

    def outlook(self, candidate: Candidate) -> Outlook:
        tenant, namespace = candidate.tenant, name_of(candidate.namespace)
        ranges = sorted(self._cache.managed[LIMIT_RANGES].under(namespace), key=name_of)
        # A webhook that is down, or cut off from Redis, sends no heartbeat.
        fits = not self._is_enforcing or (not tenant.error and self._webhook_version >= tenant.first_version)
        room: dict[Hashable, int] = {}
        for resource, usage in self._needs(candidate.workload, ranges):
            native = {
                key: left for key, left in self._native(namespace).items() if key[1].resource == resource
            }
            shared = {
                limit: limit.hard - used
                for limit in self._limits(candidate, resource)
                if (used := self._used[tenant.name, limit]) is not None
            }
            room |= {(quota, limit.place): left for (quota, limit), left in native.items()}
            room |= {limit.place: left for limit, left in shared.items()}
            fits = (
                fits
                and all(_is_enough(left, limit, usage) for (_, limit), left in native.items())
                and self._fits_ledger(candidate, resource, usage.in_environment(tenant.environment), shared)
            )
        versions = tuple(each["metadata"]["resourceVersion"] for each in ranges)
        labels = frozenset(labels_of(candidate.namespace).items())
        return Outlook(
            fits, room, (tenant.versions, labels, versions, self._is_enforcing, self._without_lease)
        )

    def _limits(self, candidate: Candidate, resource: str) -> list[Limit]:
        tenant, namespace = candidate.tenant, name_of(candidate.namespace)
        return tenant.limits.on(resource, namespace, tenant.environment) if self._is_enforcing else []

    def _read_native(self, namespace: str) -> dict[tuple[str, Limit], int]:
        quotas = self._cache.managed[RESOURCE_QUOTAS].under(namespace)
        return {(name_of(each), limit): left for each in quotas for limit, left in _native_room(each)}

    def _needs(self, workload: Workload, ranges: Sequence[Object]) -> Iterator[tuple[str, Usage]]:
        """What the next pod uses, and each claim that a StatefulSet must create before it."""
        spec, (_, namespace, name) = workload.spec, workload.name
        defaults = [item for each in ranges for item in each["spec"].get("limits") or ()]
        pod = with_defaults({"metadata": {}, "spec": spec["template"]["spec"]}, defaults)
        yield PODS, usage_of(PODS, pod, 0)
        # If this ordinal has its claims and its pod, the missing pod is an earlier one, which has claims too.
        ordinal = (spec.get("ordinals") or {}).get("start", 0) + workload.shortfall.pods
        for claim in spec.get("volumeClaimTemplates") or ():
            if self._cache.claims.get(f"{name_of(claim)}-{name}-{ordinal}", namespace) is None:
                yield CLAIMS, usage_of(CLAIMS, claim, 0)

    def _fits_ledger(self, candidate: Candidate, resource: str, usage: Usage, room: dict[Limit, int]) -> bool:
        """The totals can rule a pod out. Only a dry run knows of guarantees, holds and a closed ledger."""
        tenant, namespace = candidate.tenant, name_of(candidate.namespace)
        limits = [each for each in self._limits(candidate, resource) if each.amount_in(usage)]
        has_hold = bool(hold_of(candidate.namespace))
        if not limits:
            return True
        if not has_hold and not all(_is_enough(left, limit, usage) for limit, left in room.items()):
            return False
        key = (tenant.name, has_hold and namespace, tuple(limits), tuple(usage.slots().items()))
        if key not in self._outcomes:
            write = Write(resource, namespace, "", "", "", usage)
            self._outcomes[key] = self._ledger.reserve(tenant, write, limits, dry_run=True).outcome
        outcome = self._outcomes[key]
        return outcome is Outcome.RESERVED or (config().ledger_fallback and outcome in _FALLS_BACK)
