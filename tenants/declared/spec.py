"""The Tenant spec as people write it, which may name a plan and teams."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from tenants.manifests.tenant import TenantManifest
from tenants.spec.base import InvalidField
from tenants.spec.copies import MOST_ENTRIES, Copy, Source
from tenants.spec.environments import Environment
from tenants.spec.merging import Spec, combined, merged, with_nulls
from tenants.spec.people import AdditionalRoleBinding, BindingSubject, Creator, Member, Owner
from tenants.spec.scalars import DnsLabel
from tenants.spec.schema import Schema, structural_schema
from tenants.spec.tenant import TenantSpec

Kind = Literal["User", "Group", "ServiceAccount", "Team"]


class DeclaredOwner(Owner):
    kind: Kind  # type: ignore[assignment]


class DeclaredMember(Member):
    kind: Kind  # type: ignore[assignment]


class DeclaredSubject(BindingSubject):
    kind: Kind  # type: ignore[assignment]


class DeclaredBinding(AdditionalRoleBinding):
    subjects: list[DeclaredSubject] = []  # type: ignore[assignment]


class DeclaredCreator(Creator):
    kind: Kind  # type: ignore[assignment]


class DeclaredCopy(Copy):
    source: Source | None = Field(alias="from")  # type: ignore[assignment]
    """The source's namespace. Null takes out the plan's copy of this kind and name."""

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key != "imagePullSecret"}


DeclaredCopies = Annotated[list[DeclaredCopy], Field(max_length=MOST_ENTRIES)]


class DeclaredEnvironment(Environment):
    copies: DeclaredCopies = []  # type: ignore[assignment]
    creators: list[DeclaredCreator] = []  # type: ignore[assignment]


class DeclaredSpec(TenantSpec):
    """A tenant's spec. On a plan, maps, quotas and copies merge by key, lists replace, and null clears."""

    plan: DnsLabel | None = None
    """The plan whose limits and rules the tenant starts from."""
    owners: list[DeclaredOwner] = []  # type: ignore[assignment]
    members: list[DeclaredMember] = []  # type: ignore[assignment]
    additional_role_bindings: list[DeclaredBinding] = []  # type: ignore[assignment]
    copies: DeclaredCopies = []  # type: ignore[assignment]
    environments: dict[DnsLabel, DeclaredEnvironment] = {}  # type: ignore[assignment]

    _over_a_plan: Spec = PrivateAttr(default_factory=dict)

    @model_validator(mode="wrap")
    @classmethod
    def _remember_nulls(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not (isinstance(data, dict) and data.get("plan")):
            return handler(data)
        # A null under a misspelt field would clear nothing, so it stays in to be reported.
        known = {field.alias for field in cls.model_fields.values()}
        spec = handler(merged({}, data) | {key: data[key] for key in data.keys() - known})
        spec._over_a_plan = data
        return spec

    def _invalid_caps(self) -> Iterator[InvalidField]:
        """The limits may be higher than they are declared, so caps are checked on the effective spec."""
        return iter(())

    def _invalid_guarantees(self) -> Iterator[InvalidField]:
        return iter(())  # for the same reason

    def _invalid_rule_names(self) -> Iterator[InvalidField]:
        """A mode may be for one of the plan's custom rules, so the effective spec is checked for those."""
        return iter(()) if self.plan else super()._invalid_rule_names()

    def as_written(self) -> Spec:
        plan = {"plan": self.plan} if self.plan else {}
        return plan | with_nulls(super().as_written(), self._over_a_plan)


def declared_schema() -> Schema:
    """A field that is declared again loses its description, so this takes them from the effective spec."""
    return combined(structural_schema(TenantSpec), structural_schema(DeclaredSpec))


class DeclaredManifest(TenantManifest):
    spec: DeclaredSpec = DeclaredSpec()


def subject_lists(spec: Spec) -> Iterator[tuple[str, list[Spec]]]:
    """Yields the path of each list of subjects, and the list itself, so that callers can change it."""
    for field in ("owners", "members"):
        if spec.get(field):
            yield f"spec.{field}", spec[field]
    for index, binding in enumerate(spec.get("additionalRoleBindings") or ()):
        if binding.get("subjects"):
            yield f"spec.additionalRoleBindings[{index}].subjects", binding["subjects"]
    for name, environment in (spec.get("environments") or {}).items():
        if (environment or {}).get("creators"):
            yield f"spec.environments[{name}].creators", environment["creators"]
