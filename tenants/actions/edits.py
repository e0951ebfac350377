"""Saves a form by three-way merge, so that changes which others saved meanwhile are kept."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from itertools import pairwise
from typing import Any, Unpack

from django.db import transaction

from tenants import permissions
from tenants.actions.base import MUST_BE_NEW, EditConflictError, SaveOptions
from tenants.actions.groups import SavedTeam, save_team
from tenants.actions.plans import SavedPlan, save_plan
from tenants.actions.profiles import SavedProfile, save_profile
from tenants.actions.revisions import lock_specs
from tenants.actions.tenants import Saved, lock_tenant, save_tenant
from tenants.declared.drafts import PlanDraft, ProfileDraft, TeamDraft
from tenants.declared.spec import DeclaredSpec
from tenants.declared.three_way import ABSENT, MergeConflict, Path, three_way, values_of
from tenants.models import AuditEntry, Plan, SchedulingProfile, Team, Tenant
from tenants.permissions import Actor
from tenants.queries.delegation import find_parent
from tenants.queries.expansion import declared_for, over_plan, redeclared
from tenants.spec.common import Metadata
from tenants.spec.errors import validate
from tenants.spec.merging import Spec

_MAX_REVISIONS_SEARCHED = 20


class MergeConflictError(EditConflictError):
    def __init__(self, clashes: list[tuple[MergeConflict, str]], digest: str) -> None:
        """`clashes` pairs each conflict with the author of the other change."""
        authors = " and ".join(dict.fromkeys(author for _, author in clashes))
        super().__init__(f"Nothing was saved: {authors} changed the same thing since you opened this page.")
        self.clashes, self.digest = clashes, digest


@dataclass(frozen=True)
class Edit:
    seen: Spec
    edited: Spec
    opened_at: datetime
    overrules: str = ""
    """The digest of the MergeConflictError that the author has seen and chosen to overwrite."""

    def onto(self, present: Spec, author_of: Callable[[Path], str]) -> Spec:
        document, clashes = three_way(self.seen, self.edited, present)
        theirs = [(each.path, each.present is not ABSENT and [each.present]) for each in clashes]
        digest = hashlib.sha256(repr(theirs).encode()).hexdigest()
        if clashes and digest != self.overrules:
            raise MergeConflictError([(each, author_of(each.path) or "someone") for each in clashes], digest)
        return document


def tenant_document(tenant: Tenant) -> Spec:
    return {"metadata": tenant.metadata.model_dump(), "spec": tenant.declared}


def plan_document(plan: Plan) -> Spec:
    return {"description": plan.description, "ceiling": plan.ceiling, "spec": plan.spec}


def team_document(team: Team) -> Spec:
    return {"description": team.description, "members": team.member_names}


def _tenant_authors(tenant: Tenant) -> Callable[[Path], str]:
    entries = AuditEntry.objects.filter(revision__tenant=tenant).select_related("revision").order_by("-pk")
    latest = entries[:_MAX_REVISIONS_SEARCHED]

    @cache
    def values(entry: AuditEntry, part: str) -> Callable[[Path], Any]:
        return values_of(getattr(entry.revision, part))

    def author_of(path: Path) -> str:
        for later, earlier in pairwise(latest):
            for part in ("declared", "effective"):  # a plan's change shows only in the second
                if values(earlier, part)(path) != values(later, part)(path):
                    return later.actor_name
        return ""

    return author_of


def _authors(edit: Edit, action: str, name: str, path: Path) -> str:
    """Only tenants keep revisions, so this names everyone who has saved since the form opened."""
    entries = AuditEntry.objects.filter(action=action, target=name, at__gte=edit.opened_at)
    return " or ".join(sorted(set(entries.values_list("actor_name", flat=True))))


@transaction.atomic
def create_tenant(
    actor: Actor, name: str, plan: Plan | None, edit: Edit, **options: Unpack[SaveOptions]
) -> Saved:
    """The form started from the plan's values. Without a plan, all its values become the tenant's own."""
    lock_specs()
    parent = find_parent(actor.user, edit.edited.get("parent"))
    (permissions.CREATE_CHILD if parent else permissions.CREATE_TENANT).require(actor, parent)
    wanted = edit.edited
    if plan:
        if (plan := Plan.objects.filter(pk=plan.pk).first()) is None:
            raise EditConflictError("the plan has been deleted")
        wanted = edit.onto(plan.spec_for(name), partial(_authors, edit, "changed plan", plan.name))
    return save_tenant(actor, name, declared_for(plan, wanted, {}, name), MUST_BE_NEW, **options)


@transaction.atomic
def edit_tenant(actor: Actor, tenant: Tenant, edit: Edit, **options: Unpack[SaveOptions]) -> Saved:
    """The form showed the plan's values, overridden by the tenant's own."""
    tenant = lock_tenant(tenant)
    permissions.SAVE_TENANT.require(actor, tenant, tenant.name)  # a conflict would quote the tenant
    wanted = edit.onto(over_plan(tenant.plan, tenant.declared, tenant.name), _tenant_authors(tenant))
    return save_tenant(actor, tenant.name, redeclared(tenant, wanted), **options)


@transaction.atomic
def edit_manifest(actor: Actor, tenant: Tenant, edit: Edit, **options: Unpack[SaveOptions]) -> Saved:
    """The form showed the declared spec as YAML, with the tenant's labels and annotations."""
    tenant = lock_tenant(tenant)
    permissions.EDIT_YAML.require(actor, tenant)
    of_spec, of_metadata = _tenant_authors(tenant), partial(_authors, edit, "changed tenant", tenant.name)
    document = edit.onto(
        tenant_document(tenant), lambda path: of_spec(path[1:]) if path[0] == "spec" else of_metadata(path)
    )
    spec = validate(DeclaredSpec, document["spec"], "spec")
    return save_tenant(actor, tenant.name, spec, metadata=validate(Metadata, document["metadata"]), **options)


@transaction.atomic
def edit_plan(actor: Actor, plan: Plan, edit: Edit, *, dry_run: bool = False) -> SavedPlan:
    permissions.CHANGE_PLAN.require(actor)
    lock_specs()
    if (present := Plan.objects.filter(pk=plan.pk).first()) is None:
        raise EditConflictError(f"plan {plan} has been deleted")
    document = edit.onto(plan_document(present), partial(_authors, edit, "changed plan", plan.name))
    return save_plan(actor, validate(PlanDraft, document | {"name": plan.name}), dry_run=dry_run)


@transaction.atomic
def edit_team(actor: Actor, team: Team, edit: Edit, **options: Unpack[SaveOptions]) -> SavedTeam:
    permissions.CHANGE_TEAM.require(actor)
    lock_specs()
    if (present := Team.objects.filter(pk=team.pk).first()) is None:
        raise EditConflictError(f"team {team} has been deleted")
    document = edit.onto(team_document(present), partial(_authors, edit, "changed team", team.name))
    return save_team(actor, validate(TeamDraft, document | {"name": team.name}), **options)


@transaction.atomic
def edit_profile(actor: Actor, profile: SchedulingProfile, edit: Edit) -> SavedProfile:
    permissions.CHANGE_PROFILE.require(actor)
    lock_specs()
    if (present := SchedulingProfile.objects.filter(pk=profile.pk).first()) is None:
        raise EditConflictError(f"scheduling profile {profile} has been deleted")
    spec = edit.onto(present.spec, partial(_authors, edit, "changed scheduling profile", profile.name))
    return save_profile(actor, validate(ProfileDraft, {"name": profile.name, "spec": spec}))
