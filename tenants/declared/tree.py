"""What can be wrong with a tree of tenants. The portal and the webhook refuse a save that makes it worse."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tenants.declared.limits import by_counter, plain_limits
from tenants.spec import quantity
from tenants.spec.errors import FieldError
from tenants.spec.inheritance import Lineage, ancestry_in
from tenants.spec.quota_keys import NAMESPACES
from tenants.spec.tenant import Ancestor, TenantSpec

Specs = Mapping[str, TenantSpec]


class Problem(NamedTuple):
    key: tuple[str, str]
    excess: int
    """How bad it is. A save may leave a problem as it is, or lessen it."""
    message: str
    fields: Mapping[str, str]
    """The field to blame, by the name of the tenant that is saved."""
    lacks_ancestor: bool = False

    def as_error(self, saved: str) -> FieldError:
        return FieldError(self.fields.get(saved, ""), self.message)


def shared_plain_limits(spec: TenantSpec) -> dict[str, str]:
    """The limits without scopes that cover the tenant's descendants too, by counter."""
    is_shared = spec.resource_quotas.scope == "Tenant"
    return {key: text for key, text in plain_limits(spec).items() if is_shared or key == NAMESPACES}


def lowest_limits(levels: Sequence[Ancestor]) -> dict[str, tuple[str, str]]:
    """For each counter, the lowest of these tenants' shared limits, and whose it is."""
    found = [(key, text, name) for name, spec in levels for key, text in shared_plain_limits(spec).items()]
    found.sort(key=lambda each: quantity.parse(each[1]))
    return {key: (text, name) for key, text, name in reversed(found)}


def _broken_links(specs: Specs) -> Iterator[Problem]:
    for name in sorted(specs):
        names, problem, lacks_ancestor = ancestry_in(specs, name)
        if problem and not names:  # or it is an ancestor's problem
            fields = dict.fromkeys(specs, "spec.parent")
            yield Problem((name, problem), 1, f"tenant {name}: {problem}", fields, lacks_ancestor)


def _excess_guarantees(specs: Specs) -> Iterator[Problem]:
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for spec in specs.values():
        if spec.parent and spec.parent in specs:
            guaranteed = by_counter(spec.resource_quotas.guaranteed)
            totals[spec.parent].update({key: quantity.parse(text) for key, text in guaranteed.items()})
    for parent, amounts in sorted(totals.items()):
        levels = [Ancestor(parent, specs[parent]), *Lineage.of(parent, specs).ancestors]
        for counter, (limit, whose) in sorted(lowest_limits(levels).items()) if amounts else ():
            if (excess := amounts[counter] - quantity.parse(limit)) > 0:
                total = quantity.render(amounts[counter], like=limit)
                message = (
                    f"the children of {parent} would be guaranteed {counter}={total} in all, "
                    f"and tenant {whose} is limited to {limit}"
                )
                children = (name for name, spec in specs.items() if spec.parent == parent)
                fields = dict.fromkeys(children, "spec.resourceQuotas.guaranteed")
                yield Problem((parent, counter), excess, message, fields | {whose: "spec.resourceQuotas"})


def _problems(specs: Specs) -> list[Problem]:
    return [*_broken_links(specs), *_excess_guarantees(specs)]


def added_problems(before: Specs, after: Specs) -> list[Problem]:
    """Both hold at least each tenant that has a parent or a child."""
    if not (found := _problems(after)):
        return []
    known = {each.key: each.excess for each in _problems(before)}
    return [each for each in found if each.excess > known.get(each.key, 0)]
