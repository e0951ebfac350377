"""Lists the namespaces that can be adopted, and previews what a tenant would do to them."""

import time
from collections.abc import Mapping

from enforcement.cache.facts import ClusterFacts
from enforcement.policy.ancestors import with_ancestors
from enforcement.policy.impact.native import NativeAdmission
from enforcement.policy.impact.workloads import ImpactEvaluator
from enforcement.policy.managed_metadata import PARTS, merge_into, part_of
from enforcement.policy.namespaces.metadata import metadata_changes
from enforcement.policy.namespaces.overwritten import own_values
from enforcement.policy.namespaces.traffic import traffic_warning
from enforcement.policy.tenant import Tenant, parse_tenant
from enforcement.quota.limits import limits_in
from enforcement.quota.usage import usage_of
from tenants.cluster.client import cluster
from tenants.cluster.resources import CONTENTS, LIMIT_RANGES, NAMESPACES, ROLE_BINDINGS, Resource
from tenants.labels import TENANT, Object, is_managed, name_of
from tenants.models import Operation
from tenants.models import Tenant as Record
from tenants.queries.expiry import new_end_warning
from tenants.queries.lookups import Candidate, Candidates, Overwrite, RefusedWorkload
from worker.operations.lookups.inspection import subject_names, summarize
from worker.operations.preconditions import conflict
from worker.operations.transfers import adoption_obstacles


def _overwrites(tenant: Tenant, namespace: Object) -> list[Overwrite]:
    adopted = {"metadata": dict(namespace["metadata"])}
    merge_into(adopted, metadata_changes(tenant, namespace))
    return [
        Overwrite(kind=part.removesuffix("s"), key=key, own=own, value=value)
        for part in PARTS
        for key, own in sorted(own_values(adopted, part).items())
        if (value := part_of(adopted, part)[key]) != own
    ]


def _refused_workloads(
    tenant: Tenant, namespace: Object, objects: Mapping[Resource, list[Object]]
) -> list[RefusedWorkload]:
    """The workloads that the tenant's Pod Security level, limit ranges or quotas would refuse."""
    native = NativeAdmission(tenant.spec, namespace, cluster().items(LIMIT_RANGES, name_of(namespace)))
    evaluator = ImpactEvaluator(
        tenant.name, tenant.spec, ClusterFacts(cluster()), lambda _: "", lambda _: {}, rules=()
    )
    return [
        RefusedWorkload(kind=kind, name=name, message=violation.message)
        for kind, name, violation in evaluator.violations(objects, native)
        if violation.mode == "Enforce"
    ]


def _candidate(namespace: Object) -> Candidate:
    uid = namespace["metadata"]["uid"]
    return Candidate(name=name_of(namespace), uid=uid, obstacles=adoption_obstacles(namespace))


def list_adoptable(operation: Operation) -> Object:
    outside = cluster().items(NAMESPACES, "", f"!{TENANT}")
    return Candidates(namespaces=[_candidate(each) for each in outside]).as_json()


def _preview(name: str, tenant: Tenant) -> Candidate:
    namespace = cluster().get(NAMESPACES, name)
    if namespace is None:
        return Candidate(name=name, uid="", obstacles=[f"there is no namespace {name}"])
    tenant = tenant.in_namespace(namespace)
    objects, now = {kind: cluster().items(kind, name) for kind in CONTENTS}, time.time()
    usages = {
        kind.qualified: [usage_of(kind.qualified, obj, now) for obj in objects[kind]] for kind in CONTENTS
    }
    adds = [
        {
            limit.key: limit.render(sum(limit.amount_in(usage) for usage in usages[limit.resource]))
            for limit in limits_in(item)
            if limit.resource in usages
        }
        for item in tenant.spec.resource_quotas.items
    ]
    bindings = [each for each in cluster().items(ROLE_BINDINGS, name) if not is_managed(each)]
    lifetime = tenant.spec.environment(tenant.environment).lifetime
    found = {
        "contents": [summarize(kind.kind, objects[kind]) for kind in CONTENTS if objects[kind]],
        "adds": adds,
        "overwrites": _overwrites(tenant, namespace),
        "refused": _refused_workloads(tenant, namespace, objects),
        "traffic": traffic_warning(tenant),
        "expiry": new_end_warning([name], lifetime) if lifetime else "",
        "keeps_access": sorted({subject for each in bindings for subject in subject_names(each)}),
    }
    return _candidate(namespace).model_copy(update=found)


def as_saved(record: Record) -> Tenant:
    """Built from the database, since the Tenant objects may lag behind it."""
    metadata = {"uid": "", "generation": 0, "resourceVersion": "0"}
    levels = {
        each.name: parse_tenant({"metadata": metadata | {"name": each.name}, "spec": each.effective})
        for each in (record, *record.ancestors)
    }
    return with_ancestors(levels[record.name], levels.get)


def preview_adoption(operation: Operation) -> Object:
    assert operation.tenant is not None
    if (tenant := as_saved(operation.tenant)).error:
        raise conflict(f"tenant {tenant.name} can take no namespace: {tenant.why_unusable}")
    return Candidates(namespaces=[_preview(name, tenant) for name in operation.arguments["names"]]).as_json()
