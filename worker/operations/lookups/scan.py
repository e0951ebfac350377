"""Scans a tenant's namespaces, a slice at a time, so that a big one holds up no other task."""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial

from redis import RedisError

from enforcement.cache.facts import ClusterFacts
from enforcement.ledger.client import Ledger
from enforcement.ledger.host_index import HostIndex, NotIndexedError
from enforcement.policy.hosts.claims import Holders
from enforcement.policy.impact.copies import sentence
from enforcement.policy.impact.limits import limits_in_namespace, used_under
from enforcement.policy.impact.native import NativeAdmission
from enforcement.policy.impact.workloads import ImpactEvaluator, is_live
from enforcement.policy.managed_metadata import merge_into
from enforcement.policy.sleep.schedule import state_at
from enforcement.policy.violation import Violation
from enforcement.quota.limits import Limit, Limits
from tenants.cluster.client import cluster
from tenants.cluster.errors import NotFoundError
from tenants.cluster.resources import LIMIT_RANGES, NAMESPACES, PODS, RESOURCE_QUOTAS, SCANNED, Resource
from tenants.declared.tree import Specs
from tenants.labels import (
    ENVIRONMENT,
    STAY,
    TENANT,
    Object,
    annotations_of,
    environment_of,
    name_of,
    tenant_of,
)
from tenants.models import Operation
from tenants.queries.lookups import Finding, Scan, Shortfall
from tenants.queries.tree import tree_specs
from tenants.runtime.connections import ledger_redis
from tenants.runtime.queue import BusyError
from tenants.spec import quantity
from tenants.spec.access import left_behind
from tenants.spec.ancestry import descendants
from tenants.spec.inheritance import Lineage
from tenants.spec.tenant import TenantSpec, stored_spec
from worker.operations.bindings import users_bindings
from worker.operations.lookups.copies import copy_changes
from worker.operations.lookups.sleep import sleep_preview
from worker.provision.volumes import tenant_of_namespace

SLICE_SECONDS = 1.0
MAX_FINDINGS = 500
MAX_SLEEP_PREVIEWS = 50


class _Progress(Scan):
    last: str = ""
    """The last namespace that is done, in the order of names."""
    totals: dict[int, int] = {}
    remade_totals: dict[int, int] = {}
    """Both by index in `Limits.all`: as the pods are now, and with the limit ranges' defaults."""
    copy_changes: dict[str, list[str]] = {}
    """The namespaces in which each change to a copy or an object happens."""

    def skip(self, what: str) -> None:
        if what not in self.not_evaluated:
            self.not_evaluated.append(what)

    def compare(self, limit: Limit, used: int, remade: int = 0) -> None:
        if max(used, remade) > limit.hard:
            where = [limit.whose] if limit.whose else []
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
    """`present` and `proposed` have the spec of the tenant, and of each of its ancestors and descendants."""

    def __init__(self, tenant: str, present: Specs, proposed: Specs, progress: _Progress) -> None:
        facts, tenants = ClusterFacts(cluster()), cache(tenant_of_namespace)
        facts.read_once()
        self._specs, self._present, self._proposed = (present, proposed), present[tenant], proposed[tenant]
        self._limits = Limits(Lineage.of(tenant, proposed).in_environment()).all
        self._progress, self._index = progress, HostIndex(ledger_redis())
        self._tenant, self._facts, self._tenants = tenant, facts, tenants

    def _holders(self, keys: Collection[str]) -> Holders:
        try:
            return self._index.holders(keys)
        except (RedisError, NotIndexedError):
            self._progress.skip("who else uses its hostnames, since the ledger is unreachable")
            return {}

    def _violations(
        self, spec: TenantSpec, namespace: Object, objects: dict[Resource, list[Object]], ranges: list[Object]
    ) -> tuple[NativeAdmission, list[tuple[str, str, Violation]]]:
        native = NativeAdmission(spec, namespace, ranges)
        evaluator = ImpactEvaluator(
            tenant_of(namespace) or "", spec, self._facts, self._tenants, self._holders
        )
        return native, list(evaluator.violations(objects, native))

    def _compare_windows(self, found: Object, later: Object, pods: list[Object]) -> None:
        before, after = environment_of(found), environment_of(later)
        window = self._proposed.environment(after).awake
        if window == self._present.environment(before).awake:
            return
        if len(self._progress.sleep) < MAX_SLEEP_PREVIEWS:
            override = annotations_of(found).get(STAY, "") if before == after else ""
            state = state_at(window, override, datetime.now(UTC))
            self._progress.sleep.append(sleep_preview(name_of(found), state, pods, {}))
        else:
            self._progress.more_sleep += 1

    def _from_above(self, limits: list[Limit]) -> list[Limit]:
        """Of the limits in a descendant's namespace, those of the scanned tenant and of its ancestors."""
        inherited = (each for each in limits if each.ancestor)
        named = (replace(each, ancestor="") if each.ancestor == self._tenant else each for each in inherited)
        return [each for each in named if each in self._limits]

    def _compare_bindings(self, found: Object, later: Object) -> None:
        if (before := environment_of(found)) == (after := environment_of(later)):
            return
        leaving = left_behind(self._proposed, name_of(found), before, after)
        lists = self._progress.unbound, self._progress.keep_access
        for binding, people in users_bindings(found)[:MAX_FINDINGS]:
            for listed, part in zip(lists, (people & leaving, people - leaving), strict=True):
                if part:
                    listed.append(binding.model_copy(update={"subjects": sorted(name for _, name in part)}))

    def scan(self, found: Object, later: Object) -> None:
        """`later` is the namespace with the environment that is proposed for it."""
        progress, namespace = self._progress, name_of(found)
        objects, quotas = _objects_in(namespace), cluster().items(RESOURCE_QUOTAS, namespace)
        limit_ranges = cluster().items(LIMIT_RANGES, namespace)
        tenant = tenant_of(found) or ""
        old, new = (
            Lineage.of(tenant, specs).in_environment(environment_of(each))
            for specs, each in zip(self._specs, (found, later), strict=True)
        )
        _, present = self._violations(old, found, objects, limit_ranges)
        after, proposed = self._violations(new, later, objects, limit_ranges)
        known = {(kind, name, each.rule, each.key) for kind, name, each in present}
        for kind, name, (rule, key, message, mode) in proposed:
            if len(progress.findings) < MAX_FINDINGS:
                finding = partial(Finding, namespace=namespace, kind=kind, name=name, rule=rule, mode=mode)
                is_new = (kind, name, rule, key) not in known
                progress.findings.append(finding(message=message, is_new=is_new))
            else:
                progress.more_findings += 1
        remade = objects | {PODS: [after.remade(pod) for pod in objects[PODS] if is_live(pod)]}
        limits = limits_in_namespace(new, namespace, environment_of(later))
        for limit in limits if tenant == self._tenant else self._from_above(limits):
            used, anew = used_under(limit, objects, quotas), used_under(limit, remade, quotas) or 0
            if used is None:
                progress.skip(f"the limit on {limit.key}, since nothing counts these yet")
            elif limit.namespace:
                progress.compare(limit, used, anew)
            else:
                index = self._limits.index(limit)
                progress.totals[index] = progress.totals.get(index, 0) + used
                progress.remade_totals[index] = progress.remade_totals.get(index, 0) + anew
        if tenant == self._tenant:
            self._compare_windows(found, later, objects[PODS])
            self._compare_bindings(found, later)
            for change in copy_changes(
                tenant, (self._present, found), (self._proposed, later), progress.skip
            ):
                progress.copy_changes.setdefault(change, []).append(namespace)
        progress.last = namespace
        progress.scanned += 1


