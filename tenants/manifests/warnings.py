"""Warnings about a spec that is valid, but probably not what its author meant."""

import re
import time
from collections.abc import Collection, Iterator, Mapping
from itertools import chain, islice

from tenants.cluster.countable import how_to_count, is_countable
from tenants.config import config
from tenants.manifests.copies import unlisted_kinds
from tenants.spec import quantity, quota_keys
from tenants.spec.allow_lists import AllowList
from tenants.spec.base import MOST_ERRORS
from tenants.spec.builtin_kinds import cannot_exist, closest
from tenants.spec.errors import FieldError
from tenants.spec.people import OWNER_ROLE
from tenants.spec.quotas import QuotaItem
from tenants.spec.regexes import allowing_regexes, as_whole, is_partial
from tenants.spec.scheduling_profile import BY_SHAPE, ProfileSpec
from tenants.spec.tenant import TenantSpec
from tenants.spec.units import doubtful_units

NO_SCHEDULER = "the scheduler for profiles is not installed; set the chart's value scheduler.enabled"

# Kinds that no quota counts, but that a custom rule can check.
_NEVER_COUNTED = ("events", "bindings")
_MOST_NOTICES = 3


def advise(spec: TenantSpec, bindable_roles: Collection[str]) -> list[FieldError]:
    found = chain(
        _keys(spec),
        _limits_too_low(spec),
        partial_regexes(spec),
        missing_kinds(spec),
        _rules(spec),
        _roles(spec, bindable_roles),
        _scheduler(spec),
        _environment_rules(spec),
        _environment_limits(spec),
        _unknown_environments(spec),
        unlisted_kinds(spec),
    )
    return list(islice(found, MOST_ERRORS))


def _limits(spec: TenantSpec) -> Iterator[tuple[str, QuotaItem, str, str]]:
    for index, item in enumerate(spec.resource_quotas.items):
        for key, text in item.hard.items():
            yield f"spec.resourceQuotas.items[{index}].hard[{key}]", item, key, text


def _caps(spec: TenantSpec) -> Iterator[tuple[str, QuotaItem, str, str]]:
    for name, cap in spec.namespace_options.caps.items():
        for key, text in cap.hard.items():
            yield f"spec.namespaceOptions.caps[{name}].hard[{key}]", QuotaItem(), key, text


def _of_environments(spec: TenantSpec) -> Iterator[tuple[str, QuotaItem, str, str]]:
    for name, environment in spec.environments.items():
        for key, text in environment.hard.items():
            yield f"spec.environments[{name}].hard[{key}]", QuotaItem(), key, text


def _no_such_kind(resource: str) -> str:
    close = closest(resource)
    meant = resource if quota_keys.meter_for(resource) else close and f"count/{close}"
    hint = f"did you mean {meant}?" if meant else "objects are counted by count/<resource>.<group>"
    return f"limits nothing, since there is no namespaced kind {resource}; {hint}"


def _keys(spec: TenantSpec) -> Iterator[FieldError]:
    for field, item, key, _ in chain(_limits(spec), _caps(spec), _of_environments(spec)):
        meter = quota_keys.meter_for(key)
        is_shared = spec.resource_quotas.scope == "Tenant" and bool(item.hard)
        is_shared |= field.startswith("spec.environments")
        if meter is None:
            device = key.removeprefix("limits.")
            hint = "" if key.startswith("count/") else f"; did you mean requests.{device}?"
            yield FieldError(field, f"Kubernetes counts nothing under this key{hint}")
        elif cannot_exist(meter.resource):
            yield FieldError(field, _no_such_kind(meter.resource))
        elif any(each.resource != meter.resource for each in item.requirements()):
            yield FieldError(field, f"limits nothing, since no {meter.resource} are in this item's scopes")
        elif is_shared and not is_countable(meter.resource, config()):
            yield FieldError(field, how_to_count(meter.resource))
    parts = {"resource_quotas", "namespace_options", "limit_ranges", "environments"}
    yield from doubtful_units(spec.model_dump(by_alias=True, exclude_none=True, include=parts))


