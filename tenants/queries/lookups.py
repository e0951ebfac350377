"""The answers to lookups: the worker writes them, and pages and the API read them."""

from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Record(BaseModel):
    """Something that we write ourselves, spelt in camel case as JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, from_attributes=True, use_attribute_docstrings=True
    )

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)


class Holding(Record):
    kind: str
    count: int
    names: list[str]
    """The first few."""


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
    """On how many objects each is."""
    resources: dict[str, int]
    """How many of each kind are left."""
    failures: list[str]


class Inspection(Record):
    contents: list[Holding]
    stamped: list[ManagedObject]
    quotas: list[NativeQuota]
    blockers: Blockers | None = None
    """While the namespace is being deleted."""


class Overwrite(Record):
    kind: str
    """label or annotation."""
    key: str
    own: str
    """The namespace's value, which a release puts back."""
    value: str
    """The tenant's."""


class RefusedWorkload(Record):
    kind: str
    name: str
    message: str


class Candidate(Record):
    name: str
    uid: str
    obstacles: list[str]
    """Why it cannot be adopted."""
    contents: list[Holding] = []
    adds: list[dict[str, str]] = []
    """For each of the tenant's quota items, what the kinds in `contents` use."""
    keeps_access: list[str] = []
    """The subjects of its own RoleBindings, which adoption leaves alone."""
    overwrites: list[Overwrite] = []
    refused: list[RefusedWorkload] = []
    """Those whose next pods Pod Security, a limit range or a quota would refuse."""
    traffic: str = ""
    """Which of its traffic can be cut."""


class Candidates(Record):
    namespaces: list[Candidate]


class Binding(Record):
    tenant: str
    namespace: str
    name: str
    role: str
    subjects: list[str] = []
    """Those of its subjects that were asked about."""

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.name}"


class Bindings(Record):
    bindings: list[Binding]
