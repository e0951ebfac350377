"""A spec's limits, arranged for admission."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from enforcement.quota.scopes import Requirement, in_scope
from enforcement.quota.usage import DEVICE_CLAIM_CLASS, ENVIRONMENT_SCOPE, Usage
from tenants.spec import quantity
from tenants.spec.quota_keys import DEVICE_CLAIMS, NAMESPACES, charges_claims_too, meter_for
from tenants.spec.quotas import QuotaItem
from tenants.spec.tenant import TenantSpec

_NO_CLAIMS = Requirement(DEVICE_CLAIM_CLASS, "DoesNotExist", ())


@dataclass(frozen=True, slots=True)
class Limit:
    key: str
    text: str
    """The key and the amount, as written."""
    resource: str
    counter: str
    hard: int
    requirements: tuple[Requirement, ...] = ()
    namespace: str = ""
    """Set for one namespace's cap."""
    environment: str = ""
    """Set for a limit that one environment's namespaces share."""
    ancestor: str = ""
    """Set for the limit of one of the tenant's ancestors."""

    @property
    def place(self) -> tuple[object, ...]:
        """Two limits with the same place differ only in their amounts."""
        return self.counter, self.requirements, self.namespace, self.environment, self.ancestor

    @property
    def whose(self) -> str:
        """Empty for the tenant's own limit."""
        if self.ancestor:
            return f"tenant {self.ancestor}"
        if self.namespace:
            return f"namespace {self.namespace}"
        return f"environment {self.environment}" if self.environment else ""

    @property
    def resources(self) -> tuple[str, ...]:
        """Each kind that is charged. Pods and ResourceClaims share an extended resource without scopes."""
        is_shared = not self.requirements and charges_claims_too(self.counter)
        return (self.resource, DEVICE_CLAIMS) if is_shared else (self.resource,)

    @property
    def selector(self) -> tuple[Requirement, ...]:
        """The requirements that an object's scope class must meet."""
        scopes = (*self.requirements, _NO_CLAIMS) if self.requirements else ()
        return (
            (*scopes, Requirement(ENVIRONMENT_SCOPE, "In", (self.environment,)))
            if self.environment
            else scopes
        )

    def amount_in(self, usage: Usage) -> int:
        """For an object in a namespace that the limit applies to."""
        if self.requirements and not in_scope(usage.scope_class, (*self.requirements, _NO_CLAIMS)):
            return 0
        return usage.amounts.get(self.counter, 0)

    def render(self, amount: int) -> str:
        return quantity.render(amount, like=self.text)


def requirements_of(item: QuotaItem) -> tuple[Requirement, ...]:
    return tuple(
        Requirement(each.scope_name, each.operator, tuple(each.values)) for each in item.requirements()
    )


def limits_in(item: QuotaItem, namespace: str = "", environment: str = "") -> Iterator[Limit]:
    """Leaves out keys under which nothing can be counted."""
    for key, text in item.hard.items():
        meter = meter_for(key)
        if meter and all(each.resource == meter.resource for each in item.requirements()):
            yield Limit(
                key, text, *meter, quantity.parse(text), requirements_of(item), namespace, environment
            )


def shared_limits(spec: TenantSpec) -> list[Limit]:
    items = spec.resource_quotas.items if spec.resource_quotas.scope == "Tenant" else []
    return [limit for item in items for limit in limits_in(item)]


def environment_limits(spec: TenantSpec, name: str) -> list[Limit]:
    return list(limits_in(QuotaItem.model_construct(hard=spec.environment(name).hard), environment=name))


def namespace_limits(spec: TenantSpec) -> list[Limit]:
    """The limits on the number of namespaces: the tenant's, and its environments'."""
    most = {"": spec.namespace_options.quota} | {
        name: each.namespaces for name, each in spec.environments.items()
    }
    return [
        Limit(
            NAMESPACES, str(count), NAMESPACES, f"count/{NAMESPACES}", count * quantity.ONE, environment=name
        )
        for name, count in most.items()
        if count is not None
    ]


def inherited_limits(spec: TenantSpec) -> list[Limit]:
    """The ancestors' limits that cover their descendants: all that are shared, but for environments'."""
    return [
        replace(limit, ancestor=name)
        for name, above in spec.ancestors
        for limit in shared_limits(above) + namespace_limits(above)
        if not limit.environment
    ]


def guarantees(spec: TenantSpec) -> list[Limit]:
    """Each guaranteed amount, in the shape of a limit. Of two keys for one counter, the larger counts."""
    found = limits_in(QuotaItem.model_construct(hard=spec.resource_quotas.guaranteed))
    return list({each.counter: each for each in sorted(found, key=lambda each: each.hard)}.values())


def _tracked(limits: list[Limit]) -> frozenset[str]:
    """Namespaces are tracked with any limit, to tell a new, empty one from an adopted one."""
    return frozenset(resource for limit in limits for resource in (*limit.resources, NAMESPACES))


class Limits:
    """The limits that the ledger checks. Under `scope: Namespace`, native quota does all the work."""

    def __init__(self, spec: TenantSpec) -> None:
        limits = shared_limits(spec) + namespace_limits(spec)
        limits += (limit for name in spec.environments for limit in environment_limits(spec, name))
        self.own_resources = _tracked(limits)
        """The kinds for which the tenant has markers in the ledger. They stand for its descendants too."""
        limits += inherited_limits(spec)
        self.resources = _tracked(limits)
        """The kinds that are counted in the tenant's namespaces."""
        self.implied = self.resources - {NAMESPACES, *(limit.resource for limit in limits)}
        """The kinds that are charged although no key names them. The cluster may lack them."""
        for namespace, cap in spec.namespace_options.caps.items():
            limits += limits_in(QuotaItem.model_construct(hard=cap.hard), namespace)
        self.all = limits
        self._by_place: dict[tuple[str, str, str], list[Limit]] = {}
        for limit in limits:
            for resource in limit.resources:
                self._by_place.setdefault((resource, limit.namespace, limit.environment), []).append(limit)

    def on(self, resource: str, namespace: str = "", environment: str = "") -> list[Limit]:
        """The limits on a resource of the tenant, its ancestors, the environment and the namespace."""
        of_environment = self._by_place.get((resource, "", environment), []) if environment else []
        caps = self._by_place.get((resource, namespace, ""), []) if namespace else []
        return self._by_place.get((resource, "", ""), []) + of_environment + caps
