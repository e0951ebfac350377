"""Writes the scheduling profiles to the second scheduler's Deployment."""

from enforcement.policy.tenant import parse_tenant
from tenants.cluster.client import cluster
from tenants.cluster.resources import DEPLOYMENTS, PODS, TENANTS
from tenants.labels import PROFILE_PREFIX
from tenants.models import SchedulingProfile
from tenants.runtime.queue import Task
from worker.celery import app
from worker.desired.scheduler import published_profiles, with_profiles
from worker.sync.base import VerifiedDatabaseTask
from worker.sync.marker import scheduler_deployment


def _is_still_needed(name: str) -> bool:
    """A pod's schedulerName cannot change, so without its profile a waiting pod would wait for ever."""
    if any(name in each.spec.profiles() for each in map(parse_tenant, cluster().items(TENANTS))):
        return True
    waiting = f"spec.schedulerName={PROFILE_PREFIX}{name},spec.nodeName=,status.phase=Pending"
    return bool(cluster().cached_items(PODS, fieldSelector=waiting))


@app.task(name=Task.CONFIGURE_SCHEDULER, base=VerifiedDatabaseTask)
def configure_scheduler() -> None:
    # Read the Deployment first: if this task then stalls, its resourceVersion is stale and its write fails.
    if (deployment := scheduler_deployment()) is None:
        return
    profiles = dict(SchedulingProfile.objects.values_list("name", "spec"))
    for name, spec in published_profiles(deployment).items():
        if name not in profiles and _is_still_needed(name):
            profiles[name] = spec
    if (wanted := with_profiles(deployment, profiles)) != deployment:
        cluster().replace(DEPLOYMENTS, wanted)
