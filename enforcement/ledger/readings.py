"""Live usage from the ledger, under the keys that the spec uses."""

from collections import Counter
from collections.abc import Iterable, Mapping

from enforcement.ledger.client import Ledger
from enforcement.quota.limits import environment_limits, limits_in
from tenants.spec.status import EnvironmentStatus, QuotaStatus
from tenants.spec.tenant import TenantSpec


def read_quotas(ledger: Ledger, specs: Mapping[str, TenantSpec]) -> dict[str, list[QuotaStatus]]:
    """One round trip for all the tenants. A key is left out of `used` when the ledger does not know it."""
    places = [
        (name, index, limit)
        for name, spec in specs.items()
        if spec.resource_quotas.scope == "Tenant"
        for index, item in enumerate(spec.resource_quotas.items)
        for limit in limits_in(item)
    ]
    amounts = ledger.used_if_reachable([(name, limit) for name, _, limit in places])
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
    ledger: Ledger, tenant: str, spec: TenantSpec, joined: Iterable[str]
) -> list[EnvironmentStatus]:
    """`joined` has the environment of each of the tenant's namespaces."""
    limits = [limit for name in spec.environments for limit in environment_limits(spec, name)]
    amounts = dict(zip(limits, ledger.used_if_reachable([(tenant, each) for each in limits]), strict=True))
    sizes = Counter(joined)
    return [
        EnvironmentStatus(
            name=name,
            size=sizes[name],
            hard=environment.hard,
            used={
                limit.key: limit.render(amount)
                for limit, amount in amounts.items()
                if limit.environment == name and amount is not None
            },
        )
        for name, environment in sorted(spec.environments.items())
    ]
