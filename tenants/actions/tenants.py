"""Creating and editing tenants."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal, Unpack

from django.db import transaction

from tenants import permissions
from tenants.actions.base import MUST_BE_NEW, EditConflictError, SaveOptions, check_revision
from tenants.actions.leaving import Access, unbind_leavers
from tenants.actions.revisions import lock_specs, metadata_diff, revise, spec_diff
from tenants.config import config
from tenants.declared.expansion import on_top_of
from tenants.declared.limits import limits_in_spec
from tenants.declared.patches import not_in
from tenants.declared.spec import DeclaredSpec
from tenants.manifests.creator_warnings import ways_out
from tenants.manifests.warnings import advise, without_environment
from tenants.models import Namespace, Plan, Revision, Tenant
from tenants.permissions import Actor
from tenants.queries.access_changes import removed_warning
from tenants.queries.copies import closed_sources
from tenants.queries.delegation import check_delegated, check_plan, find_parent
from tenants.queries.departed_namespaces import left_behind
from tenants.queries.expansion import declared_for, expand, find_plan, over_plan
from tenants.queries.owners_edits import check_owners_edit
from tenants.queries.people import accounts_named
from tenants.queries.tree import check_stays, check_tree, tree_specs, tree_warnings
from tenants.queries.typos import unmatched_names
from tenants.spec import quantity
from tenants.spec.common import Metadata
from tenants.spec.errors import FieldError, validate
from tenants.spec.merging import Spec, merged
from tenants.spec.namespaces import longest_prefix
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
    """Reads the tenant again, and locks it for the rest of the transaction."""
    lock_specs()
    if fresh := Tenant.objects.select_for_update().filter(pk=tenant.pk).first():
        return fresh
    raise EditConflictError(f"tenant {tenant.name} has been deleted")


def _is_reserved(tenant: str, namespace: str) -> bool:
    """True for an unused name with another tenant's prefix. A role for its accounts would block the name."""
    namesake = longest_prefix(namespace, lambda name: Tenant.objects.filter(name=name).exists())
    return namesake not in (None, tenant) and not Namespace.objects.filter(name=namespace).exists()


def _removed_people_warnings(spec: TenantSpec) -> list[FieldError]:
    """Warns of removed people, whom an old revision or file would otherwise let back in unnoticed."""
    named = [name for kind, name in (each.principal for each in spec.subjects()) if kind == "User"]
    removed = accounts_named(*named).filter(is_active=False)
    return [FieldError("spec", removed_warning(each.handle)) for each in removed]


def _grant_warnings(tenant: Tenant, declared: Spec, plan: Plan | None) -> Iterator[FieldError]:
    """Warns an admin who lowers a limit that an approved quota request keeps it higher."""
    for request in tenant.quota_requests.in_force():
        limits = limits_in_spec(over_plan(plan, declared, tenant.name))
        for key, text in request.granted.items():
            if quantity.parse(limits.get(key, text)) < quantity.parse(text):
                remedy = f"An admin can end that at {config().public_url}{request.get_absolute_url()}"
                yield FieldError("spec", f"{key} is at least {text}, by {request}. {remedy}")


def _metadata_to_save(actor: Actor, tenant: Tenant | None, metadata: Metadata | None) -> Metadata | None:
    if metadata is None or (tenant and not metadata_diff(tenant, metadata)):
        return None
    if metadata.labels or metadata.annotations:
        permissions.CHANGE_LABELS.require(actor)
    return metadata if permissions.CHANGE_LABELS.allows(actor.user) else None


