"""Creating and editing tenants."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

from django.db import transaction

from tenants.actions.base import (
    Actor,
    EditConflictError,
    NotAllowedError,
    check_revision,
    require_admin,
)
from tenants.actions.leaving import Access, settle_access
from tenants.actions.revisions import lock_specs, metadata_diff, revise, spec_diff
from tenants.config import config
from tenants.declared.limits import limits_in_spec
from tenants.declared.patches import Spec, merged, not_in, overrides
from tenants.declared.spec import DeclaredSpec
from tenants.manifests.warnings import advise
from tenants.models import Namespace, Plan, Revision, Tenant
from tenants.queries.access_changes import removed_warning
from tenants.queries.departed_namespaces import left_behind
from tenants.queries.expansion import declared_for, expand, find_plan, over_plan
from tenants.queries.people import accounts_named
from tenants.queries.typos import unmatched_names
from tenants.spec import quantity
from tenants.spec.base import STORED
from tenants.spec.common import Metadata
from tenants.spec.errors import FieldError, InvalidError, invalid, validate
from tenants.spec.namespaces import longest_prefix
from tenants.spec.people import account_namespace, service_account_of
from tenants.spec.rollout import RULES_WITH_MODES
from tenants.spec.tenant import TenantSpec


@dataclass(frozen=True)
class Saved:
    tenant: Tenant
    result: Literal["created", "changed", "unchanged"]
    diff: str
    warnings: list[FieldError]
    access: tuple[Access, ...] = ()


def lock_tenant(tenant: Tenant) -> Tenant:
    """The tenant as it is now, and as it will stay for the rest of the transaction."""
    lock_specs()
    if fresh := Tenant.objects.select_for_update().filter(pk=tenant.pk).first():
        return fresh
    raise EditConflictError(f"tenant {tenant.name} has been deleted")


def _clears_options(declared: Spec) -> bool:
    return declared.get("namespaceOptions", {}) is None


def _admins_part(declared: Spec, plan: Plan | None) -> object:
    if not declared.get("plan"):
        spec = DeclaredSpec.model_validate(declared, context=STORED)
        return spec.model_dump(exclude={"members": True, "namespace_options": {"caps"}})
    # As written: repeating one of the plan's values would shield it from later edits of the plan.
    options = declared.get("namespaceOptions", {})
    if options is None:  # a cap needs the section back, with each of the plan's values cleared
        options = overrides(plan.spec.get("namespaceOptions", {}) if plan else {}, {}, {})
    return declared | {"members": None, "namespaceOptions": options | {"caps": None}}


def _is_anothers_free_name(namespace: str, tenant: str) -> bool:
    namesake = longest_prefix(namespace, lambda name: Tenant.objects.filter(name=name).exists())
    return namesake not in (None, tenant) and not Namespace.objects.filter(name=namespace).exists()


def _admins_members(tenant: Tenant, after: DeclaredSpec) -> Iterator[FieldError]:
    """New members that only an admin may add."""
    before, is_reserving = (
        {each.model_dump_json() for each in tenant.declared_spec.members},
        cache(_is_anothers_free_name),
    )
    for index, member in enumerate(after.members):
        if not member.name.startswith("system:") or member.model_dump_json() in before:
            continue
        field = f"spec.members[{index}].name"
        if member.kind == "Group" or not service_account_of(member.name):
            yield invalid(field, member.name, "only an admin can add a system: user or group")
        elif is_reserving(
            account_namespace(*member.principal), tenant.name
        ):  # its owners could not create it
            yield invalid(field, member.name, "only an admin can add an account of this namespace")


def _check_rights(actor: Actor, name: str, tenant: Tenant | None, declared: Spec) -> None:
    if actor.user is None or actor.user.is_admin:
        return
    if tenant is None or not tenant.is_managed_by(actor.user):  # hidden and missing read the same
        raise NotAllowedError(f"{actor} does not own a tenant named {name}, and only admins can create one")
    is_newly_cleared = _clears_options(declared) and not _clears_options(tenant.declared)
    if is_newly_cleared or _admins_part(declared, tenant.plan) != _admins_part(tenant.declared, tenant.plan):
        raise NotAllowedError("owners can change only spec.members and spec.namespaceOptions.caps")
    if tenant.spec.cordoned:
        raise NotAllowedError(f"tenant {name} is cordoned, so only an admin can change it")
    if (error := InvalidError(_admins_members(tenant, DeclaredSpec.model_validate(declared)))).errors:
        raise error


def _removed_people(spec: TenantSpec) -> list[FieldError]:
    """An old revision or file would otherwise let them back into the cluster unnoticed."""
    named = [name for kind, name in (each.principal for each in spec.subjects()) if kind == "User"]
    removed = accounts_named(*named).filter(is_active=False)
    return [FieldError("spec", removed_warning(each.handle)) for each in removed]


def _held_up(tenant: Tenant | None, declared: Spec, plan: Plan | None) -> Iterator[FieldError]:
    """An admin who lowers a limit must hear that an approval keeps it higher."""
    for request in tenant.quota_requests.in_force() if tenant else ():
        limits = limits_in_spec(over_plan(plan, declared))
        for key, text in request.granted.items():
            if quantity.parse(limits.get(key, text)) < quantity.parse(text):
                where = config().public_url + request.get_absolute_url()
                yield FieldError(
                    "spec", f"{key} is at least {text}, by {request}. An admin can end that at {where}"
                )


def _metadata_to_save(actor: Actor, tenant: Tenant | None, metadata: Metadata | None) -> Metadata | None:
    if metadata is None or (tenant and not metadata_diff(tenant, metadata)):
        return None
    if not actor.is_admin and (metadata.labels or metadata.annotations):
        raise NotAllowedError("only admins can change a tenant's labels and annotations")
    return metadata if actor.is_admin else None


@transaction.atomic
def save_tenant(
    actor: Actor,
    name: str,
    spec: TenantSpec,
    based_on: str | None = None,
    action: str = "",
    *,
    metadata: Metadata | None = None,
    dry_run: bool = False,
    keep_bindings: bool = False,
) -> Saved:
    """`based_on` is the revision that the author saw, or MUST_BE_NEW. Without it, the last write wins.

    Without `metadata`, the labels and annotations stay as they are.
    """
    lock_specs()
    tenant, declared = Tenant.objects.select_for_update().filter(name=name).first(), spec.as_written()
    _check_rights(actor, name, tenant, declared)
    check_revision("tenant", name, tenant.revision if tenant else None, based_on, "metadata.name")
    expansion, metadata = expand(declared, tenant), _metadata_to_save(actor, tenant, metadata)
    warnings = advise(expansion.spec, config().cluster_roles) + _removed_people(expansion.spec)
    warnings += unmatched_names(declared, tenant or Tenant(name=name), expansion.spec.force_tenant_prefix)
    warnings += _held_up(tenant, declared, expansion.plan)
    warnings += [FieldError("spec", each) for each in left_behind(tenant, expansion.spec)] if tenant else []
    if tenant and tenant.declared == declared and metadata is None and not tenant.held:
        return Saved(tenant, "unchanged", "", warnings)
    result: Literal["created", "changed"] = "changed" if tenant else "created"
    before = tenant.spec if tenant else TenantSpec()
    tenant = tenant or Tenant(name=name, declared={})
    tenant.held = False  # only an admin gets this far with a held one
    diff = revise(actor, action or f"{result} tenant", tenant, declared, metadata)
    access = settle_access(actor, tenant, before, keep_bindings=keep_bindings)
    if not actor.is_admin and (removed := access.change.returning):
        raise NotAllowedError(f"an admin has removed {', '.join(removed)}, so owners cannot add them")
    warnings += [
        each for text in access.change.warnings() if (each := FieldError("spec", text)) not in warnings
    ]
    transaction.set_rollback(dry_run)
    return Saved(tenant, result, diff, warnings, (access,))


def revert_tenant(
    actor: Actor,
    revision: Revision,
    based_on: str | None = None,
    *,
    dry_run: bool = False,
    keep_bindings: bool = False,
) -> Saved:
    """Saves an earlier declared spec as a new revision, over today's plan and teams."""
    require_admin(actor, "revert a tenant")
    spec = validate(DeclaredSpec, revision.declared, "spec")
    return save_tenant(
        actor,
        revision.tenant.name,
        spec,
        based_on,
        "reverted tenant",
        dry_run=dry_run,
        keep_bindings=keep_bindings,
    )


