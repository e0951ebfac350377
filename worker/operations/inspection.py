"""Looking into namespaces for the portal. Nothing here writes."""

import time
from http import HTTPStatus

from enforcement.admission.namespaces.termination import blockers
from enforcement.policy.namespaces.traffic import traffic_warning
from enforcement.policy.tenant import Tenant, parse_tenant
from enforcement.quota.limits import limits_in
from enforcement.quota.usage import usage_of
from tenants.cluster.client import cluster
from tenants.cluster.errors import NotFoundError
from tenants.cluster.resources import (
    CONTENTS,
    MANAGED_KINDS,
    NAMESPACES,
    RESOURCE_QUOTAS,
    ROLE_BINDINGS,
    Resource,
)
from tenants.labels import TENANT, Object, is_managed, is_terminating, name_of, tenant_of
from tenants.models import Operation
from tenants.queries.lookups import (
    Blockers,
    Candidate,
    Candidates,
    Holding,
    Inspection,
    ManagedObject,
    NativeQuota,
)
from worker.operations.adoption_effects import overwrites, refused_workloads
from worker.operations.transfers import adoption_obstacles
from worker.provision.writer import read_inventory

_MOST_NAMED = 8


def _holding(resource: Resource, objects: list[Object]) -> Holding:
    return Holding(
        kind=resource.kind, count=len(objects), names=[name_of(each) for each in objects[:_MOST_NAMED]]
    )


def _metadata(resource: Resource, namespace: str) -> list[Object]:
    return [
        item for page in cluster().pages(resource, namespace, metadata_only=True) for item in page["items"]
    ]


def inspect_namespace(operation: Operation) -> Object:
    name = operation.target
    namespace = cluster().get(NAMESPACES, name)
    if namespace is None or tenant_of(namespace) != operation.tenant_name:
        raise NotFoundError(f"tenant {operation.tenant_name} has no namespace {name}", HTTPStatus.NOT_FOUND)
    ours = {key: obj for key, obj in read_inventory(MANAGED_KINDS, name).items() if is_managed(obj)}
    return Inspection(
        blockers=Blockers.model_validate(blockers(namespace)) if is_terminating(namespace) else None,
        contents=[_holding(kind, found) for kind in CONTENTS if (found := _metadata(kind, name))],
        stamped=[
            ManagedObject(
                kind=kind.kind,
                name=name_of(obj),
                subjects=[each["name"] for each in obj.get("subjects") or ()],
            )
            for (kind, _), obj in ours.items()
            if kind is not ROLE_BINDINGS or obj.get("subjects")
        ],
        quotas=[
            NativeQuota(
                name=name_of(obj),
                hard=obj["spec"].get("hard") or {},
                used=obj.get("status", {}).get("used") or {},
            )
            for (kind, _), obj in ours.items()
            if kind is RESOURCE_QUOTAS
        ],
    ).as_json()


def _candidate(namespace: Object) -> Candidate:
    return Candidate(
        name=name_of(namespace), uid=namespace["metadata"]["uid"], obstacles=adoption_obstacles(namespace)
    )


def list_adoptable(operation: Operation) -> Object:
    return Candidates(
        namespaces=[_candidate(each) for each in cluster().items(NAMESPACES, "", f"!{TENANT}")]
    ).as_json()


def _examined(name: str, tenant: Tenant) -> Candidate:
    namespace = cluster().get(NAMESPACES, name)
    if namespace is None:
        return Candidate(name=name, uid="", obstacles=[f"there is no namespace {name}"])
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
    found = {
        "contents": [_holding(kind, objects[kind]) for kind in CONTENTS if objects[kind]],
        "adds": adds,
        "overwrites": overwrites(tenant, namespace),
        "refused": refused_workloads(tenant, namespace, objects),
        "traffic": traffic_warning(tenant),
        "keeps_access": sorted(
            {subject["name"] for each in bindings for subject in each.get("subjects") or ()}
        ),
    }
    return _candidate(namespace).model_copy(update=found)


def preview_adoption(operation: Operation) -> Object:
    assert operation.tenant is not None
    # From the record, since the Tenant object may be a moment behind it.
    metadata = {"name": operation.tenant_name, "uid": "", "generation": 0, "resourceVersion": "0"}
    tenant = parse_tenant({"metadata": metadata, "spec": operation.tenant.effective})
    return Candidates(namespaces=[_examined(name, tenant) for name in operation.arguments["names"]]).as_json()