def _limits_too_low(spec: TenantSpec) -> Iterator[FieldError]:
    """Warns of a limit that is too low for the objects that every namespace gets."""
    roles = {role for _, role in spec.named_roles()} | (
        {OWNER_ROLE} if spec.owners or spec.creators() else set()
    )
    shared = spec.resource_quotas.scope == "Tenant"
    isolated = shared and spec.network_policies.isolates_by_default
    per_namespace = {
        "count/configmaps": 1,
        "count/serviceaccounts": 1,
        "count/resourcequotas": len(spec.resource_quotas.items),
        "count/limitranges": len(spec.limit_ranges.items),
        "count/networkpolicies.networking.k8s.io": len(spec.network_policies.items) + isolated,
        "count/rolebindings.rbac.authorization.k8s.io": len(roles),
    }
    namespaces = (spec.namespace_options.quota or 1) if shared else 1
    for field, item, key, text in _limits(spec):
        meter = quota_keys.meter_for(key)
        each = per_namespace.get(meter.counter, 0) if meter and not item.requirements() else 0
        if quantity.parse(text) < each * namespaces * quantity.ONE:
            total = f", which makes {each * namespaces} for {namespaces} namespaces" if namespaces > 1 else ""
            yield FieldError(field, f"{text} is too few: every namespace must have {each} of these{total}")


def _allow_lists(spec: TenantSpec) -> Iterator[tuple[str, AllowList]]:
    lists = {
        "containerRegistries": spec.container_registries,
        "priorityClasses": spec.priority_classes,
        "runtimeClasses": spec.runtime_classes,
        "storageClasses": spec.storage_classes,
        "ingressOptions.allowedClasses": spec.ingress_options.allowed_classes,
        "ingressOptions.allowedHostnames": spec.ingress_options.allowed_hostnames,
        "gatewayOptions.allowedClasses": spec.gateway_options.allowed_classes,
    }
    return ((f"spec.{path}", found) for path, found in lists.items() if found is not None)


def partial_regexes(spec: TenantSpec) -> Iterator[FieldError]:
    # People are left out for speed: they can be most of a spec, and the watcher calls this often.
    written = spec.model_dump(by_alias=True, exclude_unset=True, exclude={"owners", "members"})
    for field, holder, key, subject in allowing_regexes(written):
        if is_partial(holder[key]) and (whole := as_whole(holder[key], subject)) != holder[key]:
            yield FieldError(
                field, f"must match the whole value, and cannot as written; did you mean {whole}?"
            )


def missing_kinds(spec: TenantSpec) -> Iterator[FieldError]:
    """Warns of a custom rule on a kind that cannot exist. The API server would accept it silently."""
    for index, rule in enumerate(spec.custom_rules):
        for resource in rule.resources:
            if cannot_exist(resource) and resource not in _NEVER_COUNTED:
                close = closest(resource)
                hint = f"did you mean {close}?" if close else "write it as <plural>.<group>"
                problem = f"the custom rule {rule.name} is on {resource}, which is no namespaced kind"
                yield FieldError(f"spec.customRules[{index}].resources", f"{problem}; {hint}")


def _rules(spec: TenantSpec) -> Iterator[FieldError]:
    empty = [field for field, each in _allow_lists(spec) if not each.descriptions()]
    for field in empty + (["spec.imagePullPolicies"] if spec.image_pull_policies == [] else []):
        yield FieldError(field, "is empty, so it allows nothing")
    for index, entry in enumerate(spec.container_registries.allowed if spec.container_registries else ()):
        if not re.search(r"[.:]|^localhost$", entry.partition("/")[0]):
            field = f"spec.containerRegistries.allowed[{index}]"
            yield FieldError(field, f"does not start with a registry's host; did you mean docker.io/{entry}?")
    if spec.network_policies.allowed_tenants and spec.network_policies.decide_for_every_pod:
        yield FieldError(
            "spec.networkPolicies.allowedTenants", "lets nobody in, since one of the items isolates every pod"
        )
    for index, rule in enumerate(spec.custom_rules):
        if "replicas" in rule.expression and not rule.covers_scale:
            field = f"spec.customRules[{index}].expression"
            yield FieldError(
                field, "cannot check `kubectl scale`, since it reads more than object.spec.replicas"
            )
    for index, exception in enumerate(spec.exceptions):
        if exception.end < time.time():
            yield FieldError(f"spec.exceptions[{index}].until", "has passed, so the exception lifts nothing")


