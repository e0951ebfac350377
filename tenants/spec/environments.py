"""Environments: kinds of namespace within one tenant, such as dev and prod."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from tenants.spec.awake import Window
from tenants.spec.base import InvalidField, SpecModel
from tenants.spec.copies import Copies, Objects, repeated_entries
from tenants.spec.expiry import Lifetime, seconds_in
from tenants.spec.merging import Spec, merged, with_nulls
from tenants.spec.namespaces import NamespaceMetadataOptions
from tenants.spec.people import Creator
from tenants.spec.quotas import Hard
from tenants.spec.rules import Rules

MOST_ENVIRONMENTS = 20


class EnvironmentRules(Rules):
    """A merge patch on the tenant's rules. Unlike the rest of a spec, it keeps its nulls."""

    namespace_options: NamespaceMetadataOptions = NamespaceMetadataOptions()
    """The labels and annotations to keep, require and forbid on the environment's namespaces."""

    _patch: Spec = PrivateAttr(default_factory=dict)

    @model_validator(mode="wrap")
    @classmethod
    def _remember_nulls(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, dict):
            return handler(data)
        # A null under a misspelt field would clear nothing, so it stays in to be reported.
        known = {field.alias for field in cls.model_fields.values()}
        rules = handler(merged({}, data) | {key: data[key] for key in data.keys() - known})
        rules._patch = data
        return rules

    @model_serializer(mode="wrap")
    def _with_nulls(self, handler: SerializerFunctionWrapHandler) -> Any:
        return with_nulls(handler(self), self._patch)


class Environment(SpecModel):
    default: bool = False
    """Whether a new namespace that names no environment joins this one."""
    namespaces: int | None = Field(None, ge=0, le=1_000_000)
    """The most namespaces that the environment may have."""
    hard: Hard = {}
    """Limits that the environment's namespaces share, inside the tenant's, under a ResourceQuota's keys."""
    creators: list[Creator] = []
    """Who may create and delete the environment's namespaces and work in them, and nothing else."""
    protected: bool = False
    """Whether its namespaces can be deleted only in the portal, by typing the name."""
    expires_after: Lifetime | None = None
    """How long a namespace lasts unless it is extended, such as 72h or 14d. It is then deleted."""
    awake: Window | None = None
    """When the namespaces are awake. At other times they sleep, and their workloads hold no node."""
    rules: EnvironmentRules = EnvironmentRules()
    """Rules that go on top of the tenant's: maps merge, lists replace, and null clears."""
    copies: Copies = []
    """Copies besides the tenant's. One of the same kind and name replaces the tenant's."""
    objects: Objects = []
    """Objects besides the tenant's. One of the same kind and name replaces the tenant's."""

    @property
    def lifetime(self) -> str:
        """Empty if its namespaces do not expire. `protected` wins in a spec that was stored unchecked."""
        return "" if self.protected else self.expires_after or ""

    @property
    def seconds_to_live(self) -> int:
        return seconds_in(self.lifetime)

    def invalid_fields(self) -> Iterator[InvalidField]:
        yield from repeated_entries(self.copies, self.objects)
        if self.protected and self.expires_after:
            reason = "cannot be set together with protected, since a protected namespace never expires"
            yield InvalidField(("expiresAfter",), self.expires_after, reason)


def rules_in(spec: Spec) -> Iterator[tuple[str, Spec]]:
    """The name and the rules of each environment that has some, in a spec as it is written."""
    for name, environment in (spec.get("environments") or {}).items():
        if rules := (environment or {}).get("rules"):
            yield name, rules


def outside_their_environments(tenant: str, username: str, theirs: Iterable[str]) -> str:
    """A creator's refusal, from the webhook and from the portal alike."""
    return f"tenant {tenant}: {username} may manage only the namespaces of environment {' or '.join(theirs)}"


def protected_refusal(tenant: str, namespace: str, environment: str) -> str:
    return (
        f"tenant {tenant}: environment {environment} is protected, "
        f"so delete namespace {namespace} on its page in the portal, by typing its name"
    )