def _used_already(progress: _Progress, limits: list[Limit], joins: Collection[str]) -> dict[Limit, int]:
    """What is in use under the limits of the ancestors that a tenant is about to join."""
    theirs = [each for each in limits if each.ancestor in joins]
    amounts = Ledger(ledger_redis()).used_if_reachable([("", each) for each in theirs])
    for limit in (each for each, amount in zip(theirs, amounts, strict=True) if amount is None):
        progress.skip(f"what {limit.whose} uses already, since the ledger has not counted that")
    return {each: amount or 0 for each, amount in zip(theirs, amounts, strict=True)}


def _conclude(
    progress: _Progress, before: Lineage, later: Lineage, joined: list[str], joins: Collection[str]
) -> None:
    """`joined` has the environment of each of the tenant's own namespaces that was scanned."""
    progress.copies = [sentence(*each) for each in sorted(progress.copy_changes.items())[:MAX_FINDINGS]]
    limits = Limits(later.in_environment()).all
    theirs = _used_already(progress, limits, joins)
    for index, limit in enumerate(limits):
        used, remade = progress.totals.get(index, 0), progress.remade_totals.get(index, 0)
        if limit.resource == NAMESPACES.plural:
            used = (joined.count(limit.environment) if limit.environment else progress.scanned) * quantity.ONE
        progress.compare(limit, used + theirs.get(limit, 0), remade + theirs.get(limit, 0))
    for name in sorted(set(joined) or {""}):
        after = later.in_environment(name)
        if after.network_policies != before.in_environment(name).network_policies:
            progress.skip("the change to networkPolicies, since Allotment does not see traffic")
        for rule in (each for level in after.lineage for each in level.custom_rules):
            progress.skip(f"the custom rule {rule.name}, which only the API server evaluates")


def _relabelled(namespace: Object, environments: Mapping[str, str]) -> Object:
    if name_of(namespace) not in environments:
        return namespace
    copy = {"metadata": dict(namespace["metadata"])}
    merge_into(copy, {"labels": {ENVIRONMENT: environments[name_of(namespace)] or None}})
    return copy


def scan(operation: Operation) -> Object:
    """After each slice, saves its progress and raises BusyError to be queued again."""
    assert operation.tenant is not None
    tenant, arguments = operation.tenant, dict(operation.arguments)
    spec = stored_spec(arguments.pop("spec"))
    only, environments = arguments.pop("only", None), arguments.pop("environments", {})
    joins, covered = arguments.pop("joins", ()), [tenant.name]
    present = tree_specs(tenant.name, spec.parent)
    proposed = present | {tenant.name: spec}
    if arguments.pop("with_descendants", False):
        covered += descendants(tenant.name, {name: each.parent for name, each in present.items()})
    progress = _Progress.model_validate(operation.result or arguments)
    selector = f"{TENANT} in ({','.join(covered)})"
    namespaces = {name_of(each): each for each in cluster().items(NAMESPACES, "", selector)}
    later = {
        name: _relabelled(each, environments)
        for name, each in namespaces.items()
        if only is None or name in only
    }
    remaining = sorted(name for name in later if name > progress.last)
    progress.namespace_count = progress.scanned + len(remaining)
    scanner, deadline = _Scanner(tenant.name, present, proposed, progress), time.monotonic() + SLICE_SECONDS
    while remaining:
        name = remaining.pop(0)
        scanner.scan(namespaces[name], later[name])
        if remaining and time.monotonic() > deadline:
            Operation.objects.waiting().filter(pk=operation.pk).update(result=progress.as_json())
            raise BusyError(tenant.name)
    joined = [environment_of(each) for each in later.values() if tenant_of(each) == tenant.name]
    _conclude(progress, Lineage.of(tenant.name, present), Lineage.of(tenant.name, proposed), joined, joins)
    return Scan.model_validate(progress.model_dump()).as_json()
