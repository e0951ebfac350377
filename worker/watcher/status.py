"""Works out a tenant's status: whether its spec is in force everywhere, and what it uses."""

from dataclasses import dataclass, field

from redis import RedisError

from enforcement.ledger.client import Ledger
from enforcement.ledger.readings import read_quotas
from enforcement.policy.tenant import Tenant
from tenants.cluster.resources import POLICIES, RESOURCE_QUOTAS
from tenants.labels import Object, name_of
from tenants.manifests.warnings import missing_kinds, partial_regexes
from tenants.runtime import heartbeats
from tenants.runtime.queue import Task
from tenants.spec import quantity
from tenants.spec.status import Condition, QuotaStatus, TenantStatus, UnreadyNamespace
from worker.desired.objects import quota_name
from worker.desired.policies import type_warnings
from worker.provision import reports
from worker.watcher.cache import WatcherCache
from worker.watcher.drift import Drift
from worker.watcher.ledger.controller import LedgerController
from worker.watcher.work_queue import WorkQueue

_MOST_NAMED = 3


@dataclass
class _Findings:
    failures: list[str] = field(default_factory=list)
    waits: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def condition(self, generation: int) -> Condition:
        if self.failures:
            message = "; ".join(self.failures[:_MOST_NAMED])
            return Condition(status="False", reason="Failed", message=message, observed_generation=generation)
        if self.waits:
            message = f"waiting for {', '.join(self.waits)}"
            return Condition(
                status="False", reason="Applying", message=message, observed_generation=generation
            )
        return Condition(status="True", reason="InForce", observed_generation=generation)


class StatusMaker:
    def __init__(
        self,
        cache: WatcherCache,
        drift: Drift,
        work_queue: WorkQueue,
        ledger_controller: LedgerController,
        ledger: Ledger,
    ) -> None:
        self._cache = cache
        self._drift = drift
        self._work_queue = work_queue
        self._ledger_controller = ledger_controller
        self._ledger = ledger
        self._reached_webhooks: dict[str, tuple[str, int]] = {}

    def forget(self, name: str) -> None:
        self._reached_webhooks.pop(name, None)

    def status_of(self, tenant: Tenant) -> Object:
        namespaces = sorted(self._cache.namespaces.under(tenant.name), key=name_of)
        names = [name_of(each) for each in namespaces]
        findings = _Findings([f"the spec is invalid: {tenant.error}"] if tenant.error else [])
        unready = self._provisioning(tenant, namespaces, findings)
        self._counting(tenant, findings)
        for policy in sorted(self._cache.access[POLICIES].under(tenant.name), key=name_of):
            findings.notices += type_warnings(policy)
        findings.notices += [
            f"namespace {name} has too many network policies or published Services for the default "
            "isolation, so some pods get only the traffic that its own policies allow"
            for name in sorted(self._drift.over_isolated.intersection(names))[:_MOST_NAMED]
        ]
        findings.notices += map(str, partial_regexes(tenant.spec))
        findings.notices += (each.message for each in missing_kinds(tenant.spec))
        if not self._has_reached_webhooks(tenant):
            findings.waits.append("the webhook")
        shared = tenant.spec.resource_quotas.scope == "Tenant"
        status = TenantStatus(
            observed_generation=tenant.generation,
            observed_revision=tenant.revision,
            conditions=[findings.condition(tenant.generation)],
            owners=",".join(owner.name for owner in tenant.spec.owners),
            size=len(names),
            namespaces=names,
            unready=unready,
            quotas=read_quotas(self._ledger, {tenant.name: tenant.spec})[tenant.name]
            if shared
            else self._native(tenant, names),
            notices=findings.notices,
        )
        return status.model_dump(by_alias=True)

    def _provisioning(
        self, tenant: Tenant, namespaces: list[Object], findings: _Findings
    ) -> list[UnreadyNamespace]:
        behind = [name_of(each) for each in namespaces if not self._drift.is_settled(tenant, each)]
        lacks_access = self._work_queue.is_pending(Task.PROVISION_ACCESS, tenant.name)
        problems = reports.problems(tenant.name) if behind or lacks_access else {}
        for name in behind:
            if name not in problems and reports.metadata_key(name) in problems:
                problems[name] = problems[reports.metadata_key(name)]
        if lacks_access:
            findings.waits.append("its roles and policies")
            if reports.TENANT_ITSELF in problems:
                findings.failures.append(problems[reports.TENANT_ITSELF])
        if behind:
            findings.waits.append(f"{len(behind)} of {len(namespaces)} namespaces")
        findings.failures += [f"namespace {name}: {problems[name]}" for name in behind if name in problems]
        return [UnreadyNamespace(name=name, problem=problems.get(name, "")) for name in behind]

    def _counting(self, tenant: Tenant, findings: _Findings) -> None:
        if tenant.limits.resources and self._ledger_controller.trouble:
            findings.failures.append(self._ledger_controller.trouble)
            return
        for resource in sorted(tenant.limits.resources):
            if self._ledger_controller.is_unserved(resource) and resource not in tenant.limits.implied:
                findings.notices.append(f"the cluster has no namespaced kind {resource}, so none are counted")
            elif obstacle := self._ledger_controller.obstacle_to(resource):
                findings.failures.append(obstacle)
            elif not self._ledger_controller.has_counted(tenant, resource):
                findings.waits.append(f"the count of {resource}")

    def _has_reached_webhooks(self, tenant: Tenant) -> bool:
        """Once true it stays so: a replica that starts later lists the Tenants afresh."""
        generation = (tenant.uid, tenant.generation)
        if self._reached_webhooks.get(tenant.name) != generation:
            try:
                versions = heartbeats.webhook_versions()
            except RedisError:
                return False
            if not versions or min(versions) < tenant.first_version:
                return False
            self._reached_webhooks[tenant.name] = generation
        return True

    def _native(self, tenant: Tenant, namespaces: list[str]) -> list[QuotaStatus]:
        quota_cache, readings = self._cache.managed[RESOURCE_QUOTAS], []
        for index, item in enumerate(tenant.spec.resource_quotas.items):
            quotas = (quota_cache.get(quota_name(index), namespace) or {} for namespace in namespaces)
            useds = [(quota.get("status") or {}).get("used") or {} for quota in quotas]
            total, fullest = {}, {}
            for key, text in item.hard.items():
                amounts = [quantity.parse(used.get(key, "0")) for used in useds]
                total[key] = quantity.render(sum(amounts), like=text)
                fullest[key] = quantity.render(max(amounts, default=0), like=text)
            readings.append(QuotaStatus(hard=item.hard, used=total, fullest=fullest))
        return readings
