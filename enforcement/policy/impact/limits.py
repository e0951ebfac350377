"""Measures live objects against limits that are not in force yet."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

from enforcement.policy.rules.base import Findings
from enforcement.policy.violation import Violation
from enforcement.quota.limits import (
    Limit,
    environment_limits,
    inherited_limits,
    limits_in,
    namespace_limits,
    shared_limits,
)
from enforcement.quota.pods import unstated
from enforcement.quota.scopes import in_scope
from enforcement.quota.usage import Usage, usage_of
from tenants.cluster.resources import Resource
from tenants.labels import Object
from tenants.spec import quantity
from tenants.spec.quota_keys import NAMESPACES, meter_for
from tenants.spec.quotas import QuotaItem
from tenants.spec.tenant import TenantSpec

QUOTA_RULE = "resourceQuotas"


def own_limits(spec: TenantSpec, namespace: str) -> list[Limit]:
    quotas = (each.resource_quotas for each in spec.lineage)
    items = [item for each in quotas if each.scope == "Namespace" for item in each.items]
    if cap := spec.namespace_options.caps.get(namespace):
        items.append(QuotaItem.model_construct(hard=cap.hard))
    return [limit for item in items for limit in limits_in(item, namespace)]


def limits_in_namespace(spec: TenantSpec, namespace: str, environment: str) -> list[Limit]:
    shared = shared_limits(spec) + [each for each in inherited_limits(spec) if each.resource != NAMESPACES]
    return shared + environment_limits(spec, environment) + own_limits(spec, namespace)


def limit_text(limit: Limit) -> str:
    return f"{limit.key}={limit.text}" + (f" of {limit.whose}" if limit.whose else "")


def oversized(noun: str, usage: Usage, limits: Iterable[Limit]) -> Findings:
    """The limits that one object would exceed by itself."""
    for limit in limits:
        if (amount := limit.amount_in(usage)) > limit.hard:
            needs = f"one {noun} needs {limit.render(amount)}, and the whole quota is {limit_text(limit)}"
            yield f"{limit.counter} {limit.whose}", needs


def used_under(limit: Limit, objects: Mapping[Resource, list[Object]], quotas: list[Object]) -> int | None:
    """One namespace's usage. None if the kind was not listed and no ResourceQuota counts it."""
    for resource, listed in objects.items():
        if resource.qualified == limit.resource:
            return sum(limit.amount_in(usage_of(limit.resource, obj, time.time())) for obj in listed)
    for quota in quotas:
        for key, text in ((quota.get("status") or {}).get("used") or {}).items():
            if meter_for(key) == (limit.resource, limit.counter):
                return quantity.parse(text)
    return None


def _every_limit(spec: TenantSpec) -> Iterator[Limit]:
    yield from shared_limits(spec)
    for namespace in ("*", *spec.namespace_options.caps):
        yield from own_limits(spec, namespace)
    for environment in spec.environments:
        yield from environment_limits(spec, environment)
    yield from namespace_limits(spec)


def lowers_a_limit(before: TenantSpec, after: TenantSpec) -> bool:
    """Adding a limit counts as lowering it."""
    earlier = list(_every_limit(before))

    def was_as_low(new: Limit) -> bool:
        return any(old.place == new.place and old.hard <= new.hard for old in earlier)

    return not all(map(was_as_low, _every_limit(after)))


def unstated_violations(pod: Object, scope_class: str, limits: Sequence[Limit]) -> list[Violation]:
    """Missing requests and limits. ResourceQuota would refuse the pod later, leaving it reserved."""
    limited = {limit.counter for limit in limits if in_scope(scope_class, limit.requirements)}
    causes = "; ".join(
        f"{counter} for: {','.join(names)}" for counter, names in unstated(pod, limited).items()
    )
    return [Violation(QUOTA_RULE, causes, f"failed quota: must specify {causes}")] if causes else []
