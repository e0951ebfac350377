"""Computes a tenant's status: whether its spec is in force everywhere, and what it uses."""

from dataclasses import dataclass, field
from functools import partial

from redis import RedisError

from enforcement.ledger.client import Ledger
from enforcement.ledger.readings import read_environments, read_guarantees, read_quotas
from enforcement.policy.tenant import Tenant
from tenants.cluster.resources import POLICIES, RESOURCE_QUOTAS
from tenants.labels import SCHEDULER, Object, environment_of, name_of
from tenants.manifests.creator_warnings import ways_out
from tenants.manifests.warnings import NO_SCHEDULER, missing_kinds, partial_regexes, without_environment
from tenants.runtime import heartbeats
from tenants.runtime.queue import Task
from tenants.spec import quantity
from tenants.spec.status import Condition, QuotaStatus, TenantStatus, UnreadyNamespace
from tenants.spec.tenant import TenantSpec, errors_on_save
from worker.desired.objects import quota_name
from worker.desired.policies import type_warnings
from worker.provision import reports
from worker.watcher.cache import WatcherCache
from worker.watcher.copies import CopiesController
from worker.watcher.drift import DriftDetector
from worker.watcher.ledger.controller import LedgerController
from worker.watcher.work_queue import WorkQueue

_MAX_LISTED = 3


@dataclass
class _Findings:
    """Failures and waits decide the Ready condition. Notices are only shown."""

    failures: list[str] = field(default_factory=list)
    waits: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def condition(self, generation: int) -> Condition:
        ready = partial(Condition, observed_generation=generation)
        if self.failures:
            return ready(status="False", reason="Failed", message="; ".join(self.failures[:_MAX_LISTED]))
        if self.waits:
            waits = ", ".join(dict.fromkeys(self.waits))
            return ready(status="False", reason="Applying", message=f"waiting for {waits}")
        return ready(status="True", reason="InForce")


def _findings_in_spec(tenant: Tenant) -> _Findings:
    reading = tenant.reading
    if tenant.ancestry_problem:
        return _Findings([f"nothing new can run, because {tenant.ancestry_problem}"])
    if tenant.error and not reading.lacks_plan:
        return _Findings([f"the spec is invalid: {tenant.error}"])
    failures = [f"in its manifest, {each}" for each in reading.problems]
    return _Findings(failures, [f"{each} from the portal" for each in reading.awaited])


