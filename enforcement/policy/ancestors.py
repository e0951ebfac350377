"""Puts a parsed Tenant under its ancestors, whose limits and rules then apply to it too."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from enforcement.policy.engine import Engine
from enforcement.policy.tenant import Tenant
from enforcement.quota.limits import Limits
from tenants.spec.ancestry import ancestry
from tenants.spec.inheritance import Lineage
from tenants.spec.tenant import Ancestor, TenantSpec


def with_ancestors(
    tenant: Tenant, find: Callable[[str], Tenant | None], known: Tenant | None = None
) -> Tenant:
    """`known` is an earlier result for this tenant, which is reused if only the status has changed.

    A tenant with a missing or unusable ancestor fails closed. Its objects still count for the others.
    """
    if not tenant.parent:
        return tenant
    find = cache(find)
    names, problem, _ = ancestry(
        tenant.name, tenant.parent, lambda name: found.parent if (found := find(name)) else None
    )
    ancestors = tuple(found.alone or found for name in names if (found := find(name)))
    unusable = (
        f"its ancestor {each.name} cannot be used: {each.why_unusable}" for each in ancestors if each.error
    )
    problem = problem or next(unusable, "")
    linked = replace(tenant, alone=tenant, ancestors=ancestors, ancestry_problem=problem)
    linked = replace(linked, first_version=max(each.first_version for each in (tenant, *ancestors)))
    if known and known.alone and (known.versions, known.ancestry_problem) == (linked.versions, problem):
        pairs = zip((known.alone, *known.ancestors), (tenant, *ancestors), strict=True)
        if all(old.spec == new.spec for old, new in pairs):
            kept = {"spec": known.spec, "engine": known.engine, "limits": known.limits, "rules": known.rules}
            return replace(linked, error=known.error, owners=known.owners, **kept)  # type: ignore[arg-type]
    above = [Ancestor(each.name, each.spec) for each in ancestors]
    specs = Lineage(TenantSpec() if problem else tenant.spec, above).by_environment()
    rules = {name: (each, Engine(each)) for name, each in specs.items()}
    spec, engine = rules[""]
    return replace(
        linked,
        spec=spec,
        engine=engine,
        rules=rules,
        limits=Limits(spec),
        error=tenant.error or problem,
        owners=frozenset() if problem else tenant.owners,
    )


def with_all_ancestors(tenants: Iterable[Tenant]) -> dict[str, Tenant]:
    """By name. `tenants` must be all that there are."""
    alone = {each.name: each for each in tenants}
    return {name: with_ancestors(each, alone.get) for name, each in alone.items()}