def _without_stray_modes(plan: Plan, own: Spec) -> Spec:
    """A custom rule that goes with a change of plan takes its mode and its exceptions along."""
    rules = {*RULES_WITH_MODES, *(each["name"] for each in over_plan(plan, own).get("customRules", ()))}
    kept = {
        "ruleModes": {rule: mode for rule, mode in (own.get("ruleModes") or {}).items() if rule in rules},
        "exceptions": [each for each in own.get("exceptions") or () if each["rule"] in rules],
    }
    emptied = {key for key, part in kept.items() if own.get(key) and not part}
    return {key: kept.get(key) or value for key, value in own.items() if key not in emptied}


@transaction.atomic
def change_plan(
    actor: Actor, tenant: Tenant, name: str, *, keep_own: bool, based_on: str | None, dry_run: bool = False
) -> Saved:
    """Leaving all plans changes nothing in the cluster. The diff is of the effective spec."""
    require_admin(actor, "change a tenant's plan")
    tenant, plan = lock_tenant(tenant), find_plan(name, "plan")
    if plan is None:
        spec = declared_for(None, over_plan(tenant.plan, tenant.declared), {})
    else:
        own = tenant.declared if keep_own else not_in(plan.spec, merged({}, tenant.declared))
        spec = validate(DeclaredSpec, _without_stray_modes(plan, own) | {"plan": plan.name}, "spec")
    saved = save_tenant(actor, tenant.name, spec, based_on, "changed the plan of")
    transaction.set_rollback(dry_run)
    return Saved(
        saved.tenant, saved.result, spec_diff(tenant.effective, saved.tenant.effective), saved.warnings
    )
