"""Tenants as a tree, with what each uses, is guaranteed and may use of one resource."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from enforcement.ledger.readings import read_subtrees
from portal.status.gauges import Gauge, label_for, namespace_gauge
from portal.status.tenants import LiveStatus, ledger
from tenants.declared.limits import by_counter, counter_of
from tenants.declared.tree import lowest_limits, shared_plain_limits
from tenants.models import Tenant
from tenants.spec import quantity
from tenants.spec.quota_keys import NAMESPACES

_FIRST = ("requests.cpu", "requests.memory", "pods")


@dataclass(frozen=True)
class Branch:
    status: LiveStatus
    depth: int
    gauge: Gauge
    guaranteed: int
    is_unmet: bool
    reach: int | None
    """The lowest of its own and its ancestors' limits."""
    scale: int
    """The amount that a bar of the whole width stands for. It is the same within one tree."""

    @property
    def texts(self) -> dict[str, str]:
        amounts = {"used": self.gauge.used, "guaranteed": self.guaranteed or None, "limit": self.gauge.hard}
        return {name: "" if each is None else self.gauge.show(each) for name, each in amounts.items()}

    @property
    def widths(self) -> dict[str, str]:
        amounts = {"used": self.gauge.used, "guaranteed": self.guaranteed, "limit": self.reach}
        return {
            name: f"{min(100, (each or 0) * 100 / (self.scale or 1)):.1f}%" for name, each in amounts.items()
        }


def counters_in(tenants: Sequence[Tenant]) -> list[tuple[str, str]]:
    """What any of these tenants is limited in, with its label. The most common resources come first."""
    found = {
        key
        for each in tenants
        for level in (each, *each.ancestors)
        for key in shared_plain_limits(level.spec)
    }
    ordered = [*(each for each in _FIRST if each in found), *sorted(found.difference(_FIRST))]
    return [(each, label_for(each)) for each in ordered or [NAMESPACES]]


def _amount(amounts: dict[str, str], counter: str) -> int | None:
    return quantity.parse(amounts[counter]) if counter in amounts else None


def branches(statuses: Sequence[LiveStatus], counter: str) -> list[Branch]:
    """Each tenant is followed by its descendants. One whose parent is not listed is drawn as a root."""
    specs = {each.tenant.name: each.tenant.lineage.in_environment() for each in statuses}
    used = read_subtrees(ledger(), specs, counter) if counter != NAMESPACES else {}
    children: defaultdict[str | None, list[LiveStatus]] = defaultdict(list)
    for each in statuses:
        is_linked = each.tenant.ancestors and each.tenant.parent_id in specs
        children[each.tenant.parent_id if is_linked else None].append(each)

    def grow(status: LiveStatus, depth: int, scale: int | None) -> Iterator[Branch]:
        tenant, spec = status.tenant, status.tenant.spec
        hard = _amount(shared_plain_limits(spec), counter)
        above = _amount(
            {key: text for key, (text, _) in lowest_limits(tenant.lineage.ancestors).items()}, counter
        )
        reach = min((each for each in (hard, above) if each is not None), default=None)
        gauge = (
            namespace_gauge(status)
            if counter == NAMESPACES
            else Gauge.of(counter, used.get(tenant.name), hard)
        )
        guaranteed = _amount(by_counter(spec.resource_quotas.guaranteed), counter) or 0
        is_unmet = any(
            counter_of(each.key) == counter and each.used and not each.met for each in status.guarantees
        )
        yield Branch(status, depth, gauge, guaranteed, is_unmet, reach, scale or reach or 0)
        for child in children[tenant.name]:
            yield from grow(child, depth + 1, scale or reach)

    return [each for root in children[None] for each in grow(root, 0, None)]


def inherited_gauges(status: LiveStatus) -> list[Gauge]:
    """The ancestors' limits. Their usage is left out, since it is the siblings' too."""
    limits = lowest_limits(status.tenant.lineage.ancestors)
    return [Gauge.from_text(key, None, text, whose) for key, (text, whose) in sorted(limits.items())]
