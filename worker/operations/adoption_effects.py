"""What a tenant would do to a namespace that it adopts."""

from collections.abc import Mapping

from enforcement.cache.facts import ClusterFacts
from enforcement.policy.impact.native import NativeAdmission
from enforcement.policy.impact.workloads import ImpactEvaluator
from enforcement.policy.managed_metadata import PARTS, merge_into, part_of
from enforcement.policy.namespaces.metadata import metadata_changes
from enforcement.policy.namespaces.overwritten import own_values
from enforcement.policy.tenant import Tenant
from tenants.cluster.client import cluster
from tenants.cluster.resources import LIMIT_RANGES, Resource
from tenants.labels import Object, name_of
from tenants.queries.lookups import Overwrite, RefusedWorkload


def overwrites(tenant: Tenant, namespace: Object) -> list[Overwrite]:
    adopted = {"metadata": dict(namespace["metadata"])}
    merge_into(adopted, metadata_changes(tenant, namespace))
    return [
        Overwrite(kind=part.removesuffix("s"), key=key, own=own, value=value)
        for part in PARTS
        for key, own in sorted(own_values(adopted, part).items())
        if (value := part_of(adopted, part)[key]) != own
    ]


def refused_workloads(
    tenant: Tenant, namespace: Object, objects: Mapping[Resource, list[Object]]
) -> list[RefusedWorkload]:
    """By Pod Security, the limit ranges and the quotas."""
    native = NativeAdmission(tenant.spec, namespace, cluster().items(LIMIT_RANGES, name_of(namespace)))
    evaluator = ImpactEvaluator(
        tenant.name, tenant.spec, ClusterFacts(cluster()), lambda _: "", lambda _: {}, rules=()
    )
    return [
        RefusedWorkload(kind=kind, name=name, message=violation.message)
        for kind, name, violation in evaluator.objections(objects, native)
        if violation.mode == "Enforce"
    ]
