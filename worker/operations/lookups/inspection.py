"""Reads a namespace's contents, managed objects and quotas, for its page."""

from collections.abc import Iterator
from http import HTTPStatus

from enforcement.admission.namespaces.termination import blockers
from tenants.cluster.client import cluster
from tenants.cluster.errors import NotFoundError
from tenants.cluster.resources import CONTENTS, MANAGED_KINDS, NAMESPACES, RESOURCE_QUOTAS, ROLE_BINDINGS
from tenants.labels import Object, is_managed, is_terminating, name_of, tenant_of
from tenants.models import Operation
from tenants.queries.lookups import Blockers, Inspection, KindSummary, ManagedObject, NativeQuota
from worker.provision.writer import read_inventory

_MAX_NAMED = 8


def summarize(kind: str, objects: list[Object]) -> KindSummary:
    return KindSummary(kind=kind, count=len(objects), names=[name_of(each) for each in objects[:_MAX_NAMED]])


def subject_names(obj: Object) -> list[str]:
    return [each["name"] for each in obj.get("subjects") or ()]


def _contents(namespace: str) -> Iterator[KindSummary]:
    for resource in CONTENTS:
        pages = cluster().pages(resource, namespace, metadata_only=True)
        if found := [item for page in pages for item in page["items"]]:
            yield summarize(resource.kind, found)


def _quota(obj: Object) -> NativeQuota:
    hard, used = obj["spec"].get("hard") or {}, obj.get("status", {}).get("used") or {}
    return NativeQuota(name=name_of(obj), hard=hard, used=used)


def inspect_namespace(operation: Operation) -> Object:
    name = operation.target
    namespace = cluster().get(NAMESPACES, name)
    if namespace is None or tenant_of(namespace) != operation.tenant_name:
        raise NotFoundError(f"tenant {operation.tenant_name} has no namespace {name}", HTTPStatus.NOT_FOUND)
    inventory = read_inventory(MANAGED_KINDS, name)
    managed = [(kind, obj) for (kind, _), obj in inventory.items() if is_managed(obj)]
    return Inspection(
        blockers=Blockers.model_validate(blockers(namespace)) if is_terminating(namespace) else None,
        contents=list(_contents(name)),
        stamped=[
            ManagedObject(kind=kind.kind, name=name_of(obj), subjects=subject_names(obj))
            for kind, obj in managed
            if kind is not ROLE_BINDINGS or obj.get("subjects")
        ],
        quotas=[_quota(obj) for kind, obj in managed if kind is RESOURCE_QUOTAS],
    ).as_json()
