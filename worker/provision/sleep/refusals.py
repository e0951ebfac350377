"""Finds the workloads that could not wake, because today's rules or limits would refuse their new pods."""

from collections.abc import Iterator

from enforcement.cache.facts import ClusterFacts
from enforcement.ledger.client import Ledger
from enforcement.policy.impact.native import NativeAdmission
from enforcement.policy.impact.workloads import ImpactEvaluator
from enforcement.policy.sleep.pods import workload_of
from enforcement.policy.templates import stable_name
from enforcement.policy.tenant import Tenant
from tenants.cluster.client import cluster
from tenants.cluster.errors import UnavailableError
from tenants.cluster.resources import DAEMON_SETS, LIMIT_RANGES, PODS, RESOURCE_QUOTAS
from tenants.labels import Object, name_of
from tenants.runtime.connections import ledger_redis
from tenants.spec import quantity
from tenants.spec.quota_keys import meter_for
from worker.desired.sleep import WITH_REPLICAS

_MOST_CHARACTERS = 200  # the reasons go into an annotation
_BUILT_IN = ("Deployment/", "ReplicaSet/", "StatefulSet/", "DaemonSet/", "ReplicationController/")


def _exceeded_keys(tenant: Tenant, namespace: str) -> Iterator[str]:
    """The limits on pods that were lowered below what is in use."""
    if PODS.qualified in tenant.limits.resources:
        limits = tenant.limits.on(PODS.qualified, environment=tenant.environment)
        amounts = Ledger(ledger_redis()).used((tenant.name, each) for each in limits)
        for limit, used in zip(limits, amounts, strict=True):
            if used is None:
                raise UnavailableError(f"the pods of tenant {tenant.name} are being counted")
            if used > limit.hard:
                yield limit.key
    for quota in cluster().items(RESOURCE_QUOTAS, namespace):
        for key, hard in (quota["spec"].get("hard") or {}).items():
            in_use, meter = (quota["status"].get("used") or {}).get(key, "0"), meter_for(key)
            if meter and meter.resource == PODS.qualified and quantity.parse(in_use) > quantity.parse(hard):
                yield key


def _broken_rules(tenant: Tenant, namespace: Object, pods: list[Object]) -> dict[str, str]:
    """A message by `<kind>/<name>`, for workloads and for pods."""
    name, facts = name_of(namespace), ClusterFacts(cluster())
    facts.read_once()
    objects = {each: cluster().items(each, name) for each in (*WITH_REPLICAS, DAEMON_SETS)} | {PODS: pods}
    native = NativeAdmission(tenant.spec, namespace, cluster().items(LIMIT_RANGES, name))
    evaluator = ImpactEvaluator(tenant.name, tenant.spec, facts, lambda _: "", lambda _: {})
    return {
        f"{each.kind}/{each.name}": each.violation.message
        for each in evaluator.violations(objects, native)
        if each.violation.mode == "Enforce"
    }


def refused_workloads(tenant: Tenant, namespace: Object, pods: list[Object]) -> dict[str, str]:
    """Of the workloads of these pods, those whose new pods would be refused, each with the reason."""
    if key := next(_exceeded_keys(tenant, name_of(namespace)), None):
        return dict.fromkeys(map(workload_of, pods), f"the usage of {key} is over its limit")
    broken, refused = _broken_rules(tenant, namespace, pods), {}
    for pod in pods:
        workload = workload_of(pod)
        if reason := broken.get(workload) or broken.get(f"{PODS.kind}/{stable_name(pod['metadata'])}"):
            refused[workload] = reason[:_MOST_CHARACTERS]
        # A cordon lets only the cluster's own controllers through for certain.
        elif tenant.spec.cordoned and not workload.startswith(_BUILT_IN):
            refused[workload] = "the tenant is cordoned"
    return refused
