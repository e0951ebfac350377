"""The last step of admission: reserves a write's usage in the ledger, or explains the refusal."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from redis import RedisError

from enforcement.admission.cache import may
from enforcement.admission.native_quota import NO_ROOM, native_ceilings
from enforcement.admission.request import Request
from enforcement.admission.verdict import AlreadyExistsError, StaleTenantError, UnsureError, refusal
from enforcement.ledger.client import Answer, Ledger, Outcome, Write
from enforcement.policy.impact.limits import QUOTA_RULE, unstated_violations
from enforcement.policy.tenant import Tenant
from enforcement.policy.violation import Violation
from enforcement.quota.devices import DeviceFacts, alleged_pod, extended_resources, paid_by, read_pod
from enforcement.quota.limits import Limit
from enforcement.quota.usage import NOTHING, Usage, usage_of
from tenants.cluster.client import cluster
from tenants.cluster.countable import how_to_count, is_countable
from tenants.config import config
from tenants.labels import Object, name_of
from tenants.spec import quantity
from tenants.spec.quota_keys import DEVICE_CLAIMS, NAMESPACES, PODS

log = logging.getLogger(__name__)


# The watcher usually finishes a count within this time, so a few requests wait instead of being refused.
_COUNT_WAIT_SECONDS = 1.8
_NATIVE_WAIT_SECONDS = 1
_MOST_WAITING, _MOST_READING = 4, 8
_POLL_SECONDS = 0.05
_CLUSTER_TIMEOUT_SECONDS = 3

_PASSING = (Outcome.BATCHED, Outcome.UNCOUNTED, Outcome.MOVED, Outcome.REBUILDING, Outcome.UNCONFIRMED)
# The ledger works in these cases, so they are no reason to fall back.
_NOT_AN_OUTAGE = (Outcome.BATCHED, Outcome.UNCOUNTED)
_UNSURE = {
    Outcome.BATCHED: "what is left of it is reserved for a burst of new pods",
    Outcome.UNCOUNTED: "its {resource} are being counted",
    Outcome.REBUILDING: "the quota ledger is being rebuilt, which takes under a minute",
    Outcome.UNCONFIRMED: "the webhook cannot confirm that its Redis has the current quota ledger",
    Outcome.EVICTING: "the quota ledger's Redis must have maxmemory-policy noeviction",
    Outcome.UNREACHABLE: "the quota ledger (Redis) is unreachable",
}


def _exceeded(limit: Limit, others: int, usage: Usage, before: Usage) -> Violation:
    requested, used = limit.amount_in(usage) - limit.amount_in(before), others + limit.amount_in(before)
    where = f" of {limit.whose}" if limit.whose else ""
    if limit.requirements:
        where += f" for {' and '.join(map(str, limit.requirements))}"
    amounts = (("requested", limit.render(requested)), ("used", limit.render(used)), ("limited", limit.text))
    # An ancestor's usage would tell the tenant what its siblings use.
    shown = (each for each in amounts if not (limit.ancestor and each[0] == "used"))
    figures = ", ".join(f"{word} {limit.key}={text}" for word, text in shown)
    if used + requested <= limit.hard:
        figures += ", and what is left is guaranteed to other tenants"
    return Violation(QUOTA_RULE, limit.key + where, f"exceeded quota{where}: {figures}")


def _advice(tenant: str, exceeded: Sequence[Limit]) -> str:
    """How to get more. A quota request raises only the tenant's own limits without scopes."""
    url = config().tenant_url(tenant)

    def remedy(limit: Limit) -> str:
        if limit.ancestor:
            return f"Ask the owners of {limit.ancestor} for more"
        if limit.namespace:
            return f"An owner can raise the namespace's cap at {url}namespaces/{limit.namespace}/"
        is_fixed = limit.requirements or limit.environment
        return f"An admin can raise it at {url}" if is_fixed else f"Ask for more at {url}"

    return "; ".join(dict.fromkeys(map(remedy, exceeded)))