def _roles(spec: TenantSpec, bindable: Collection[str]) -> Iterator[FieldError]:
    for field, role in spec.named_roles():
        if role not in bindable:
            yield FieldError(field, f"Allotment may not bind {role} until it is in ALLOTMENT_CLUSTER_ROLES")


def _scheduler(spec: TenantSpec) -> Iterator[FieldError]:
    if spec.scheduling.profile and not config().scheduler:
        yield FieldError("spec.scheduling.profile", f"no pod will start, since {NO_SCHEDULER}")


def _environment_rules(spec: TenantSpec) -> Iterator[FieldError]:
    def found(rules: TenantSpec) -> list[FieldError]:
        return [*missing_kinds(rules), *_rules(rules), *_scheduler(rules)]

    known = found(spec) if spec.environments else []
    for name in spec.environments:
        for each in found(spec.in_environment(name)):
            if each not in known:
                yield FieldError(
                    each.field.replace("spec", f"spec.environments[{name}].rules", 1), each.message
                )


def _environment_limits(spec: TenantSpec) -> Iterator[FieldError]:
    shared = [each for each in _limits(spec) if spec.resource_quotas.scope == "Tenant"]
    for field, _, key, text in _of_environments(spec):
        for _, item, other, limit in shared:
            is_same = not item.requirements() and quota_keys.meter_for(key) == quota_keys.meter_for(other)
            if is_same and quantity.parse(text) > quantity.parse(limit):
                yield FieldError(field, f"cannot be reached, since the whole tenant has {limit}")
    for name, environment in spec.environments.items():
        if (most := spec.namespace_options.quota) is not None and (environment.namespaces or 0) > most:
            field = f"spec.environments[{name}].namespaces"
            yield FieldError(field, f"cannot be reached, since the whole tenant has {most}")


def _unknown_environments(spec: TenantSpec) -> Iterator[FieldError]:
    named = {f"spec.members[{index}]": each.environments for index, each in enumerate(spec.members)}
    for index, binding in enumerate(spec.additional_role_bindings):
        named[f"spec.additionalRoleBindings[{index}]"] = binding.environments
    for field, names in named.items():
        for name in sorted(set(names or ()) - spec.environments.keys()):
            yield FieldError(f"{field}.environments", f"there is no environment {name}")


def without_environment(spec: TenantSpec, joined: Mapping[str, str]) -> list[str]:
    """Warns of namespaces whose environment is not in the spec. `joined` gives each namespace's."""
    left: dict[str, list[str]] = {}
    for namespace, name in sorted(joined.items()):
        if name and name not in spec.environments:
            left.setdefault(name, []).append(namespace)
    return [
        f"there is no environment {name}, so only the tenant's own rules and limits apply in {names[0]}"
        + (f" and {len(names) - 1} more" if names[1:] else "")
        for name, names in islice(left.items(), _MOST_NOTICES)
    ]


def advise_on_profile(spec: ProfileSpec) -> Iterator[FieldError]:
    """Warns of what kube-scheduler accepts and then ignores."""
    strategy, names = spec.scoring_strategy, [each.name for each in spec.scoring_strategy.resources]
    if strategy.requested_to_capacity_ratio and strategy.type != BY_SHAPE:
        field = "spec.scoringStrategy.requestedToCapacityRatio"
        yield FieldError(field, f"is ignored, since the type is {strategy.type}")
    for index, name in enumerate(names):
        field = f"spec.scoringStrategy.resources[{index}].name"
        if name in names[:index]:
            yield FieldError(field, f"{name} appears twice, so it counts twice")
        elif not re.fullmatch(r"cpu|memory|ephemeral-storage|(hugepages|attachable-volumes)-.+|.+/.+", name):
            yield FieldError(field, f"{name} is ignored; use cpu, memory or a name such as nvidia.com/gpu")
    if not config().scheduler:
        yield FieldError("", f"No tenant can use it yet, since {NO_SCHEDULER}.")
