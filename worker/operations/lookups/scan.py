"""Scans a tenant's namespaces, a slice at a time, so that a big one holds up no other task."""

import time
from collections.abc import Collection
from contextlib import suppress
from functools import cache, partial

from redis import RedisError

from enforcement.cache.facts import ClusterFacts
from enforcement.ledger.host_index import HostIndex, NotIndexedError
from enforcement.policy.hosts.claims import Holders
from enforcement.policy.impact.limits import own_limits, used_under
from enforcement.policy.impact.native import NativeAdmission
from enforcement.policy.impact.workloads import ImpactEvaluator, is_live
from enforcement.quota.limits import Limit, namespace_limit, shared_limits
from tenants.cluster.client import cluster
from tenants.cluster.errors import NotFoundError
from tenants.cluster.resources import LIMIT_RANGES, NAMESPACES, PODS, RESOURCE_QUOTAS, SCANNED, Resource
from tenants.labels import TENANT, Object, name_of
from tenants.models import Operation
from tenants.queries.lookups import Finding, Scan, Shortfall
from tenants.runtime.connections import ledger_redis
from tenants.runtime.queue import BusyError
from tenants.spec import quantity
from tenants.spec.tenant import TenantSpec, stored_spec
from worker.provision.volumes import tenant_of_namespace

SLICE_SECONDS = 1.0
MAX_FINDINGS = 500


class _Progress(Scan):
    last: str = ""
    """The last namespace that is done, in the order of names."""
    totals: dict[int, int] = {}
    remade_totals: dict[int, int] = {}
    """Both by index of the shared limit: as the pods are now, and with the limit ranges' defaults."""

    def skip(self, what: str) -> None:
        if what not in self.not_evaluated:
            self.not_evaluated.append(what)

    def compare(self, limit: Limit, used: int, remade: int = 0) -> None:
        if max(used, remade) > limit.hard:
            where = [f"namespace {limit.namespace}"] if limit.namespace else []
            where += map(str, limit.requirements)
            if used <= limit.hard:
                used, where = remade, [*where, "once the pods are made again with the limit ranges' defaults"]
            self.shortfalls.append(
                Shortfall(key=limit.key, where=", ".join(where), hard=limit.text, used=limit.render(used))
            )


def _objects_in(namespace: str) -> dict[Resource, list[Object]]:
    objects = {}
    for resource in SCANNED:
        with suppress(NotFoundError):  # a cluster without the Gateway API
            objects[resource] = cluster().items(resource, namespace)
    return objects


class _Scanner:
    def __init__(self, tenant: str, present: TenantSpec, proposed: TenantSpec, progress: _Progress) -> None:
        facts, tenants = ClusterFacts(cluster()), cache(tenant_of_namespace)
        facts.read_once()
        self._spec, self._progress, self._index = proposed, progress, HostIndex(ledger_redis())
        self._specs = (present, proposed)
        self._present, self._proposed = (
            ImpactEvaluator(tenant, spec, facts, tenants, self._holders) for spec in self._specs
        )

    def _holders(self, keys: Collection[str]) -> Holders:
        try:
            return self._index.holders(keys)
        except (RedisError, NotIndexedError):
            self._progress.skip("who else uses its hostnames, since the ledger is unreachable")
            return {}

    def scan(self, found: Object) -> None:
        progress, namespace = self._progress, name_of(found)
        objects, quotas = _objects_in(namespace), cluster().items(RESOURCE_QUOTAS, namespace)
        limit_ranges = cluster().items(LIMIT_RANGES, namespace)
        before, after = (NativeAdmission(spec, found, limit_ranges) for spec in self._specs)
        known = {
            (kind, name, each.rule, each.key)
            for kind, name, each in self._present.violations(objects, before)
        }
        for kind, name, (rule, key, message, mode) in self._proposed.violations(objects, after):
            if len(progress.findings) < MAX_FINDINGS:
                finding = partial(Finding, namespace=namespace, kind=kind, name=name, rule=rule, mode=mode)
                is_new = (kind, name, rule, key) not in known
                progress.findings.append(finding(message=message, is_new=is_new))
            else:
                progress.more_findings += 1
        remade = objects | {PODS: [after.remade(pod) for pod in objects[PODS] if is_live(pod)]}
        for index, limit in enumerate(shared_limits(self._spec) + own_limits(self._spec, namespace)):
            used, later = used_under(limit, objects, quotas), used_under(limit, remade, quotas) or 0
            if used is None:
                progress.skip(f"the limit on {limit.key}, since nothing counts these yet")
            elif limit.namespace:
                progress.compare(limit, used, later)
            else:
                progress.totals[index] = progress.totals.get(index, 0) + used
                progress.remade_totals[index] = progress.remade_totals.get(index, 0) + later
        progress.last = namespace
        progress.scanned += 1


def _conclude(progress: _Progress, present: TenantSpec, spec: TenantSpec) -> None:
    for index, limit in enumerate(shared_limits(spec)):
        progress.compare(limit, progress.totals.get(index, 0), progress.remade_totals.get(index, 0))
    if (most := spec.namespace_options.quota) is not None:
        progress.compare(namespace_limit(most), progress.namespace_count * quantity.ONE)
    if spec.network_policies != present.network_policies:
        progress.skip("the change to networkPolicies, since Allotment does not see traffic")
    for rule in spec.custom_rules:
        progress.skip(f"the custom rule {rule.name}, which only the API server evaluates")


def scan(operation: Operation) -> Object:
    """After each slice, saves its progress and raises BusyError to be queued again."""
    assert operation.tenant is not None
    tenant, arguments = operation.tenant, dict(operation.arguments)
    spec = stored_spec(arguments.pop("spec"))
    only = arguments.pop("only", None)
    progress = _Progress.model_validate(operation.result or arguments)
    namespaces = {name_of(each): each for each in cluster().items(NAMESPACES, "", f"{TENANT}={tenant.name}")}
    remaining = sorted(name for name in namespaces if name > progress.last and (only is None or name in only))
    progress.namespace_count = progress.scanned + len(remaining)
    scanner, deadline = _Scanner(tenant.name, tenant.spec, spec, progress), time.monotonic() + SLICE_SECONDS
    while remaining:
        scanner.scan(namespaces[remaining.pop(0)])
        if remaining and time.monotonic() > deadline:
            Operation.objects.waiting().filter(pk=operation.pk).update(result=progress.as_json())
            raise BusyError(tenant.name)
    _conclude(progress, tenant.spec, spec)
    return Scan.model_validate(progress.model_dump()).as_json()
