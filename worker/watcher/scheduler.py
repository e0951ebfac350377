"""Watches the second scheduler's Deployment and Lease, so that a tenant's status can say why pods wait."""

import time
from typing import NamedTuple

from tenants.cluster.cache import Cache
from tenants.cluster.client import Cluster
from tenants.cluster.resources import DEPLOYMENTS, LEASES
from tenants.config import config
from tenants.labels import SCHEDULER, Object
from worker.desired.scheduler import LEASE_SECONDS, published_profiles


class Rollout(NamedTuple):
    profiles: frozenset[str]
    is_complete: bool
    is_stuck: bool


def _rollout(deployment: Object) -> Rollout:
    status = deployment.get("status", {})
    is_observed = status.get("observedGeneration") == deployment["metadata"]["generation"]
    has_old_pods = status.get("replicas", 0) > status.get("updatedReplicas", 0)
    is_stuck = any(each.get("reason") == "ProgressDeadlineExceeded" for each in status.get("conditions", ()))
    return Rollout(frozenset(published_profiles(deployment)), is_observed and not has_old_pods, is_stuck)


def _is_held(lease: Object) -> bool:
    return bool(lease.get("spec", {}).get("holderIdentity"))


class SchedulerCache:
    def __init__(self, cluster: Cluster) -> None:
        namespace, by_name = config().namespace, f"metadata.name={SCHEDULER}"
        self._deployment = Cache(cluster, DEPLOYMENTS, _rollout, namespace=namespace, fieldSelector=by_name)
        lease = Cache(cluster, LEASES, _is_held, namespace=namespace, fieldSelector=by_name)
        lease.listeners.append(self._on_lease)
        # On our own clock, since the scheduler's may differ.
        self._renewed = time.monotonic()
        self.caches = (self._deployment, lease) if config().scheduler else ()

    def _on_lease(self, _: bool | None, is_held: bool | None) -> None:
        if is_held:
            self._renewed = time.monotonic()

    @property
    def rollout(self) -> Rollout | None:
        """None if the scheduler is not installed."""
        return self._deployment.get(SCHEDULER, config().namespace)

    @property
    def is_down(self) -> bool:
        return time.monotonic() > self._renewed + LEASE_SECONDS
