"""Admission of the namespaces themselves, from kubectl and from the portal alike."""

from dataclasses import replace

from enforcement.admission.cache import AdmissionCache
from enforcement.admission.namespaces import creators, expiry, rules
from enforcement.admission.namespaces.assignment import choose_among, not_an_owner
from enforcement.admission.namespaces.reserved_names import reserved_from_creators, reserved_name
from enforcement.admission.quota import QuotaAdmission
from enforcement.admission.request import Caller, Request
from enforcement.admission.sleep import invalid_override
from enforcement.admission.verdict import Allowed, AlreadyExistsError, RefusalError, refuse_all
from enforcement.policy.managed_metadata import PARTS, merge_into, part_of
from enforcement.policy.namespaces.metadata import metadata_changes
from enforcement.policy.namespaces.traffic import traffic_warning
from enforcement.policy.tenant import Tenant
from tenants.config import config
from tenants.labels import (
    CAPSULE_TENANT,
    ENVIRONMENT,
    MANAGED_KEYS,
    OVERWRITTEN,
    REQUESTED_BY,
    TENANT,
    Object,
    annotations_of,
    environment_of,
    labels_of,
    name_of,
    tenant_of,
)


def as_requested(request: Request, namespace: Object) -> tuple[Caller, Object]:
    """The person for whom the worker acts, and the namespace without the annotation that names them."""
    annotations = dict(annotations_of(namespace))
    if request.caller.username != config().service_account("worker") or REQUESTED_BY not in annotations:
        return request.caller, namespace
    caller = Caller.from_annotation(annotations.pop(REQUESTED_BY))
    return caller, {**namespace, "metadata": namespace["metadata"] | {"annotations": annotations}}


def _is_restored(caller: Caller, namespace: Object) -> bool:
    """A backup's namespace has our annotation. It returns to the environment that it had, or to none."""
    return caller.is_operator and MANAGED_KEYS in annotations_of(namespace)


