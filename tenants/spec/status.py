"""A Tenant object's status: the watcher works it out, the worker writes it, the portal mirrors it."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from tenants.spec.base import SpecModel


class StatusModel(SpecModel):
    model_config = ConfigDict(extra="ignore", validate_by_name=True)


class Condition(StatusModel):
    type: Literal["Ready"] = "Ready"
    """The only type of condition is Ready. It is true once this generation is in force everywhere."""
    status: Literal["True", "False"]
    """Whether the tenant is ready."""
    reason: Literal["InForce", "Applying", "Failed"]
    """Applying means that the worker is not done yet. Failed means that an admin must act."""
    message: str = ""
    """What the tenant is waiting for, or what went wrong."""
    observed_generation: int = 0
    """The generation that the condition describes."""
    last_transition_time: str = ""
    """When the status last changed."""


class UnreadyNamespace(StatusModel):
    name: str
    """The namespace."""
    problem: str = ""
    """The API server's reason, when setting it up has failed."""


class QuotaStatus(StatusModel):
    hard: dict[str, str] = {}
    """The limits, as written."""
    used: dict[str, str] = {}
    """What all namespaces use together, with descendants' too. A key is missing while it is being counted."""
    fullest: dict[str, str] = Field(default={}, exclude_if=lambda amounts: not amounts)
    """Under `scope: Namespace`, the most that any one namespace uses."""


class GuaranteeStatus(StatusModel):
    key: str
    """The key under spec.resourceQuotas.guaranteed."""
    guaranteed: str
    """The amount, as written."""
    used: str = ""
    """What the tenant and its descendants use. Empty while that is unknown."""
    met: bool = False
    """Whether the parent's limit has room for the rest. It may not, if others used that room beforehand."""


class EnvironmentStatus(StatusModel):
    name: str
    """The environment."""
    size: int = 0
    """How many namespaces it has."""
    hard: dict[str, str] = {}
    """Its limits, as written."""
    used: dict[str, str] = {}
    """What its namespaces use together. A key is missing while it is being counted."""


class CopyProblem(StatusModel):
    kind: str = ""
    """The kind of the copy or object. It is empty for a problem with all of them."""
    name: str = ""
    """The name of the copy or object."""
    problem: str = ""
    """Why it is missing, out of date, or not pruned yet."""
    namespaces: list[str] = []
    """The namespaces that have this problem."""

    @property
    def notice(self) -> str:
        first, others = self.namespaces[0], len(self.namespaces) - 1
        place = f"{first} and {others} more" if others else first
        return (
            f"{f'{self.kind} {self.name}' if self.kind else 'copies and objects'} in {place}: {self.problem}"
        )


class ResolvedPlan(StatusModel):
    name: str = ""
    """The plan's name. It is empty for the values that the tenant had before it named a plan."""
    spec: dict[str, Any] = Field({}, json_schema_extra={"x-kubernetes-preserve-unknown-fields": True})
    """The plan's limits and rules, as written."""


class Resolved(StatusModel):
    generation: int = 0
    """A number that rises whenever the other fields here change."""
    plan: ResolvedPlan | None = None
    """The plan that is in force."""
    teams: dict[str, list[str]] = {}
    """The members of each team."""
    problems: list[str] = []
    """Why the plan or a team that the spec names cannot be used."""


class TenantStatus(StatusModel):
    """How far the spec is in force, and what the tenant uses."""

    observed_generation: int = 0
    """The generation that this describes."""
    observed_revision: str = ""
    """The portal's revision that this describes."""
    conditions: list[Condition] = []
    """Whether the tenant is ready."""
    owners: str = ""
    """The owners' names, for `kubectl get`."""
    size: int = 0
    """How many namespaces the tenant has."""
    namespaces: list[str] = []
    """The names of the tenant's namespaces."""
    unready: list[UnreadyNamespace] = []
    """The namespaces that do not match the spec yet."""
    quotas: list[QuotaStatus] = []
    """One entry for each of spec.resourceQuotas.items. It can be a few seconds old."""
    guarantees: list[GuaranteeStatus] = Field(default=[], exclude_if=lambda entries: not entries)
    """One entry for each guarantee that an ancestor's limit stands behind."""
    environments: list[EnvironmentStatus] = Field(default=[], exclude_if=lambda entries: not entries)
    """One entry for each of spec.environments. It can be a few seconds old."""
    copies: list[CopyProblem] = Field(default=[], exclude_if=lambda entries: not entries)
    """The first 50 problems with spec.copies and spec.objects. They do not stop the tenant being ready."""
    resolved: Resolved | None = Field(None, exclude_if=lambda resolved: resolved is None)
    """The portal's plan and teams, for a spec that names them. Only Allotment may write this."""
    notices: list[str] = []
    """Warnings that do not stop the tenant from being ready."""