def _authorize(actor: Actor, name: str, tenant: Tenant | None, declared: Spec) -> None:
    user, is_reserved = actor.user, cache(partial(_is_reserved, name))
    if user.is_admin:
        return
    if not (tenant and permissions.READ_TENANT.allows(user, tenant)) and find_parent(
        user, declared.get("parent")
    ):
        check_delegated(actor, Tenant(name=name, declared={}), declared, is_reserved)
        check_revision("tenant", name, tenant.revision if tenant else None, MUST_BE_NEW, "metadata.name")
        return
    permissions.SAVE_TENANT.require(actor, tenant, name)
    assert tenant is not None
    check = check_delegated if permissions.MANAGE_TENANT.allows(user, tenant) else check_owners_edit
    check(actor, tenant, declared, is_reserved)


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
    checks_tree: bool = True,
) -> Saved:
    """`based_on` is the revision that the author saw, or MUST_BE_NEW. Without it, the last write wins.

    Without `metadata`, the labels and annotations stay as they are. A caller that saves several tenants
    checks the tree itself, after the last one.
    """
    lock_specs()
    tenant, declared = Tenant.objects.select_for_update().filter(name=name).first(), spec.as_written()
    _authorize(actor, name, tenant, declared)
    check_revision("tenant", name, tenant.revision if tenant else None, based_on, "metadata.name")
    metadata = _metadata_to_save(actor, tenant, metadata)
    if tenant and tenant.problems and tenant.declared == declared and metadata is None:
        # An export can hold a manifest that waits for its plan, and applying it must not fail.
        return Saved(tenant, "unchanged", "", [FieldError("", each) for each in tenant.problems])
    expansion = expand(declared, tenant or Tenant(name=name))
    warnings = advise(expansion.spec, config().cluster_roles) + _removed_people_warnings(expansion.spec)
    warnings += unmatched_names(declared, tenant or Tenant(name=name), expansion.spec.force_tenant_prefix)
    warnings += closed_sources(name, expansion.spec)
    tree = tree_specs(name, spec.parent)
    warnings += tree_warnings(name, tree | {name: expansion.spec})
    warnings += _grant_warnings(tenant, declared, expansion.plan) if tenant else []
    warnings += [FieldError("spec", each) for each in left_behind(tenant, expansion.spec)] if tenant else []
    joined = tenant.namespace_environments if tenant else {}
    warnings += [
        FieldError("spec.environments", each)
        for each in without_environment(expansion.spec, joined) + ways_out(expansion.spec, joined)
    ]
    if tenant and tenant.declared == declared and metadata is None and not tenant.held:
        return Saved(tenant, "unchanged", "", warnings)
    result: Literal["created", "changed"] = "changed" if tenant else "created"
    before = tenant.spec if tenant else TenantSpec()
    if spec.parent and spec.parent != before.parent:
        check_stays(spec.parent)
    tenant = tenant or Tenant(name=name, declared={})
    tenant.held = False  # only an admin can save a tenant that is held after a restore
    diff = revise(actor, action or f"{result} tenant", tenant, declared, metadata)
    if checks_tree:
        check_tree(tree, name)
    access = unbind_leavers(actor, tenant, before, keep_bindings=keep_bindings)
    if access.change.returning:
        permissions.ADD_REMOVED_PERSON.require(actor, target=", ".join(access.change.returning))
    of_access = [FieldError("spec", text) for text in access.change.warnings()]
    warnings += [each for each in of_access if each not in warnings]
    transaction.set_rollback(dry_run)
    return Saved(tenant, result, diff, warnings, (access,))


def revert_tenant(
    actor: Actor, revision: Revision, based_on: str | None = None, **options: Unpack[SaveOptions]
) -> Saved:
    """Saves an earlier declared spec as a new revision, over today's plan and teams."""
    permissions.REVERT_TENANT.require(actor, revision.tenant)
    spec = validate(DeclaredSpec, revision.declared, "spec")
    return save_tenant(actor, revision.tenant.name, spec, based_on, "reverted tenant", **options)


def _without_unknown_rules(base: Spec, own: Spec) -> Spec:
    """Drops the modes and exceptions of custom rules that the new plan does not have."""
    rules = {*RULES_WITH_MODES, *(each["name"] for each in on_top_of(base, own).get("customRules", ()))}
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
    """Without a plan, the tenant keeps the old plan's values. The diff is of the effective spec."""
    tenant = lock_tenant(tenant)
    permissions.CHOOSE_PLAN.require(actor, tenant)
    check_plan(actor.user, tenant, next(iter(tenant.ancestors), None), name)
    plan = find_plan(name, "plan")
    if plan is None:
        spec = declared_for(None, over_plan(tenant.plan, tenant.declared, tenant.name), {}, tenant.name)
    else:
        base = plan.spec_for(tenant.name)
        own = tenant.declared if keep_own else not_in(base, merged({}, tenant.declared))
        spec = validate(DeclaredSpec, _without_unknown_rules(base, own) | {"plan": plan.name}, "spec")
    saved = save_tenant(actor, tenant.name, spec, based_on, "changed the plan of")
    transaction.set_rollback(dry_run)
    return replace(saved, diff=spec_diff(tenant.effective, saved.tenant.effective), access=())
