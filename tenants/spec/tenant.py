"""The Tenant spec. Field docstrings are published in the CRD, in OpenAPI and in docs/spec.md."""

import difflib
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import msgspec
from pydantic import PrivateAttr, ValidationError

from tenants.labels import POD_SECURITY_ENFORCE
from tenants.spec import quantity
from tenants.spec.base import InvalidField, Path, SpecModel
from tenants.spec.copies import Copies, Objects, repeated_entries
from tenants.spec.environments import MOST_ENVIRONMENTS, Environment, EnvironmentRules
from tenants.spec.errors import FieldError, InvalidError, validate
from tenants.spec.merging import Spec, merged
from tenants.spec.money import Budget
from tenants.spec.namespaces import NamespaceOptions
from tenants.spec.people import (
    OWNER_ROLE,
    AdditionalRoleBinding,
    Creator,
    Member,
    Owner,
    RoleAssignment,
    Subject,
)
from tenants.spec.quota_keys import meter_for
from tenants.spec.quotas import ResourceQuotas
from tenants.spec.rollout import RULES_WITH_MODES, Mode, RuleException
from tenants.spec.rules import Rules
from tenants.spec.scalars import DnsLabel

_SETS_NOTHING = Environment()


class Ancestor(NamedTuple):
    name: str
    spec: "TenantSpec"


class _Tenancy(SpecModel):
    """A class of its own only so that these fields are listed before the rules."""

    parent: DnsLabel | None = None
    """Another tenant, whose limits also cover this one and whose rules also bind it."""
    owners: list[Owner] = []
    """Who may create, edit and delete the tenant's namespaces."""
    members: list[Member] = []
    """Who else may work in the tenant's namespaces. Owners may edit this list."""
    additional_role_bindings: list[AdditionalRoleBinding] = []
    """Further RoleBindings, which Allotment keeps in each namespace."""

    namespace_options: NamespaceOptions = NamespaceOptions()
    """The limit on namespaces, their caps, and the rules on their labels and annotations."""
    force_tenant_prefix: bool = False
    """Whether a namespace's name must be the tenant's, or start with it and a dash."""
    cordoned: bool = False
    """Whether the tenant is frozen: its people and service accounts can change nothing."""
    prevent_deletion: bool = False
    """Whether deleting the tenant is refused."""
    keep_capsule_label: bool = False
    """Whether each namespace has the label capsule.clastix.io/tenant, for NetworkPolicies that select it."""

    resource_quotas: ResourceQuotas = ResourceQuotas()
    """Limits on what the tenant's namespaces use."""
    monthly_budget: Budget | None = None
    """A plain number, in the prices' currency. Owners hear at 80% and 100% of it. It blocks nothing."""


