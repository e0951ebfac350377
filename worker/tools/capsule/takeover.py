"""Carries out a plan. At no moment is a namespace without its limits, isolation or access."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from enforcement.policy.namespaces.metadata import metadata_changes
from enforcement.policy.tenant import Tenant, parse_tenant
from tenants.cluster.client import MERGE_PATCH, Cluster
from tenants.cluster.errors import ClusterError, ConflictError, NotFoundError
from tenants.cluster.ownership import without_our_claim
from tenants.cluster.resources import NAMESPACES, TENANTS, VOLUMES
from tenants.labels import CAPSULE_GROUP, TENANT, Object, name_of
from tenants.spec.status import TenantStatus
from worker.tools.capsule import marks
from worker.tools.capsule.plan import TenantPlan

_POLL_SECONDS = 0.25
_MAX_TRIES = 5
# Capsule's annotations that tell users what they may use. Ours replace them.
_NOTICES = [
    f"{CAPSULE_GROUP}/{name}{suffix}"
    for name in ("ingress-classes", "storage-classes", "allowed-registries")
    for suffix in ("", "-regexp")
]


class StoppedError(Exception):
    pass


def namespace_patch(tenant: Tenant, namespace: Object) -> Object:
    """Hands the namespace over in one write, so that exactly one of Capsule and Allotment manages it."""
    # Claim the metadata that Capsule set from the same spec, so that we remove it when the spec drops it.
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


def _waiting_for(obj: Object, namespaces: set[str]) -> str:
    """Why the tenant is not ready yet. Empty once its spec is in force in all these namespaces."""
    status = TenantStatus.model_validate(obj.get("status") or {})
    if not status.conditions or status.observed_generation != obj["metadata"]["generation"]:
        return "Allotment has not reported on it; check that the worker and the watcher are running"
    if status.conditions[0].status != "True":
        return status.conditions[0].message
    missing = namespaces - set(status.namespaces)
    return f"Allotment has not yet seen {', '.join(sorted(missing))}" if missing else ""


class Takeover:
    def __init__(self, cluster: Cluster, timeout: float, log: Callable[[str], None]) -> None:
        self._cluster = cluster
        self._timeout = timeout
        self._log = log

    def run(self, plans: Sequence[TenantPlan]) -> None:
        """Runs each step for all the tenants before the next step, so that their waits overlap."""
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
            self._log(f"tenant {plan.name}: imported")

    def _wait_until_ready(self, name: str, namespaces: Sequence[Object] = ()) -> Object:
        deadline, names = time.monotonic() + self._timeout, set(map(name_of, namespaces))
        while True:
            obj = self._cluster.request("GET", TENANTS.path(name=name))
            if not (reason := _waiting_for(obj, names)):
                return obj
            if time.monotonic() > deadline:
                raise StoppedError(f"tenant {name} is not ready after {self._timeout:g} s: {reason}")
            time.sleep(_POLL_SECONDS)

    def _take_over(self, plan: TenantPlan) -> None:
        ours = self._wait_until_ready(plan.name)
        if metadata := without_our_claim(ours):
            self._cluster.merge(TENANTS, plan.name, {"metadata": metadata})
        for volume in plan.volumes:
            self._cluster.merge(VOLUMES, name_of(volume), {"metadata": {"labels": {TENANT: plan.name}}})
        for resource, patch in (*plan.to_disarm, *plan.to_hand_over):
            with suppress(NotFoundError):
                self._cluster.merge(resource, name_of(patch), patch, patch["metadata"].get("namespace", ""))
        for namespace in plan.to_take:
            self._take(plan, parse_tenant(ours), name_of(namespace))
        status, finalizers = plan.release
        if status:
            path = f"{plan.resource.path(name=plan.name)}/status"
            self._cluster.request("PATCH", path, {"status": status}, MERGE_PATCH)
        if finalizers is not None:
            self._cluster.merge(plan.resource, plan.name, {"metadata": {"finalizers": finalizers}})

    def _take(self, plan: TenantPlan, tenant: Tenant, name: str) -> None:
        for tries_left in reversed(range(_MAX_TRIES)):
            namespace = self._cluster.get(NAMESPACES, name)
            if namespace is None or plan.name not in marks.owning_tenants(namespace):
                plan.namespaces = [each for each in plan.namespaces if name_of(each) != name]
                plan.to_retire = [each for each in plan.to_retire if each[1]["metadata"]["namespace"] != name]
                self._log(f"tenant {plan.name}: skipped namespace {name}, which has left it meanwhile")
                return
            try:
                taken = self._cluster.merge(NAMESPACES, name, namespace_patch(tenant, namespace))
            except ConflictError:
                if tries_left:
                    continue
                raise
            if marks.owning_tenants(taken):
                raise StoppedError(f"a webhook put Capsule's ownerReference back on namespace {name}")
            self._log(f"tenant {plan.name}: took over namespace {name}")
            return

    def _retire(self, plan: TenantPlan) -> None:
        self._wait_until_ready(plan.name, plan.namespaces)
        for resource, obj in plan.to_retire:
            metadata = obj["metadata"]
            self._cluster.delete(resource, name_of(obj), metadata["namespace"], uid=metadata["uid"])
        self._log(f"tenant {plan.name}: in force; retired {len(plan.to_retire)} of Capsule's objects")
