"""A Tenant object, parsed once for each generation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from enforcement.policy.engine import Engine
from enforcement.quota.limits import Limit, Limits
from tenants.labels import REVISION, Object, annotations_of, environment_of, name_of
from tenants.spec.errors import InvalidError
from tenants.spec.tenant import TenantSpec, stored_spec

Principal = tuple[str, str]


@dataclass(frozen=True)
class Tenant:
    name: str
    uid: str
    generation: int
    first_version: int
    """The resourceVersion at which this generation was first seen."""
    revision: str
    spec: TenantSpec
    error: str
    """Why the spec cannot be read. Such a tenant fails closed."""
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

    def in_environment(self, name: str) -> "Tenant":
        """The tenant as it applies to an environment's namespaces. An unknown one has the tenant's rules."""
        if name == self.environment:
            return self
        spec, engine = self.rules.get(name) or self.rules[""]
        return replace(self, spec=spec, engine=engine, environment=name)

    def in_namespace(self, namespace: Object) -> "Tenant":
        return self.in_environment(environment_of(namespace))

    def is_owned_by(self, principals: Iterable[Principal]) -> bool:
        return not self.owners.isdisjoint(principals)


def _raised_from(previous: Tenant, limits: Limits) -> dict[Limit, int]:
    earlier = {each.place: previous.raised_from.get(each, each.hard) for each in previous.limits.all}
    return {each: low for each in limits.all if (low := earlier.get(each.place, each.hard)) < each.hard}


def _is_in_force(status: Object, generation: int) -> bool:
    is_ready = any(each.get("status") == "True" for each in status.get("conditions", ()))
    return is_ready and status.get("observedGeneration") == generation


def parse_tenant(obj: Object, previous: Tenant | None = None) -> Tenant:
    metadata = obj["metadata"]
    generation = metadata["generation"]
    revision, status = annotations_of(obj).get(REVISION, ""), obj.get("status") or {}
    if previous and previous.uid != metadata["uid"]:
        previous = None
    try:
        spec, error = stored_spec(obj.get("spec") or {}), ""
    except InvalidError as invalid:
        spec, error = TenantSpec(), str(invalid)
    # Compare the spec too, because a restored etcd can use a generation twice.
    if previous and (previous.generation, previous.spec, previous.error) == (generation, spec, error):
        raised_from = {} if _is_in_force(status, generation) else previous.raised_from
        return replace(previous, revision=revision, status=status, raised_from=raised_from)
    limits, rules = Limits(spec), {name: (each, Engine(each)) for name, each in spec.by_environment().items()}
    earlier = previous.limited_since if previous and previous.generation + 1 == generation else {}
    return Tenant(
        name=name_of(obj),
        uid=metadata["uid"],
        generation=generation,
        first_version=int(metadata["resourceVersion"]),
        revision=revision,
        spec=spec,
        error=error,
        engine=rules[""][1],
        limits=limits,
        limited_since={resource: earlier.get(resource, generation) for resource in limits.resources},
        raised_from=_raised_from(previous, limits) if previous else {},
        owners=frozenset(owner.principal for owner in spec.owners),
        status=status,
        rules=rules,
    )
