"""Admission of objects inside a tenant's namespaces."""

from collections.abc import Mapping
from functools import partial

from enforcement.admission.cache import AdmissionCache
from enforcement.admission.guards import cordon_violation, managed_object_violation
from enforcement.admission.hosts import HostAdmission
from enforcement.admission.quota import QuotaAdmission
from enforcement.admission.request import Request
from enforcement.admission.sleep import asleep_message, hold_back, removes_gate
from enforcement.admission.verdict import Allowed, RefusalError, StaleTenantError, refusal
from enforcement.policy.hosts.addresses import WITH_HOSTNAMES
from enforcement.policy.rules.base import Case
from enforcement.policy.tenant import Tenant
from enforcement.policy.violation import Violation
from tenants.config import config
from tenants.labels import Object


def _patch(before: Object, after: Object) -> list[Object]:
    """A JSON patch, field by field, so that it leaves the unchanged fields alone."""
    patch: list[Object] = []
    for part in ("metadata", "spec"):
        old, new = before.get(part), after.get(part)
        if old is None:
            patch += [] if new is None else [{"op": "add", "path": f"/{part}", "value": new}]
        elif new is not None:
            patch += [{"op": "remove", "path": f"/{part}/{key}"} for key in old if key not in new]
            patch += [
                {"op": "add", "path": f"/{part}/{key}", "value": new[key]}
                for key in new
                if new[key] != old.get(key)
            ]
    return patch


class ObjectAdmission:
    def __init__(self, cache: AdmissionCache, quota: QuotaAdmission, hosts: HostAdmission) -> None:
        self._cache = cache
        self._quota = quota
        self._hosts = hosts

    def guard(self, request: Request) -> Allowed:
        """Runs only the guards, for the webhooks that match the same requests as those that reserve quota."""
        tenant = self._cache.tenant_for(request.namespace)
        if tenant and (violation := self._guard_violation(tenant, request)):
            raise refusal(tenant.name, [violation])
        return Allowed()

    def mutate(self, request: Request) -> Allowed:
        tenant = self._cache.tenant_for(request.namespace)
        if tenant is None or request.obj is None:
            return Allowed()
        filled = tenant.engine.filled(self._case(tenant, request, request.resource, request.obj, request.old))
        warnings = [f"tenant {tenant.name}: {each}" for each in hold_back(self._cache, request, filled)]
        return Allowed(warnings, _patch(request.obj, filled))

    def validate(self, request: Request) -> Allowed:
        tenant = self._cache.tenant_for(request.namespace)
        if tenant is None:
            return Allowed()
        try:
            return self._validate(tenant, request)
        except StaleTenantError:
            latest = self._cache.require(tenant.name, live=True)
            return self._validate(latest.in_environment(tenant.environment), request)

    def _case(self, tenant: Tenant, request: Request, resource: str, obj: Object, old: Object | None) -> Case:
        return Case(tenant.name, tenant.spec, self._cache.facts, resource, request.namespace, obj, old)

    def _validate(self, tenant: Tenant, request: Request) -> Allowed:
        # The guard webhook runs in parallel, and records this refusal. Without the same check here, a
        # request that it refuses would still reserve quota.
        if violation := self._guard_violation(tenant, request):
            raise RefusalError(str(refusal(tenant.name, [violation])))
        if removes_gate(self._cache, request):
            raise RefusalError(f"tenant {tenant.name}: {asleep_message(request.namespace)}")
        if request.resource in WITH_HOSTNAMES and request.obj is not None:
            return self._hosts.admit(tenant, request, partial(self._check, tenant, request))
        return self._check(tenant, request, {})

    def _check(self, tenant: Tenant, request: Request, conflicts: Mapping[str, str]) -> Allowed:
        resource = "bindings" if request.subresource == "binding" else request.resource
        violations: list[Violation] = []
        if request.obj is not None and tenant.engine.checks(resource):
            case = self._case(tenant, request, resource, request.obj, request.old)
            case.conflicts = conflicts
            violations = tenant.engine.violations(case)
        if enforced := [each for each in violations if each.mode == "Enforce"]:
            raise refusal(tenant.name, enforced, f"See {config().tenant_url(tenant.name)}")
        warnings = [f"tenant {tenant.name}: {each.message}" for each in violations if each.mode == "Warn"]
        if resource != "bindings":
            warnings += self._quota.admit(tenant, request)
        return Allowed(warnings, (), tenant.name, violations)

    def _guard_violation(self, tenant: Tenant, request: Request) -> Violation | None:
        if message := cordon_violation(tenant, request, self._cache):
            violation = Violation("cordoned", "cordoned", message)
        elif message := managed_object_violation(tenant, request):
            violation = Violation("stampedObjects", message, message)
        else:
            return None
        is_worker = request.caller.username == config().service_account("worker")
        return None if is_worker or self._cache.is_operator(request.caller) else violation
