"""What reserve.lua is asked to check: each limit, and the markers of the tenant and its ancestors."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec

from enforcement.policy.tenant import Tenant
from enforcement.quota.limits import Limit
from enforcement.quota.scopes import Requirement
from enforcement.quota.usage import Usage


class Check(msgspec.Struct, omit_defaults=True):
    """A limit, for reserve.lua, which has the same defaults. Decoding is a tenth of that script's time."""

    counter: str
    hard: str
    amount: str
    level: int = 1
    of_environment: bool = False
    namespace: str = ""
    requirements: Sequence[Requirement] | None = None
    native_hard: str = ""
    """The lower amount that the native quota may still enforce."""
    native_ceiling: str = ""


def _level(tenant: Tenant, ancestor: str, limits: Iterable[Limit]) -> dict[str, object]:
    """What the tenant's markers must say for these limits. `ancestor` is empty for the writer's tenant."""
    charged = {resource for limit in limits if limit.ancestor == ancestor for resource in limit.resources}
    return {
        "name": tenant.name,
        "uid": tenant.uid,
        "generation": tenant.generation,
        "limited_since": {each: tenant.limited_since[each] for each in charged & tenant.limits.own_resources},
    }


def levels_of(tenant: Tenant, limits: Sequence[Limit]) -> list[dict[str, object]]:
    return [_level(tenant, "", limits), *(_level(each, each.name, limits) for each in tenant.ancestors)]


def checks_of(
    tenant: Tenant, limits: Sequence[Limit], usage: Usage, ceilings: Mapping[Limit, int], times: int = 1
) -> list[Check]:
    names, raised_from = tenant.lineage_names, tenant.raised_from
    return [
        Check(
            limit.counter,
            str(limit.hard),
            str(times * limit.amount_in(usage)),
            names.index(limit.ancestor) + 1 if limit.ancestor else 1,
            bool(limit.environment),
            limit.namespace,
            limit.selector or None,
            str(raised_from.get(limit, "")) if raised_from else "",
            str(ceilings.get(limit, "")) if ceilings else "",
        )
        for limit in limits
    ]