def _device_facts(request: Request, claim: Object, now: float) -> DeviceFacts:
    """Calls the API server, which is affordable: ResourceClaims are rare, and pods do not need this."""
    api = cluster(_CLUSTER_TIMEOUT_SECONDS)
    # Clusters give their scheduler many names, so recognise it by its right to bind pods.
    is_schedulers = alleged_pod(claim) and may(api, request.caller, "create", PODS, "binding")
    pod = read_pod(api, claim) if is_schedulers else None
    return DeviceFacts(extended_resources(api, claim["apiVersion"]), paid_by(pod, now) if pod else {})


class QuotaAdmission:
    def __init__(self, ledger: Ledger, exists: Callable[[str, str, str], bool] = lambda *_: False) -> None:
        self._ledger = ledger
        self._exists = exists
        self._waiting = threading.Semaphore(_MOST_WAITING)
        self._reading = threading.Semaphore(_MOST_READING)
        self._probing = threading.Lock()
        self._reachable = True
        self._unreserved: set[tuple[str, ...]] = set()

    def admit(self, tenant: Tenant, request: Request) -> list[str]:
        """Reserves what the request adds, or raises. Returns warnings."""
        resource, obj = request.resource, request.obj
        if resource not in tenant.limits.resources or obj is None:
            return []
        now = time.time()
        devices = _device_facts(request, obj, now) if resource == DEVICE_CLAIMS else None
        usage = usage_of(resource, obj, now, devices)
        before = NOTHING if request.old is None else usage_of(resource, request.old, now, devices)
        if not usage.exceeds(before):
            return []
        namespace = "" if resource == NAMESPACES else request.namespace
        limits = tenant.limits.on(resource, namespace, tenant.environment)
        is_new_pod = resource == PODS and request.old is None
        if is_new_pod and (unstated := unstated_violations(obj, usage.scope_class, limits)):
            raise refusal(tenant.name, unstated)
        raised = [limit for limit in limits if limit.amount_in(usage) > limit.amount_in(before)]
        base = "" if request.old is None else request.old["metadata"]["resourceVersion"]
        charged = usage.in_environment(tenant.environment)
        write = Write(resource, namespace, name_of(obj), obj["metadata"]["uid"], base, charged)

        outcome, exceeded, is_repeat, _ = self._reserve_or_wait(tenant, write, raised, request.dry_run)
        if is_repeat and self._exists(resource, namespace, write.name):
            # The API server would notice the duplicate only after charging it to the ResourceQuota.
            raise AlreadyExistsError(f'{resource} "{write.name}" already exists')
        if outcome is Outcome.RESERVED:
            return []
        if outcome is Outcome.STALE or (outcome is Outcome.MOVED and limits):
            raise StaleTenantError(tenant.name)
        if outcome is Outcome.LAGGING:
            cause = f"the ResourceQuota of namespace {namespace} has yet to see a deletion or a raise"
            raise UnsureError(f"tenant {tenant.name}: {cause}")
        if outcome is Outcome.EXCEEDED:
            violations = [_exceeded(limit, others, usage, before) for limit, others in exceeded]
            raise refusal(tenant.name, violations, _advice(tenant.name, [limit for limit, _ in exceeded]))
        return self._without_ledger(tenant, write, outcome, limited=bool(limits))

    def adopt(self, tenant: Tenant) -> None:
        """Requests a recount for a namespace that brings its objects along, as the watcher may be down."""
        if not tenant.limits.resources:
            return
        try:
            self._ledger.request_recount(tenant.lineage_names)
        except RedisError:
            raise UnsureError(f"tenant {tenant.name}: {_UNSURE[Outcome.UNREACHABLE]}") from None

    def report_unreserved_writes(self) -> None:
        """Requests a recount of each tenant whose writes were admitted unreserved. Raises RedisError."""
        # An unconfirmed process keeps admitting such writes. Endless recounts would stop the other replicas.
        if not (self._unreserved and self._ledger.is_confirmed()):
            return
        for lineage in list(self._unreserved):
            self._unreserved.discard(lineage)
            try:
                self._ledger.request_recount(lineage)
            except RedisError:
                self._unreserved.add(lineage)
                raise

    def _without_ledger(self, tenant: Tenant, write: Write, outcome: Outcome, *, limited: bool) -> list[str]:
        if not limited:  # the watcher counts the object when it sees it, and treats a namespace as adopted
            return []
        if outcome is Outcome.UNCOUNTED and not is_countable(write.resource, config()):  # no retry would help
            raise refusal(tenant.name, [Violation(QUOTA_RULE, write.resource, how_to_count(write.resource))])
        cause = _UNSURE[outcome].format(resource=write.resource)
        if outcome in _NOT_AN_OUTAGE or not config().ledger_fallback or write.resource == NAMESPACES:
            violation = Violation(QUOTA_RULE, outcome, f"cannot check the shared quota: {cause}")
            raise UnsureError(f"tenant {tenant.name}: {violation.message}", tenant.name, [violation])
        if outcome in (Outcome.UNREACHABLE, Outcome.UNCONFIRMED):  # otherwise a recount is coming anyway
            self._unreserved.add(tuple(tenant.lineage_names))
        log.error("tenant %s: admitted %s %s unchecked: %s", tenant.name, write.resource, write.name, cause)
        return [f"tenant {tenant.name}: only this namespace's own quota was checked, because {cause}"]

    def _reserve_or_wait(self, tenant: Tenant, write: Write, limits: list[Limit], dry_run: bool) -> Answer:
        answer = self._reserve(tenant, write, limits, dry_run)
        is_being_counted = answer.outcome in _PASSING and is_countable(write.resource, config())
        if is_being_counted and self._waiting.acquire(blocking=False):
            try:
                deadline = time.monotonic() + _COUNT_WAIT_SECONDS
                while answer.outcome in _PASSING and time.monotonic() < deadline:
                    time.sleep(_POLL_SECONDS)
                    answer = self._reserve(tenant, write, limits, dry_run)
            finally:
                self._waiting.release()
        if answer.outcome is Outcome.LAGGING:
            return self._reserve_with_native_room(tenant, write, limits, answer)
        return answer

    def _reserve_with_native_room(
        self, tenant: Tenant, write: Write, limits: list[Limit], answer: Answer
    ) -> Answer:
        """Refuses only if the native quota was seen to lack room. The ledger alone keeps the limit."""
        if self._reading.acquire(blocking=False):
            try:
                ceilings: dict[Limit, int] = {}
                deadline = time.monotonic() + _NATIVE_WAIT_SECONDS
                while answer.outcome is Outcome.LAGGING and time.monotonic() < deadline:
                    ceilings |= native_ceilings(write, answer.lagging)
                    answer = self._reserve(tenant, write, limits, False, ceilings)
                    # Also after a success: the API server's own cache can be behind what was just read.
                    time.sleep(_POLL_SECONDS)
            finally:
                self._reading.release()
            lacks_room = any(ceilings.get(limit) == NO_ROOM for limit, _ in answer.lagging)
            if answer.outcome is not Outcome.LAGGING or lacks_room:
                return answer
        return self._reserve(tenant, write, limits, False, dict.fromkeys(limits, quantity.LARGEST))

    def _reserve(
        self,
        tenant: Tenant,
        write: Write,
        limits: list[Limit],
        dry_run: bool,
        ceilings: dict[Limit, int] | None = None,
    ) -> Answer:
        # While Redis is unreachable, only one request at a time waits for the timeout. The rest fail fast.
        probing = not self._reachable
        if probing and not self._probing.acquire(blocking=False):
            return Answer(Outcome.UNREACHABLE)
        try:
            self.report_unreserved_writes()
            answer = self._ledger.reserve(
                tenant, write, limits, dry_run=dry_run, native_ceilings=ceilings or {}
            )
        except RedisError as error:
            if self._reachable:
                log.error("the ledger is unreachable: %s", error)
            self._reachable = False
            return Answer(Outcome.UNREACHABLE)
        finally:
            if probing:
                self._probing.release()
        self._reachable = True
        return answer