class TenantSpec(Rules, _Tenancy):
    """Who a tenant's people are, and what its namespaces may use."""

    exceptions: list[RuleException] = []
    """Exceptions, each of which lifts one rule in one namespace."""
    copies: Copies = []
    """Secrets and ConfigMaps to keep in each namespace. Owners may edit those whose source is their own."""
    objects: Objects = []
    """Objects to keep in each namespace. $(tenant) and $(namespace) in them stand for those names."""
    environments: dict[DnsLabel, Environment] = {}
    """Kinds of namespace, such as dev and prod, each with its own rules and limits."""

    _ancestors: tuple[Ancestor, ...] = PrivateAttr(())

    @property
    def ancestors(self) -> tuple[Ancestor, ...]:
        """The parent first. Only a spec from `Lineage.in_environment` has any."""
        return self._ancestors

    @property
    def lineage(self) -> list["TenantSpec"]:
        """This spec, and then each ancestor's. An object must pass the rules of all of them."""
        return [self, *(each.spec for each in self._ancestors)]

    def with_ancestors(self, ancestors: Sequence[Ancestor]) -> Self:
        copy = self.model_copy()
        copy._ancestors = tuple(ancestors)
        return copy

    @property
    def default_environment(self) -> str:
        return next((name for name, each in self.environments.items() if each.default), "")

    def environment(self, name: str) -> Environment:
        """A name that the spec does not have stands for an environment that sets nothing."""
        return self.environments.get(name, _SETS_NOTHING)

    def in_environment(self, name: str) -> Self:
        """The spec as it applies to that environment's namespaces. Call it on the tenant's own spec."""
        if (written := self._rules_of(name)) is None:
            return self
        rules = stored_spec(written)
        return self.model_copy(update={field: getattr(rules, field) for field in self._overridden(name)})

    def by_environment(self) -> dict[str, Self]:
        """Each spec that one of the tenant's namespaces can be under. The tenant's own has the empty name."""
        return {name: self.in_environment(name) for name in ("", *self.environments)}

    def profiles(self) -> list[str]:
        """The scheduling profiles that the tenant and its environments name."""
        named = (
            each.scheduling.profile for each in (self, *(one.rules for one in self.environments.values()))
        )
        return sorted(set(filter(None, named)))

    def _overridden(self, name: str) -> set[str]:
        patch = self.environment(name).rules.as_written()
        return {field for field, info in EnvironmentRules.model_fields.items() if info.alias in patch}

    def _rules_of(self, name: str) -> Spec | None:
        """The fields that the environment overrides, merged. None if there are none."""
        if not (fields := self._overridden(name)):
            return None
        own = self.model_dump(mode="json", by_alias=True, exclude_unset=True, include=fields)
        rules = merged(own, self.environment(name).rules.as_written())
        options = own.get("namespaceOptions", {})
        # A null clears the whole section, but its limits are the tenant's alone.
        limits = {key: options[key] for key in options.keys() & {"quota", "caps"}}
        return merged(rules, {"namespaceOptions": limits}) if limits else rules

    def mode_of(self, rule: str, namespace: str, now: float) -> Mode | None:
        """None while an exception lifts the rule there. Rules that protect other tenants have no modes."""
        if rule not in RULES_WITH_MODES:
            return "Enforce"
        if any(
            each.rule == rule and each.namespace == namespace and now < each.end for each in self.exceptions
        ):
            return None
        return self.rule_modes.get(rule, "Enforce")

    def pod_security_level(self, mode: Mode | None) -> str | None:
        """The level that the spec enforces under that mode. None leaves it to the default."""
        level = self.pod_security.level
        if level and mode == "Enforce":
            return level
        # Capsule's way to set a level, which has no modes.
        labelled = self.namespace_options.additional_metadata.labels.get(POD_SECURITY_ENFORCE)
        return labelled or (level if level == "privileged" else None)

    def subjects(self, *, of_creators: bool = True) -> list[Subject]:
        """Everyone who is given any access."""
        bound = (subject for binding in self.additional_role_bindings for subject in binding.subjects)
        return [*self.owners, *self.members, *bound, *(each for _, each in self.creators() if of_creators)]

    def creators(self) -> list[tuple[str, Creator]]:
        """Each creator, after the name of its environment."""
        return [(name, one) for name, each in self.environments.items() for one in each.creators]

    def environments_of(self, principals: Collection[tuple[str, str]]) -> list[str]:
        """The environments that have any of these users and groups among their creators."""
        return sorted({name for name, each in self.creators() if each.principal in principals})

    def environment_for(self, theirs: Sequence[str]) -> str | None:
        """For a namespace that names none, from a creator of these or else an owner. None if ambiguous."""
        if not theirs or self.default_environment in theirs:
            return self.default_environment
        return None if theirs[1:] else theirs[0]

    def role_assignments(self, *, of_creators: bool = True) -> Iterator[RoleAssignment]:
        """Who holds which ClusterRole, and where."""
        for name, creator in self.creators() if of_creators else ():
            for role in (OWNER_ROLE, *creator.cluster_roles):
                yield RoleAssignment(creator.principal, role, None, [name])
        for owner in self.owners:
            yield from (RoleAssignment(owner.principal, role) for role in (OWNER_ROLE, *owner.cluster_roles))
        for member in self.members:
            yield RoleAssignment(member.principal, member.role, member.namespaces, member.environments)
        for binding in self.additional_role_bindings:
            for each in binding.subjects:
                yield RoleAssignment(each.principal, binding.cluster_role_name, None, binding.environments)

    def named_roles(self) -> Iterator[tuple[str, str]]:
        """Yields the field and the name of each ClusterRole that the spec grants."""
        for index, owner in enumerate(self.owners):
            for role in owner.cluster_roles:
                yield f"spec.owners[{index}].clusterRoles", role
        for index, member in enumerate(self.members):
            yield f"spec.members[{index}].role", member.role
        for index, binding in enumerate(self.additional_role_bindings):
            yield f"spec.additionalRoleBindings[{index}].clusterRoleName", binding.cluster_role_name
        for name, environment in self.environments.items():
            for index, creator in enumerate(environment.creators):
                for role in creator.cluster_roles:
                    yield f"spec.environments[{name}].creators[{index}].clusterRoles", role

    def invalid_fields(self) -> Iterator[InvalidField]:
        yield from self._invalid_caps()
        yield from self._invalid_guarantees()
        yield from self._invalid_rule_names()
        yield from self._invalid_environments()
        yield from repeated_entries(self.copies, self.objects)

    def _invalid_environments(self) -> Iterator[InvalidField]:
        if (count := len(self.environments)) > MOST_ENVIRONMENTS:
            yield InvalidField(("environments",), count, f"must have at most {MOST_ENVIRONMENTS} entries")
            return
        for name, environment in self.environments.items():
            if environment.default and name != (first := self.default_environment):
                yield InvalidField(("environments", name, "default"), True, f"{first} is the default already")
            if environment.rules.model_fields_set:
                yield from self._invalid_once_merged(name)

    def _invalid_once_merged(self, name: str) -> Iterator[InvalidField]:
        """The environment's rules are valid by themselves, but may contradict the tenant's."""
        written = self._rules_of(name) or {}
        try:
            EnvironmentRules.model_validate(
                {key: written[key] for key in written.keys() - {"namespaceOptions"}}
            )
        except ValidationError as error:
            for each in error.errors():
                cause = each["msg"].removeprefix("Value error, ")
                path = ("environments", name, "rules", *each["loc"])
                yield InvalidField(path, each["input"], f"together with the tenant's rules, {cause}")

    def _invalid_rule_names(self) -> Iterator[InvalidField]:
        written: dict[Path, Rules] = {(): self}
        if len(self.environments) <= MOST_ENVIRONMENTS:
            written |= {
                ("environments", name, "rules"): each.rules for name, each in self.environments.items()
            }
        known, places = list(RULES_WITH_MODES), list[tuple[Path, str]]()
        for prefix, rules in written.items():
            taken = set(RULES_WITH_MODES)
            for index, rule in enumerate(rules.custom_rules):
                if rule.name in taken:
                    path = (*prefix, "customRules", index, "name")
                    yield InvalidField(path, rule.name, "is the name of another rule")
                taken.add(rule.name)
                known += [rule.name] if rule.name not in known else []
            places += [((*prefix, "ruleModes", name), name) for name in rules.rule_modes]
        places += [(("exceptions", index, "rule"), each.rule) for index, each in enumerate(self.exceptions)]
        for path, name in places:
            if name not in known:
                close = difflib.get_close_matches(name, known, n=1)
                hint = f"did you mean {close[0]}?" if close else f"these have: {', '.join(known)}"
                yield InvalidField(path, name, f"is no rule that has modes; {hint}")

    def _invalid_guarantees(self) -> Iterator[InvalidField]:
        if self.resource_quotas.scope == "Tenant":
            yield from self._above_the_limits(
                ("resourceQuotas", "guaranteed"), self.resource_quotas.guaranteed
            )

    def _invalid_caps(self) -> Iterator[InvalidField]:
        for namespace, cap in self.namespace_options.caps.items():
            yield from self._above_the_limits(("namespaceOptions", "caps", namespace, "hard"), cap.hard)

    def _above_the_limits(self, path: Path, amounts: dict[str, str]) -> Iterator[InvalidField]:
        limits = [
            (meter_for(key), text)
            for item in self.resource_quotas.items
            if not item.requirements()
            for key, text in item.hard.items()
        ]
        for key, text in amounts.items():
            for meter, limit in limits:
                if meter and meter == meter_for(key) and quantity.parse(text) > quantity.parse(limit):
                    yield InvalidField((*path, key), text, f"must not be above the tenant's limit of {limit}")


@lru_cache(maxsize=2048)
def _read(text: bytes) -> TenantSpec:
    return validate(TenantSpec, msgspec.json.decode(text), "spec", stored=True)


def stored_spec(written: object) -> TenantSpec:
    """Reads a spec from the database or the cluster. It is cached, since specs rarely change."""
    return _read(msgspec.json.encode(written))


def errors_on_save(written: object) -> list[FieldError]:
    """Why this release would refuse the spec as input, although it can read it."""
    try:
        validate(TenantSpec, written, "spec")
    except InvalidError as error:
        return error.errors
    return []
