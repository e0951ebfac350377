"""Carries out a plan. At no moment is a namespace without its limits, isolation or access."""

import time
from collections.abc import Callable, Sequence

from enforcement.policy.namespaces.metadata import metadata_changes
from enforcement.policy.tenant import Tenant, parse_tenant
from tenants.cluster.client import Cluster
from tenants.cluster.errors import ClusterError, ConflictError
from tenants.cluster.ownership import without_our_claim
from tenants.cluster.resources import NAMESPACES, TENANTS, VOLUMES
from tenants.labels import CAPSULE_GROUP, TENANT, Object, name_of
from tenants.spec.status import TenantStatus
from worker.tools.capsule import marks
from worker.tools.capsule.plan import TenantPlan

_POLL_SECONDS = 0.25
_MOST_TRIES = 5
# They tell users what they may use. Ours replace them.
_NOTICES = [
    f"{CAPSULE_GROUP}/{name}{suffix}"
    for name in ("ingress-classes", "storage-classes", "allowed-registries")
    for suffix in ("", "-regexp")
]


class StoppedError(Exception):
    pass


def namespace_patch(tenant: Tenant, namespace: Object) -> Object:
    """One write, so that the namespace always has exactly one keeper."""
    # What Capsule set from the same spec becomes ours, to leave with the spec or with a move.
    changes = metadata_changes(tenant, namespace, claim_all=True)
    spared = tenant.spec.namespace_options.additional_metadata.annotations
    stale = {key: None for key in _NOTICES if key not in spared}
    kept = [each for each in marks.owner_references(namespace) if not marks.is_to_tenant(each)]
    return {
        "metadata": {
            **changes,
            "annotations": stale | changes.get("annotations", {}),
            "ownerReferences": kept or None,
            "resourceVersion": namespace["metadata"]["resourceVersion"],
        }
    }


def _awaited(obj: Object, namespaces: set[str]) -> str:
    """What the tenant still waits for. Nothing, once it is in force in all these namespaces."""
    status = TenantStatus.model_validate(obj.get("status") or {})
    if not status.conditions or status.observed_generation != obj["metadata"]["generation"]:
        return "Allotment has not reported on it; check that the worker and the watcher are running"
    if status.conditions[0].status != "True":
        return status.conditions[0].message
    missing = namespaces - set(status.namespaces)
    return f"Allotment has not yet seen {', '.join(sorted(missing))}" if missing else ""


class Takeover:
    def __init__(self, cluster: Cluster, patience: float, say: Callable[[str], None]) -> None:
        self._cluster = cluster
        self._patience = patience
        self._say = say

    def run(self, plans: Sequence[TenantPlan]) -> None:
        """A step at a time for all the tenants, so that their waits overlap."""
        for step in (self._import, self._take_over, self._retire):
            for plan in plans:
                try:
                    step(plan)
                except ClusterError as error:
                    raise StoppedError(f"tenant {plan.name}: {error}") from None

    def _import(self, plan: TenantPlan) -> None:
        if not plan.is_imported:
            assert plan.spec is not None
            self._cluster.create(TENANTS, {"metadata": {"name": plan.name}, "spec": plan.spec.as_written()})
            self._say(f"tenant {plan.name}: imported")

    def _ready(self, name: str, namespaces: Sequence[Object] = ()) -> Object:
        deadline, names = time.monotonic() + self._patience, set(map(name_of, namespaces))
        while True:
            obj = self._cluster.request("GET", TENANTS.path(name=name))
            if not (awaited := _awaited(obj, names)):
                return obj
            if time.monotonic() > deadline:
                raise StoppedError(f"tenant {name} is not ready after {self._patience:g} s: {awaited}")
            time.sleep(_POLL_SECONDS)

    def _take_over(self, plan: TenantPlan) -> None:
        ours = self._ready(plan.name)
        if metadata := without_our_claim(ours):
            self._cluster.merge(TENANTS, plan.name, {"metadata": metadata})
        for volume in plan.volumes:
            self._cluster.merge(VOLUMES, name_of(volume), {"metadata": {"labels": {TENANT: plan.name}}})
        for namespace in plan.to_take:
            self._take(plan, parse_tenant(ours), name_of(namespace))
        status, finalizers = plan.release
        if status:
            path = f"{plan.resource.path(name=plan.name)}/status"
            self._cluster.request(
                "PATCH", path, {"status": status}, {"Content-Type": "application/merge-patch+json"}
            )
        if finalizers is not None:
            self._cluster.merge(plan.resource, plan.name, {"metadata": {"finalizers": finalizers}})

    def _take(self, plan: TenantPlan, tenant: Tenant, name: str) -> None:
        for tries_left in reversed(range(_MOST_TRIES)):
            namespace = self._cluster.get(NAMESPACES, name)
            if namespace is None or plan.name not in marks.owning_tenants(namespace):
                plan.namespaces = [each for each in plan.namespaces if name_of(each) != name]
                plan.to_retire = [each for each in plan.to_retire if each[1]["metadata"]["namespace"] != name]
                self._say(f"tenant {plan.name}: skipped namespace {name}, which has left it meanwhile")
                return
            try:
                taken = self._cluster.merge(NAMESPACES, name, namespace_patch(tenant, namespace))
            except ConflictError:
                if tries_left:
                    continue
                raise
            if marks.owning_tenants(taken):
                raise StoppedError(f"a webhook put Capsule's ownerReference back on namespace {name}")
            self._say(f"tenant {plan.name}: took over namespace {name}")
            return

    def _retire(self, plan: TenantPlan) -> None:
        self._ready(plan.name, plan.namespaces)
        for resource, obj in plan.to_retire:
            metadata = obj["metadata"]
            self._cluster.delete(resource, name_of(obj), metadata["namespace"], uid=metadata["uid"])
        self._say(f"tenant {plan.name}: in force; retired {len(plan.to_retire)} of Capsule's objects")
