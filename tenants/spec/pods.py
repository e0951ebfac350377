"""Rules on a tenant's pods: their metadata, their security and where they run."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from tenants.labels import PROFILE_PREFIX
from tenants.spec.base import InvalidField, SpecModel, on_save
from tenants.spec.common import UnreservedMetadata
from tenants.spec.scalars import DnsLabel, DnsSubdomain, LabelKey, LabelValue

DEFAULT_POD_SECURITY = "baseline"
STRICTNESS = {"privileged": 0, "baseline": 1, "restricted": 2}
# Kubernetes lets nobody else create a class with this prefix.
SYSTEM_PRIORITY_PREFIX = "system-"


class PodOptions(SpecModel):
    additional_metadata: UnreservedMetadata = UnreservedMetadata()
    """Labels and annotations to keep on each pod."""


class PodSecurity(SpecModel):
    level: Literal["privileged", "baseline", "restricted"] | None = None
    """The native Pod Security level, which the API server enforces. The default is baseline."""
    require_non_root: bool = False
    """Whether each container must set runAsNonRoot, or a runAsUser other than 0."""
    forbid_privilege_escalation: bool = False
    """Whether each container must set allowPrivilegeEscalation to false."""
    forbid_added_capabilities: bool = False
    """Whether adding any capability is refused."""


class Toleration(SpecModel):
    key: LabelKey | None = None
    """The taint's key. Leave it out, with Exists, for every taint."""
    operator: Literal["Equal", "Exists"] = "Equal"
    """Whether the taint must have the value, or only exist. The default is Equal."""
    value: LabelValue = ""
    """The taint's value."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The taint's effect. The default is every effect."""
    toleration_seconds: int | None = None
    """How long a pod stays after a NoExecute taint."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        if self.key is None and self.operator != "Exists":
            yield InvalidField(("operator",), self.operator, "must be Exists when there is no key")
        if self.value and self.operator == "Exists":
            yield InvalidField(("value",), self.value, "must be empty when the operator is Exists")
        if self.toleration_seconds is not None and self.effect != "NoExecute":
            yield InvalidField(("tolerationSeconds",), self.toleration_seconds, "needs the effect NoExecute")

    def native(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_defaults=True)


class NodeLabels(SpecModel):
    present: list[LabelKey] = []
    """Labels that a node must have."""
    absent: list[LabelKey] = []
    """Labels that a node must not have."""
    prefer_present: list[LabelKey] = []
    """Labels that make a node preferred."""
    prefer_absent: list[LabelKey] = []
    """Labels that make a node avoided."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        pairs = (
            ("absent", self.absent, "present", self.present),
            ("preferAbsent", self.prefer_absent, "preferPresent", self.prefer_present),
        )
        for field, keys, opposite, opposites in pairs:
            for index, key in enumerate(keys):
                if key in opposites:
                    yield InvalidField((field, index), key, f"is also in {opposite}")


class TopologySpread(SpecModel):
    max_skew: int = Field(gt=0, le=2**31 - 1)
    """The most by which the counts of pods in two domains may differ."""
    topology_key: LabelKey
    """The node label that names a domain."""
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    """What the scheduler does when the skew would be greater."""
    label_selector: dict[str, Any] | None = None
    """Must not be set, since the selector comes from each pod's labels."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        if self.label_selector is not None:
            yield InvalidField(
                ("labelSelector",),
                self.label_selector,
                "must not be set, since it comes from the pod's labels",
            )


def repeated_constraints(field: str, constraints: list[TopologySpread]) -> Iterator[InvalidField]:
    pairs = [f"{each.topology_key}, {each.when_unsatisfiable}" for each in constraints]
    for index, pair in enumerate(pairs):
        if pair in pairs[:index]:
            yield InvalidField((field, index), pair, "this topologyKey and whenUnsatisfiable appear twice")


def _check_profile_name(name: str) -> None:
    # A scheduler's name is the source of its events, which the API server limits to 63 characters.
    if len(name) > (longest := 63 - len(PROFILE_PREFIX)):
        raise ValueError(f"must be at most {longest} characters")


ProfileName = Annotated[DnsLabel, on_save(_check_profile_name)]


class Scheduling(SpecModel):
    profile: ProfileName | None = None
    """The SchedulingProfile that places every pod."""
    scheduler_name: DnsSubdomain | None = None
    """The scheduler of every pod."""
    tolerations: list[Toleration] | None = None
    """Tolerations to add to each pod. A pod may then have only these and Kubernetes' own."""
    node_labels: NodeLabels = NodeLabels()
    """Node labels to require or prefer. They are added to each pod as node affinity."""
    topology_spread: list[TopologySpread] = []
    """Topology spread constraints to add to each pod that has none."""

    @property
    def scheduler(self) -> str | None:
        """The schedulerName that every pod must have."""
        return PROFILE_PREFIX + self.profile if self.profile else self.scheduler_name

    def invalid_fields(self) -> Iterator[InvalidField]:
        if self.profile and self.scheduler_name:
            yield InvalidField(("schedulerName",), self.scheduler_name, "cannot be set along with a profile")
        elif (self.scheduler_name or "").startswith(PROFILE_PREFIX):
            yield InvalidField(("schedulerName",), self.scheduler_name, "is a profile's; set profile instead")
        yield from repeated_constraints("topologySpread", self.topology_spread)
