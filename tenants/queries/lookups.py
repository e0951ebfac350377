"""The answers to lookups: the worker writes them, and pages and the API read them."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Record(BaseModel):
    """Output that Allotment itself produces. Its JSON has camel-case keys."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, from_attributes=True, use_attribute_docstrings=True
    )

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


class KindSummary(Record):
    kind: str
    count: int
    names: list[str]
    """The names of the first few."""


class ManagedObject(Record):
    kind: str
    name: str
    subjects: list[str]


class NativeQuota(Record):
    name: str
    hard: dict[str, str]
    used: dict[str, str]


class Blockers(Record):
    finalizers: dict[str, int]
    """For each finalizer, how many objects have it."""
    resources: dict[str, int]
    """How many of each kind are left."""
    failures: list[str]


class Inspection(Record):
    contents: list[KindSummary]
    stamped: list[ManagedObject]
    quotas: list[NativeQuota]
    blockers: Blockers | None = None
    """Set only while the namespace is being deleted."""


class Overwrite(Record):
    kind: str
    """label or annotation."""
    key: str
    own: str
    """The namespace's value, which a release puts back."""
    value: str
    """The tenant's value, which replaces it."""


class RefusedWorkload(Record):
    kind: str
    name: str
    message: str


class Candidate(Record):
    name: str
    uid: str
    obstacles: list[str]
    """Why the namespace cannot be adopted."""
    contents: list[KindSummary] = []
    adds: list[dict[str, str]] = []
    """For each of the tenant's quota items, what the kinds in `contents` use."""
    keeps_access: list[str] = []
    """The subjects of its own RoleBindings, which adoption leaves alone."""
    overwrites: list[Overwrite] = []
    refused: list[RefusedWorkload] = []
    """The workloads whose next pods Pod Security, a limit range or a quota would refuse."""
    traffic: str = ""
    """A warning about the traffic that the tenant's network policies may block."""
    expiry: str = ""
    """A warning, if its label names an environment whose namespaces expire."""


class Candidates(Record):
    namespaces: list[Candidate]


class Binding(Record):
    tenant: str
    namespace: str
    name: str
    role: str
    subjects: list[str] = []
    """Only the subjects that were asked about."""

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}"


class Bindings(Record):
    bindings: list[Binding]


class Finding(Record):
    namespace: str
    kind: str
    name: str
    rule: str
    mode: str
    message: str
    is_new: bool
    """True when the tenant's current rules do not report this violation."""


class Shortfall(Record):
    """A limit that is below what is in use."""

    key: str
    where: str
    """The limit's namespace and scopes, if it has any."""
    hard: str
    used: str


class SleepState(Record):
    asleep: bool
    until: datetime | None
    """When the environment's window changes that. Null if only a person will."""


class KeptWorkload(Record):
    workload: str
    """`<kind>/<name>`."""
    reason: str


class SleepPreview(SleepState):
    namespace: str
    removed: int
    """How many running pods sleep stops."""
    gated: int
    """How many pods are waiting already."""
    kept: list[KeptWorkload]
    """The first 50 of what keeps running."""


class Scan(Record):
    scanned: int = 0
    namespace_count: int = 0
    """The progress: how many namespaces are done, and of how many."""
    findings: list[Finding] = []
    more_findings: int = 0
    """How many findings did not fit in the list."""
    shortfalls: list[Shortfall] = []
    sleep: list[SleepPreview] = []
    """The first namespaces whose window changes. `moreSleep` counts the others."""
    more_sleep: int = 0
    copies: list[str] = []
    """The copies and objects that would be added, changed or deleted."""
    unbound: list[Binding] = []
    """For a change of environment: who is taken out of the RoleBindings that users made."""
    keep_access: list[Binding] = []
    """And who stays in them."""
    not_evaluated: list[str] = []
    expiring: list[str] = []
    """Warnings about the namespaces that would get a new end, and be deleted then."""
    diff: str = ""
    warnings: list[str] = []
    """`diff` and `warnings` are set only for a proposed spec."""
