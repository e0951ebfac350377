"""A Tenant object, parsed once for each generation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from enforcement.policy.engine import Engine
from enforcement.quota.limits import Limit, Limits
from tenants.declared.objects import Reading, read_spec, resolved_generation
from tenants.labels import REVISION, Object, annotations_of, environment_of, name_of
from tenants.spec.errors import InvalidError
from tenants.spec.tenant import TenantSpec

Principal = tuple[str, str]

# Has a marker in the ledger as a kind does, since a parent's count is valid only while its children stay.
HAS_PARENT = "(parent)"


@dataclass(frozen=True)
class Tenant:
    name: str
    uid: str
    generation: int
    """Rises with each change of the spec, or of the plan and teams that the spec names."""
    object_generation: int
    """`metadata.generation`, which is what the status reports."""
    first_version: int
    """The resourceVersion at which this generation was first seen."""
    revision: str
    spec: TenantSpec
    error: str
    """Why the spec cannot be read. Such a tenant fails closed."""
    reading: Reading
    """What the object says. Unlike `spec`, it is not emptied while the plan is missing."""
    engine: Engine
    limits: Limits
    limited_since: dict[str, int]
    """Per resource, the generation from which it is known to have been limited without a break."""
    raised_from: dict[Limit, int]
    """The lower amounts that native quotas may still enforce, until this generation is in force."""
    owners: frozenset[Principal]
    status: Object
    rules: Mapping[str, tuple[TenantSpec, Engine]]
    """The spec and the engine of each environment. The tenant's own have the empty name."""
    environment: str = ""
    """The environment that `spec` and `engine` are for."""
    ancestors: tuple["Tenant", ...] = ()
    """The parent first. `with_ancestors` sets these three, and each ancestor is as it was parsed."""
    ancestry_problem: str = ""
    alone: "Tenant | None" = None
    """The tenant as it was parsed, without its ancestors."""

    @property
    def parent(self) -> str:
        return self.reading.spec.parent or ""

    @property
    def lineage_names(self) -> list[str]:
        return [self.name, *(each.name for each in self.ancestors)]

    @property
    def versions(self) -> tuple[tuple[str, int], ...]:
        """Changes whenever the spec of the tenant or of an ancestor does."""
        return tuple((each.uid, each.generation) for each in (self, *self.ancestors))

    @property
    def is_incomplete(self) -> bool:
        """Whether its own values can be read, but its plan or an ancestor is missing."""
        return self.reading.lacks_plan or bool(self.ancestry_problem)

    def in_environment(self, name: str) -> "Tenant":
        """The tenant as it applies to an environment's namespaces. An unknown one has the tenant's rules."""
        if name == self.environment:
            return self
        spec, engine = self.rules.get(name) or self.rules[""]
        return replace(self, spec=spec, engine=engine, environment=name)

    def in_namespace(self, namespace: Object) -> "Tenant":
        return self.in_environment(environment_of(namespace))

    def without_plan(self) -> "Tenant":
        """The tenant's own values alone. They are enough to take access away, and for nothing else."""
        spec = self.reading.spec
        owners = frozenset(owner.principal for owner in spec.owners)
        return replace(self, spec=spec, owners=owners, rules={"": (spec, self.engine)})

    @property
    def why_unusable(self) -> str:
        is_invalid = self.error and not self.is_incomplete
        return f"its Tenant object is invalid: {self.error}" if is_invalid else self.error

    def is_owned_by(self, principals: Iterable[Principal]) -> bool:
        return not self.owners.isdisjoint(principals)


def _raised_from(previous: Tenant, limits: Limits) -> dict[Limit, int]:
    earlier = {each.place: previous.raised_from.get(each, each.hard) for each in previous.limits.all}
    return {each: low for each in limits.all if (low := earlier.get(each.place, each.hard)) < each.hard}


def _is_in_force(status: Object, generation: int) -> bool:
    is_ready = any(each.get("status") == "True" for each in status.get("conditions", ()))
    return is_ready and status.get("observedGeneration") == generation


def _lack_of_plan(reading: Reading) -> str:
    if not reading.lacks_plan:
        return ""
    cause = "; ".join(reading.problems) or "the worker has yet to read it from the portal's database"
    return f"its {reading.awaited[0]} is not in force: {cause}"


def parse_tenant(obj: Object, previous: Tenant | None = None) -> Tenant:
    metadata = obj["metadata"]
    generation = metadata["generation"] + resolved_generation(obj)
    revision, status = annotations_of(obj).get(REVISION, ""), obj.get("status") or {}
    if previous and previous.uid != metadata["uid"]:
        previous = None
    try:
        reading = read_spec(obj)
        error = _lack_of_plan(reading)
    except InvalidError as invalid:
        reading, error = Reading(TenantSpec()), str(invalid)
    spec = TenantSpec() if error else reading.spec
    # Compare the spec too, because a restored etcd can use a generation twice.
    if previous and (previous.generation, previous.reading, previous.error) == (generation, reading, error):
        raised_from = {} if _is_in_force(status, metadata["generation"]) else previous.raised_from
        return replace(
            previous,
            revision=revision,
            object_generation=metadata["generation"],
            status=status,
            raised_from=raised_from,
        )
    limits, rules = Limits(spec), {name: (each, Engine(each)) for name, each in spec.by_environment().items()}
    earlier = previous.limited_since if previous and previous.generation + 1 == generation else {}
    has_stayed = previous and previous.reading.spec.parent == reading.spec.parent
    return Tenant(
        name=name_of(obj),
        uid=metadata["uid"],
        generation=generation,
        object_generation=metadata["generation"],
        first_version=int(metadata["resourceVersion"]),
        revision=revision,
        spec=spec,
        error=error,
        reading=reading,
        engine=rules[""][1],
        limits=limits,
        limited_since={resource: earlier.get(resource, generation) for resource in limits.resources}
        | {HAS_PARENT: earlier.get(HAS_PARENT, generation) if has_stayed else generation},
        raised_from=_raised_from(previous, limits) if previous else {},
        owners=frozenset(owner.principal for owner in spec.owners),
        status=status,
        rules=rules,
    )
