"""Workload warnings: tells whoever applies a workload that its pods or claims will be refused."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from enforcement.admission.cache import AdmissionCache
from enforcement.admission.request import Request
from enforcement.admission.sleep import asleep_message
from enforcement.admission.verdict import Allowed
from enforcement.ledger.client import Ledger
from enforcement.policy.impact.limits import limit_text, limits_in_namespace, oversized, unstated_violations
from enforcement.policy.rules.base import Case
from enforcement.policy.templates import claims_from, pod_from, with_requests
from enforcement.policy.tenant import Tenant
from enforcement.quota.limits import Limit
from enforcement.quota.usage import Usage, usage_of
from tenants.labels import Object
from tenants.spec.quota_keys import CLAIMS, PODS

_NOUNS = {PODS: "pod", CLAIMS: "claim"}
_EFFECTS = {"Enforce": "will be refused", "Warn": "will break a rule"}


class _Part(NamedTuple):
    """A pod or a claim that each replica gets."""

    resource: str
    obj: Object
    usage: Usage


def _replicas(workload: Object | None) -> int:
    return int(workload["spec"].get("replicas", 1)) if workload else 0


def _must_surge(workload: Object) -> bool:
    """Whether an update has to start a new pod before it may stop an old one."""
    spec = workload["spec"]
    rolling = (spec.get("strategy") or spec.get("updateStrategy") or {}).get("rollingUpdate") or {}
    if rolling.get("maxSurge") in (None, 0, "0%") or not _replicas(workload):
        return False
    unavailable = rolling["maxUnavailable"]
    if isinstance(unavailable, str):  # a Deployment rounds it down, and a DaemonSet up
        percent = int(unavailable.removesuffix("%"))
        return (percent * _replicas(workload) // 100 if "replicas" in spec else percent) == 0
    return bool(unavailable == 0)


class WorkloadAdmission:
    def __init__(self, cache: AdmissionCache, ledger: Ledger) -> None:
        self._cache = cache
        self._ledger = ledger

    def warn(self, request: Request) -> Allowed:
        tenant = self._cache.tenant_for(request.namespace)
        if tenant is None or request.obj is None:
            return Allowed()
        limits = limits_in_namespace(tenant.spec, request.namespace, tenant.environment)
        parts = list(self._parts(tenant, request.namespace, request.obj))
        warnings = [
            each for part in parts for each in self._refusals(tenant, request.namespace, part, limits)
        ]
        warnings = warnings or list(self._shortages(tenant, request, parts, limits))
        if self._cache.asleep_since(request.namespace):
            warnings.append(asleep_message(request.namespace))
        return Allowed([f"tenant {tenant.name}: {each}" for each in dict.fromkeys(warnings)])

    def _case(self, tenant: Tenant, namespace: str, resource: str, obj: Object) -> Case:
        return Case(tenant.name, tenant.spec, self._cache.facts, resource, namespace, obj)

    def _parts(self, tenant: Tenant, namespace: str, workload: Object) -> Iterator[_Part]:
        pod = with_requests(pod_from(workload, self._cache.facts))
        if tenant.spec.limit_ranges.items:  # their defaults may give it requests
            pod["status"] = {}
        claims = claims_from(workload, pod, self._cache.facts)
        for resource, obj in ((PODS, pod), *((CLAIMS, each) for each in claims)):
            filled = tenant.engine.filled(self._case(tenant, namespace, resource, obj))
            yield _Part(resource, filled, usage_of(resource, filled, time.time()))

    def _refusals(
        self, tenant: Tenant, namespace: str, part: _Part, limits: Sequence[Limit]
    ) -> Iterator[str]:
        noun = _NOUNS[part.resource]
        violations = tenant.engine.violations(self._case(tenant, namespace, part.resource, part.obj))
        if part.resource == PODS and not tenant.spec.limit_ranges.items:
            violations += unstated_violations(part.obj, part.usage.scope_class, limits)
        for each in violations:
            if each.mode in _EFFECTS:
                yield f"its {noun}s {_EFFECTS[each.mode]}: {each.message}"
        for _, needs in oversized(noun, part.usage, limits):
            yield f"its {noun}s will be refused: {needs}"

    def _shortages(
        self, tenant: Tenant, request: Request, parts: Sequence[_Part], limits: Sequence[Limit]
    ) -> Iterator[str]:
        assert request.obj is not None
        replicas, before = _replicas(request.obj), _replicas(request.old)
        needs = {
            limit: amount
            for limit in limits
            if (amount := sum(limit.amount_in(each.usage) for each in parts))
        }
        if short := [limit for limit, amount in needs.items() if amount * replicas > limit.hard]:
            for limit in short:
                fitting = limit.hard // needs[limit]
                yield f"only {fitting} of its {replicas} replicas fit in the quota {limit_text(limit)}"
        elif needs and _must_surge(request.obj):
            in_use = self._ledger.used_if_reachable([(tenant.name, limit) for limit in needs])
            for (limit, amount), used in zip(needs.items(), in_use, strict=True):
                others = max(0, (used or 0) - amount * before)
                if others + amount * (replicas + 1) > limit.hard:
                    yield (
                        f"a rolling update has no room to surge under the quota {limit_text(limit)}, "
                        "and will stall. Set maxUnavailable to 1, or ask for more"
                    )