class NamespaceAdmission:
    def __init__(self, cache: AdmissionCache, quota: QuotaAdmission) -> None:
        self._cache = cache
        self._quota = quota

    def mutate(self, request: Request) -> Allowed:
        """Labels a namespace as it is created, so that the webhooks select it from its first write."""
        assert request.obj is not None
        caller, requested = as_requested(request, request.obj)
        tenant = self._assign(caller, requested)
        if tenant is None:
            return Allowed()
        if not _is_restored(caller, requested):
            refuse_all(tenant.name, list(rules.unknown_environment(tenant, requested)))
        # Keep the caller's values, so that validation can say what is wrong with them. Drop their list of
        # managed keys, because the worker would remove whatever it names.
        managed = {"metadata": dict(request.obj["metadata"])}
        merge_into(managed, {"annotations": {MANAGED_KEYS: None}})
        if tenant.environment:
            merge_into(managed, {"labels": {ENVIRONMENT: tenant.environment}})
            merge_into(
                managed, expiry.first_end(tenant, managed, is_restored=_is_restored(caller, requested))
            )
        # An owner must not choose the values that the worker restores later, by listing or copying them.
        is_owner = not caller.is_operator
        if is_owner:
            merge_into(managed, {"annotations": {OVERWRITTEN: None}})
        merge_into(managed, metadata_changes(tenant, managed, overwrite=False, claim_all=is_owner))
        if any(rules.protected_name(name_of(managed))):
            # Refuse now, or the policy that confines the worker would refuse first, with another message.
            self.validate(replace(request, obj=managed))
        return Allowed(
            patch=[
                {"op": "add", "path": f"/metadata/{part}", "value": part_of(managed, part)} for part in PARTS
            ]
        )

    def validate(self, request: Request) -> Allowed:
        if request.old is None:
            assert request.obj is not None
            caller, namespace = as_requested(request, request.obj)
            return self._create(replace(request, caller=caller), namespace)
        name = tenant_of(request.old)
        if request.obj is None:
            if name is not None and request.caller.username != config().service_account("worker"):
                tenant = self._cache.require(name).in_namespace(request.old)
                rules.check_caller(tenant, request.caller)
                rules.check_unprotected(tenant, request.old)
        elif name is None:
            return self._adopt(request, request.obj)
        else:
            return self._update(name, request, request.obj, request.old)
        return Allowed()

    def _named(self, name: str, caller: Caller) -> Tenant:
        # Skip the cache: namespaces are created rarely, and often right after their tenant was edited.
        tenant = self._cache.find(name, live=True) if name else None
        if tenant is None and caller.is_operator:
            raise RefusalError(f"the label {TENANT} names no tenant: {name!r}")
        if tenant is None:
            raise not_an_owner(caller, name)
        rules.check_belongs(tenant, caller)
        return tenant

    def _assign(self, caller: Caller, namespace: Object) -> Tenant | None:
        name = tenant_of(namespace)
        if name is None:
            theirs = self._cache.tenants.under_any(caller.principals)
            requested = name_of(namespace) or namespace["metadata"].get("generateName", "")
            name = choose_among(requested, environment_of(namespace), caller, theirs)
        if name is None:
            return None
        tenant, environment = self._named(name, caller), labels_of(namespace).get(ENVIRONMENT)
        if environment is None:
            environment = (
                "" if _is_restored(caller, namespace) else creators.unlabelled_environment(tenant, caller)
            )
        tenant = tenant.in_environment(environment)
        rules.check_caller(tenant, caller)
        return tenant

    def _create(self, request: Request, namespace: Object) -> Allowed:
        tenant, name = self._assign(request.caller, namespace), name_of(namespace)
        if tenant is None:
            self._check_capsule_label(namespace)
            is_new = not self._cache.namespace_exists(name)
            if is_new and (cause := next(reserved_name(self._cache, name, None), None)):
                raise RefusalError(cause)
            return Allowed()
        if request.caller.is_operator:  # a restored namespace did not get the default environment
            tenant = tenant.in_namespace(namespace)
        if self._cache.namespace_exists(name):  # before the quota check, because Helm expects a 409
            raise AlreadyExistsError(f'namespaces "{name}" already exists')
        violations = [
            *rules.protected_name(name),
            *rules.missing_prefix(tenant, name),
            *rules.owner_references(namespace, None),
            *rules.required_metadata(tenant, namespace, None),
        ]
        if not request.caller.is_operator:  # a backup holds what the worker wrote in these annotations
            violations += invalid_override(namespace, None)
            violations += rules.unknown_environment(tenant, namespace)
            violations += rules.touched_metadata(tenant, namespace, None)
            violations += expiry.invalid_end(tenant, namespace, None)
            if not any(rules.protected_name(name)):
                reserved = list(reserved_name(self._cache, name, tenant.name))
                if not reserved and creators.environments_of(tenant, request.caller):
                    reserved += reserved_from_creators(self._cache, name, tenant)
                violations += reserved
        added = (TENANT, ENVIRONMENT) if tenant.environment else (TENANT,)
        missing = (key for key in added if key not in labels_of(namespace))
        violations += (f"the label {key} was removed by another webhook" for key in missing)
        refuse_all(tenant.name, violations)
        return Allowed([*self._quota.admit(tenant, request), *expiry.end_warnings(tenant, namespace, None)])

    def _check_capsule_label(self, namespace: Object) -> None:
        """NetworkPolicies trust Capsule's label, so reserve it, except for tenants still run by Capsule."""
        name = labels_of(namespace).get(CAPSULE_TENANT)
        if name and (tenant := self._cache.find(name)) and tenant.spec.keep_capsule_label:
            raise RefusalError(
                f"only a namespace of tenant {name} can have the label {CAPSULE_TENANT}={name}"
            )

    def _adopt(self, request: Request, namespace: Object) -> Allowed:
        name = tenant_of(namespace)
        if name is None:
            self._check_capsule_label(namespace)
            return Allowed()
        if not request.caller.is_operator:
            raise RefusalError(f"only the cluster's operators can add the label {TENANT} to a namespace")
        tenant = self._named(name, request.caller)
        violations = [
            *rules.protected_name(name_of(namespace)),
            *rules.owner_references(namespace, None),
            *rules.unknown_environment(tenant, namespace),
        ]
        refuse_all(name, violations)
        if not request.dry_run:
            self._quota.adopt(tenant)
        return Allowed([f"tenant {name}: {traffic_warning(tenant.in_namespace(namespace))}"])

    def _update(self, name: str, request: Request, new: Object, old: Object) -> Allowed:
        if tenant_of(new) != name:
            refuse_all(name, [f"the label {TENANT} cannot be changed or removed"])
        caller, violations = request.caller, list(rules.owner_references(new, old))
        if caller.is_operator and environment_of(new) != environment_of(old):
            tenant = self._cache.require(name, live=True)
            refuse_all(name, [*violations, *rules.unknown_environment(tenant, new)])
            if not request.dry_run:
                self._quota.adopt(tenant)
        warnings = []
        if not caller.is_operator:
            tenant = self._cache.require(name).in_namespace(old)
            rules.check_caller(tenant, caller)
            violations += [
                *rules.required_metadata(tenant, new, old),
                *rules.touched_metadata(tenant, new, old),
                *expiry.invalid_end(tenant, new, old),
                *invalid_override(new, old),
            ]
            warnings += expiry.end_warnings(tenant, new, old)
        refuse_all(name, violations)
        return Allowed(warnings)
