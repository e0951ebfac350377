"""The types that define a rule, and the `Case` that it checks."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from tenants.cluster.resources import Resource
from tenants.labels import Object
from tenants.spec.tenant import TenantSpec

Findings = Iterator[tuple[str, str]]
"""A key and a message for each violation. The key stays the same for as long as the offending value does."""


class ClassFacts(NamedTuple):
    name: str
    labels: Mapping[str, str]
    is_default: bool


class NodeFacts(NamedTuple):
    labels: Mapping[str, str]
    taints: Sequence[Object]
    resources: Collection[str]


class Facts(Protocol):
    """The cluster state that rules may read. None stands for something that does not exist."""

    def class_named(self, kind: Resource, name: str) -> ClassFacts | None: ...

    def default_class(self, kind: Resource) -> str | None: ...

    def tenant_of_volume(self, name: str) -> str | None: ...

    def node(self, name: str) -> NodeFacts | None: ...


@dataclass(slots=True)
class Case:
    tenant: str
    spec: TenantSpec
    facts: Facts
    resource: str
    namespace: str
    obj: Object
    old: Object | None = None
    conflicts: Mapping[str, str] = field(default_factory=dict)
    """The hosts and paths that are already taken, from `HostConflicts.of`."""

    @property
    def body(self) -> Object:
        body: Object = self.obj.get("spec") or {}
        return body


class Default(NamedTuple):
    """Fills in an object before it is checked. Running it twice changes nothing more."""

    is_set: Callable[[TenantSpec], object]
    fill: Callable[[Case], None]
    on_update: bool = False
    """Only for fields that an update may change."""


class Rule(NamedTuple):
    name: str
    """Shown in the refusal log. For a rule with modes, its top-level field in the spec."""
    resources: tuple[str, ...]
    is_set: Callable[[TenantSpec], object]
    check: Callable[[Case], Findings]
    default: Default | None = None


def no_findings(_: Case) -> Findings:
    """For a rule that only fills in defaults."""
    return iter(())


def containers(pod_spec: Object) -> Iterator[Object]:
    for kind in ("initContainers", "containers", "ephemeralContainers"):
        yield from pod_spec.get(kind) or ()


def images(pod_spec: Object) -> Iterator[tuple[str, str, str | None]]:
    """Each container and image volume, as a message names it, with its image and pull policy."""
    for each in containers(pod_spec):
        yield f"container {each['name']}", each.get("image", ""), each.get("imagePullPolicy")
    for each in pod_spec.get("volumes") or ():
        if (image := each.get("image")) is not None:
            yield f"volume {each['name']}", image.get("reference", ""), image.get("pullPolicy")