class StatusBuilder:
    def __init__(
        self,
        cache: WatcherCache,
        drift: DriftDetector,
        copies: CopiesController,
        work_queue: WorkQueue,
        ledger_controller: LedgerController,
        ledger: Ledger,
    ) -> None:
        self._cache = cache
        self._drift = drift
        self._copies = copies
        self._work_queue = work_queue
        self._ledger_controller = ledger_controller
        self._ledger = ledger
        self._reached_webhooks: dict[str, object] = {}
        self._spec_notices: dict[str, tuple[TenantSpec, list[str]]] = {}

    def forget(self, name: str) -> None:
        self._reached_webhooks.pop(name, None)
        self._spec_notices.pop(name, None)

    def status_of(self, tenant: Tenant) -> Object:
        namespaces = sorted(self._cache.namespaces.under(tenant.name), key=name_of)
        names = [name_of(each) for each in namespaces]
        findings = _findings_in_spec(tenant)
        unready = self._check_provisioning(tenant, namespaces, findings)
        self._check_counts(tenant, findings)
        for profile in tenant.spec.profiles():
            self._check_scheduler(tenant, profile, findings)
        for policy in sorted(self._cache.access[POLICIES].under(tenant.name), key=name_of):
            findings.notices += type_warnings(policy)
        findings.notices += [
            f"namespace {name} has too many network policies or published Services for the default "
            "isolation, so some pods get only the traffic that its own policies allow"
            for name in sorted(self._drift.past_isolation_limits.intersection(names))[:_MAX_LISTED]
        ]
        joined = {name_of(each): environment_of(each) for each in namespaces}
        findings.notices += [] if tenant.error else without_environment(tenant.spec, joined)
        copy_problems = self._copies.problems(names)
        findings.notices += [each.notice for each in copy_problems[:_MAX_LISTED]]
        findings.notices += ways_out(tenant.spec, joined)
        findings.notices += self._notices_about(tenant)
        if not self._has_reached_webhooks(tenant):
            findings.waits.append("the webhook")
        status = TenantStatus(
            observed_generation=tenant.object_generation,
            observed_revision=tenant.revision,
            conditions=[findings.condition(tenant.object_generation)],
            owners=",".join(owner.name for owner in tenant.spec.owners),
            size=len(names),
            namespaces=names,
            unready=unready,
            quotas=self._quotas(tenant, names),
            guarantees=read_guarantees(self._ledger, {tenant.name: tenant.spec})[tenant.name],
            environments=read_environments(self._ledger, tenant.name, tenant.spec, joined.values()),
            copies=copy_problems,
            notices=findings.notices,
        )
        resolved = {key: tenant.status[key] for key in tenant.status.keys() & {"resolved"}}
        return status.model_dump(by_alias=True) | resolved

    def _notices_about(self, tenant: Tenant) -> list[str]:
        """Computed once for each spec, since the status changes with every pod."""
        spec, notices = self._spec_notices.get(tenant.name, (None, []))
        if spec is not tenant.spec:
            errors = errors_on_save((tenant.alone or tenant).spec.as_written())[:_MAX_LISTED]
            notices = [f"the next edit must correct {each}" for each in errors]
            notices += map(str, partial_regexes(tenant.spec))
            specs = tenant.spec.by_environment().values()
            notices += dict.fromkeys(each.message for spec in specs for each in missing_kinds(spec))
            self._spec_notices[tenant.name] = tenant.spec, notices
        return notices

    def _check_provisioning(
        self, tenant: Tenant, namespaces: list[Object], findings: _Findings
    ) -> list[UnreadyNamespace]:
        behind = [
            name_of(each)
            for each in namespaces
            if not (self._drift.is_settled(tenant, each) and self._copies.is_settled(name_of(each)))
        ]
        lacks_access = self._work_queue.is_pending(Task.PROVISION_ACCESS, tenant.name)
        problems = reports.problems(tenant.name) if behind or lacks_access else {}
        for name in behind:
            if name not in problems and reports.metadata_key(name) in problems:
                problems[name] = problems[reports.metadata_key(name)]
        if lacks_access:
            findings.waits.append("its roles and policies")
            if reports.ACCESS_KEY in problems:
                findings.failures.append(problems[reports.ACCESS_KEY])
        if behind:
            findings.waits.append(f"{len(behind)} of {len(namespaces)} namespaces")
        findings.failures += [f"namespace {name}: {problems[name]}" for name in behind if name in problems]
        return [UnreadyNamespace(name=name, problem=problems.get(name, "")) for name in behind]

    def _check_counts(self, tenant: Tenant, findings: _Findings) -> None:
        if tenant.limits.resources and self._ledger_controller.problem:
            findings.failures.append(self._ledger_controller.problem)
            return
        for resource in sorted(tenant.limits.resources):
            if self._ledger_controller.is_absent(resource) and resource not in tenant.limits.implied:
                findings.notices.append(f"the cluster has no namespaced kind {resource}, so none are counted")
            elif reason := self._ledger_controller.why_uncountable(resource):
                findings.failures.append(reason)
            elif not self._ledger_controller.has_counted(tenant, resource):
                findings.waits.append(f"the count of {resource}")

    def _check_scheduler(self, tenant: Tenant, profile: str, findings: _Findings) -> None:
        scheduler, cause = self._cache.scheduler, "new pods wait, because"
        remedy = f"an operator should check the Deployment {SCHEDULER}"
        if (rollout := scheduler.rollout) is None:
            findings.failures.append(f"{cause} {NO_SCHEDULER}")
        elif profile not in rollout.profiles and not tenant.revision:  # the portal publishes no unknown name
            findings.failures.append(f"{cause} there is no scheduling profile {profile}")
        elif scheduler.is_down:
            findings.failures.append(
                f"{cause} the scheduler for the profile {profile} is not running; {remedy}"
            )
        elif rollout.is_stuck and not rollout.is_complete:
            findings.failures.append(f"the scheduler cannot start with the latest profiles; {remedy}")
        elif profile not in rollout.profiles or not rollout.is_complete:
            findings.waits.append("the scheduler to load its profiles")

    def _has_reached_webhooks(self, tenant: Tenant) -> bool:
        """Whether every webhook replica has this generation. Remembered, since a new replica lists afresh."""
        generation = tenant.versions
        if self._reached_webhooks.get(tenant.name) != generation:
            try:
                versions = heartbeats.webhook_versions()
            except RedisError:
                return False
            if not versions or min(versions) < tenant.first_version:
                return False
            self._reached_webhooks[tenant.name] = generation
        return True

    def _quotas(self, tenant: Tenant, namespaces: list[str]) -> list[QuotaStatus]:
        if tenant.spec.resource_quotas.scope == "Tenant":
            return read_quotas(self._ledger, {tenant.name: tenant.spec})[tenant.name]
        cache, readings = self._cache.managed[RESOURCE_QUOTAS], []
        for index, item in enumerate(tenant.spec.resource_quotas.items):
            quotas = (cache.get(quota_name(index), namespace) or {} for namespace in namespaces)
            usages = [(quota.get("status") or {}).get("used") or {} for quota in quotas]
            total, fullest = {}, {}
            for key, text in item.hard.items():
                amounts = [quantity.parse(used.get(key, "0")) for used in usages]
                total[key] = quantity.render(sum(amounts), like=text)
                fullest[key] = quantity.render(max(amounts, default=0), like=text)
            readings.append(QuotaStatus(hard=item.hard, used=total, fullest=fullest))
        return readings
