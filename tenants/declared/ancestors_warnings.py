"""Warnings about the parts of a spec that its ancestors overrule or contradict."""

from collections.abc import Iterator
from itertools import chain, islice

from pydantic.alias_generators import to_snake

from tenants.declared.limits import by_counter
from tenants.declared.tree import lowest_limits, shared_plain_limits
from tenants.spec import quantity
from tenants.spec.base import MOST_ERRORS
from tenants.spec.errors import FieldError
from tenants.spec.inheritance import Lineage, reopens
from tenants.spec.pods import DEFAULT_POD_SECURITY
from tenants.spec.rollout import RULES_WITH_MODES
from tenants.spec.scalars import fullmatch
from tenants.spec.tenant import TenantSpec

_SETS_NOTHING = TenantSpec()


def enforcing_ancestor(lineage: Lineage, rule: str, namespace: str, now: float) -> str:
    """The nearest ancestor that sets the rule and enforces it in the namespace. Empty if none does."""

    def is_set(spec: TenantSpec) -> bool:
        field = to_snake(rule)
        return rule == "podSecurity" or bool(getattr(spec, field) != getattr(_SETS_NOTHING, field))

    found = (
        name
        for name, spec in lineage.ancestors
        if rule in RULES_WITH_MODES and is_set(spec) and spec.mode_of(rule, namespace, now) == "Enforce"
    )
    return next(found, "")


def _amounts(lineage: Lineage) -> Iterator[FieldError]:
    above = lowest_limits(lineage.ancestors)
    for counter, text in shared_plain_limits(lineage.own).items():
        if counter in above and quantity.parse(text) > quantity.parse(above[counter][0]):
            limit, whose = above[counter]
            yield FieldError("spec", f"{counter}={text} cannot be reached, since tenant {whose} has {limit}")
    for counter in by_counter(lineage.own.resource_quotas.guaranteed).keys() - above.keys():
        cause = "no ancestor limits it" if lineage.own.parent else "the tenant has no parent"
        yield FieldError(
            "spec.resourceQuotas.guaranteed", f"nothing is held back of {counter}, since {cause}"
        )


def _exceptions(lineage: Lineage, now: float) -> Iterator[FieldError]:
    for index, each in enumerate(lineage.own.exceptions):
        if whose := enforcing_ancestor(lineage, each.rule, each.namespace, now):
            yield FieldError(f"spec.exceptions[{index}]", f"does not lift the rule of tenant {whose}")


def _against(own: TenantSpec, whose: str, above: TenantSpec) -> Iterator[FieldError]:
    for key, value in own.node_selector.items():
        if (other := above.node_selector.get(key, value)) != value:
            yield FieldError("spec.nodeSelector", f"no pod can start, since tenant {whose} has {key}={other}")
    if (other := above.scheduling.scheduler or "") and own.scheduling.scheduler not in (None, other):
        yield FieldError(
            "spec.scheduling", f"no pod can start, since tenant {whose} has the scheduler {other}"
        )
    level = above.pod_security_level("Enforce") or DEFAULT_POD_SECURITY
    if own.pod_security.level not in (None, level, "restricted") and level != "privileged":
        yield FieldError("spec.podSecurity.level", f"is overruled, since tenant {whose} has {level}")
    if any(reopens(each, above.network_policies.items) for each in own.network_policies.items):
        problem = f"one that allows traffic which tenant {whose} limits is left out"
        yield FieldError("spec.networkPolicies.items", problem)
    for part in ("labels", "annotations"):
        denied = getattr(above.service_options, f"forbidden_{part}")
        for key in filter(denied.denies, getattr(own.service_options.additional_metadata, part)):
            problem = f"no Service can be created, since tenant {whose} forbids {key}"
            yield FieldError("spec.serviceOptions.additionalMetadata", problem)
        options = above.namespace_options
        for key, value in getattr(own.namespace_options.additional_metadata, part).items():
            pattern = getattr(options.required_metadata, part).get(key)
            if (
                getattr(options, f"forbidden_{part}").denies(key)
                or (pattern and not fullmatch(pattern, value))
                or getattr(options.additional_metadata, part).get(key, value) != value
            ):
                problem = f"{key}={value} is left out, by a rule of tenant {whose}"
                yield FieldError("spec.namespaceOptions.additionalMetadata", problem)


def _rules(lineage: Lineage) -> Iterator[FieldError]:
    for name, spec in lineage.by_environment().items() if lineage.ancestors else ():
        for whose, above in spec.ancestors:
            yield from _against(lineage.own.in_environment(name), whose, above)


def advise_on_ancestors(lineage: Lineage, now: float) -> list[FieldError]:
    found = chain(_amounts(lineage), _exceptions(lineage, now), _rules(lineage))
    return list(islice(dict.fromkeys(found), MOST_ERRORS))
