"""Live usage from the ledger, under the keys that the spec uses."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from redis import RedisError

from enforcement.ledger.client import Ledger
from enforcement.quota.limits import (
    Limit,
    environment_limits,
    guarantees,
    inherited_limits,
    limits_in,
    shared_limits,
)
from tenants.spec.quotas import QuotaItem
from tenants.spec.status import EnvironmentStatus, GuaranteeStatus, QuotaStatus
from tenants.spec.tenant import TenantSpec


def unknown_quotas(spec: TenantSpec) -> list[QuotaStatus]:
    return [QuotaStatus(hard=item.hard) for item in spec.resource_quotas.items]


def read_quotas(
    ledger: Ledger,
    specs: Mapping[str, TenantSpec],
    if_unreachable: Mapping[str, list[QuotaStatus]] | None = None,
) -> dict[str, list[QuotaStatus]]:
    """One round trip for all the tenants. A key is left out of `used` when the ledger does not know it."""
    places = [
        (name, index, limit)
        for name, spec in specs.items()
        if spec.resource_quotas.scope == "Tenant"
        for index, item in enumerate(spec.resource_quotas.items)
        for limit in limits_in(item)
    ]
    try:
        amounts = ledger.used((name, limit) for name, _, limit in places)
    except RedisError:
        return dict(if_unreachable or {name: unknown_quotas(spec) for name, spec in specs.items()})
    used: dict[tuple[str, int], dict[str, str]] = {}
    for (name, index, limit), amount in zip(places, amounts, strict=True):
        if amount is not None:
            used.setdefault((name, index), {})[limit.key] = limit.render(amount)
    return {
        name: [
            QuotaStatus(hard=item.hard, used=used.get((name, index), {}))
            for index, item in enumerate(spec.resource_quotas.items)
        ]
        for name, spec in specs.items()
    }


def read_environments(
    ledger: Ledger,
    tenant: str,
    spec: TenantSpec,
    joined: Iterable[str],
    if_unreachable: Iterable[EnvironmentStatus] = (),
) -> list[EnvironmentStatus]:
    """`joined` has the environment of each of the tenant's namespaces."""
    limits = [limit for name in spec.environments for limit in environment_limits(spec, name)]
    used: dict[str, dict[str, str]] = {}
    try:
        for limit, amount in zip(limits, ledger.used((tenant, each) for each in limits), strict=True):
            if amount is not None:
                used.setdefault(limit.environment, {})[limit.key] = limit.render(amount)
    except RedisError:
        used = {each.name: each.used for each in if_unreachable}
    sizes = Counter(joined)
    return [
        EnvironmentStatus(name=name, size=sizes[name], hard=environment.hard, used=used.get(name, {}))
        for name, environment in sorted(spec.environments.items())
    ]


def _guarantee_status(
    name: str, guarantee: Limit, rooms: list[int | None], used: int | None, unused: Mapping[str, int]
) -> GuaranteeStatus:
    """`rooms` is what is left under each ancestor's limit, and `unused` is of the tenant and its siblings."""
    known = [room for room in rooms if room is not None]
    if used is None or len(known) < len(rooms):
        return GuaranteeStatus(key=guarantee.key, guaranteed=guarantee.text)
    is_met = name not in unused or sum(unused.values()) <= min(known)
    return GuaranteeStatus(
        key=guarantee.key, guaranteed=guarantee.text, used=guarantee.render(used), met=is_met
    )


def read_guarantees(ledger: Ledger, specs: Mapping[str, TenantSpec]) -> dict[str, list[GuaranteeStatus]]:
    """Takes specs under their ancestors. Three round trips in all, or none without guarantees."""
    wanted = [
        (name, each, limits)
        for name, spec in specs.items()
        for each in guarantees(spec)
        if (
            limits := [
                one for one in inherited_limits(spec) if one.counter == each.counter and not one.requirements
            ]
        )
    ]
    above = [(name, limit) for name, _, limits in wanted for limit in limits]
    totals = dict(zip(above, ledger.used_if_reachable(above), strict=True))
    owns: Sequence[int | None]
    try:
        owns = ledger.totals([(name, each) for name, each, _ in wanted])
        unused = ledger.unused_guarantees(
            [(specs[name].parent or "", each.counter) for name, each, _ in wanted]
        )
    except RedisError:
        owns, unused = [None] * len(wanted), [{}] * len(wanted)
    found: dict[str, list[GuaranteeStatus]] = {name: [] for name in specs}
    for (name, each, limits), used, of_siblings in zip(wanted, owns, unused, strict=True):
        rooms = [None if (total := totals[name, one]) is None else one.hard - total for one in limits]
        found[name].append(_guarantee_status(name, each, rooms, used, of_siblings))
    return found


def read_subtrees(ledger: Ledger, specs: Mapping[str, TenantSpec], key: str) -> dict[str, int]:
    """What each tenant and its descendants use. One is left out unless a limit over it has that counted."""
    found = list(limits_in(QuotaItem.model_construct(hard={key: "0"})))
    covering = {
        name: limit
        for name, spec in specs.items()
        for limit in shared_limits(spec) + inherited_limits(spec)
        if found and limit.resources == found[0].resources
    }
    known = ledger.used_if_reachable(list(covering.items()))
    names = [name for name, amount in zip(covering, known, strict=True) if amount is not None]
    try:
        return dict(zip(names, ledger.totals([(name, found[0]) for name in names]), strict=True))
    except RedisError:
        return {}
