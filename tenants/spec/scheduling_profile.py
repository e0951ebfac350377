"""A SchedulingProfile's spec. One bad profile would stop kube-scheduler, so these checks cover its own."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from pydantic import Field

from tenants.spec.base import InvalidField, SpecModel
from tenants.spec.pods import TopologySpread, repeated_constraints
from tenants.spec.scalars import LabelKey

FULL, BEST_SCORE = 100, 10
BY_SHAPE = "RequestedToCapacityRatio"


class WeightedResource(SpecModel):
    name: LabelKey
    """A resource, such as cpu, memory or nvidia.com/gpu."""
    weight: int = Field(1, ge=0, le=100)
    """How much the resource counts. The default is 1, and 0 also means 1."""


class ShapePoint(SpecModel):
    utilization: int = Field(0, ge=0, le=FULL)
    """The percentage of a node's resource that would be requested."""
    score: int = Field(0, ge=0, le=BEST_SCORE)
    """The node's score at that utilization. The node with the highest score is chosen."""


class RequestedToCapacityRatio(SpecModel):
    shape: list[ShapePoint] = Field([], max_length=FULL + 1)
    """Points in increasing order of utilization. The score between two points is on the line joining them."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        if not self.shape:
            yield InvalidField(("shape",), [], "must have at least one point")
        for index, (before, point) in enumerate(pairwise(self.shape), start=1):
            if point.utilization <= before.utilization:
                reason = f"must be greater than the utilization before it, {before.utilization}"
                yield InvalidField(("shape", index, "utilization"), point.utilization, reason)


class ScoringStrategy(SpecModel):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"]
    """Whether to prefer the emptiest node, the fullest one, or the one that the shape scores highest."""
    resources: list[WeightedResource] = Field([], max_length=50)
    """The resources that count. The default is cpu and memory, equally."""
    requested_to_capacity_ratio: RequestedToCapacityRatio | None = None
    """The shape, which only the type RequestedToCapacityRatio uses."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        if self.type == BY_SHAPE and self.requested_to_capacity_ratio is None:
            yield InvalidField(("requestedToCapacityRatio", "shape"), None, "must have at least one point")

    @property
    def shape(self) -> list[ShapePoint]:
        """How this strategy scores a node, whatever its type."""
        if self.type == BY_SHAPE and self.requested_to_capacity_ratio:
            return self.requested_to_capacity_ratio.shape
        empty, full = (0, BEST_SCORE) if self.type == "MostAllocated" else (BEST_SCORE, 0)
        return [ShapePoint(utilization=0, score=empty), ShapePoint(utilization=FULL, score=full)]


class ProfileSpec(SpecModel):
    """How the scheduler chooses among the nodes on which a pod fits."""

    scoring_strategy: ScoringStrategy = ScoringStrategy(type="LeastAllocated")
    """How nodes are scored by their resources. The default is LeastAllocated."""
    hard_pod_affinity_weight: int = Field(1, ge=0, le=100)
    """How strongly a pod is drawn to the pods that require affinity with it. The default is 1."""
    defaulting_type: Literal["System", "List"] | None = None
    """Whether pods without constraints get Kubernetes' own, or defaultConstraints."""
    default_constraints: list[TopologySpread] = Field([], max_length=50)
    """Topology spread constraints for pods that have none. They need the defaultingType List."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        if self.default_constraints and self.defaulting_type != "List":
            reason = "must be List when there are default constraints"
            yield InvalidField(("defaultingType",), self.defaulting_type, reason)
        yield from repeated_constraints("defaultConstraints", self.default_constraints)

    @property
    def favours_full_nodes(self) -> bool:
        return any(a.score < b.score for a, b in pairwise(self.scoring_strategy.shape))

    @property
    def defaulting(self) -> str:
        """Kubernetes' own constraints outweigh the strategy, so they would spread what should be packed."""
        return self.defaulting_type or ("List" if self.favours_full_nodes else "System")
