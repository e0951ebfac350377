"""Removes a person's access everywhere, and readmits them."""

from copy import deepcopy

from django.contrib.auth.hashers import make_password
from django.db import transaction

from tenants import permissions
from tenants.actions.base import audit
from tenants.actions.groups import save_team
from tenants.actions.operations import unbind_person
from tenants.actions.plans import save_plan
from tenants.actions.revisions import lock_specs, revise
from tenants.declared.copies import holders
from tenants.declared.drafts import PlanDraft, TeamDraft
from tenants.declared.spec import subject_lists
from tenants.models import Operation, Plan, RefreshToken, Team, Tenant
from tenants.permissions import Actor, NotAllowedError
from tenants.queries.access_changes import REMOVED_PERSON
from tenants.queries.people import accounts_named, find_person, is_for, tokens_known_to
from tenants.spec.base import STORED
from tenants.spec.errors import InvalidError, invalid
from tenants.spec.merging import Spec


def _is_bound(name: str, subject: object) -> bool:
    """Nothing has checked the subjects of a RoleBinding among `objects`."""
    fields = subject if isinstance(subject, dict) else {}
    return is_for(name, {key: str(fields.get(key) or "") for key in ("kind", "name", "namespace")})


def _without(name: str, spec: Spec) -> Spec:
    spec = deepcopy(spec)
    for _, subjects in subject_lists(spec):
        subjects[:] = [each for each in subjects if not is_for(name, each)]
    for _, holder in holders(spec):  # or the repair of drift would put the person back
        for obj in holder.get("objects") or ():
            if obj["kind"] == "RoleBinding" and isinstance(obj.get("subjects"), list):
                obj["subjects"] = [each for each in obj["subjects"] if not _is_bound(name, each)]
    return spec


@transaction.atomic
def remove_person(actor: Actor, name: str, *, keep_bindings: bool = False) -> Operation | None:
    """Removes a person from tenants, teams and plans, and ends their tokens and login. Manifests stay.

    Returns the operation that takes the person out of the RoleBindings that users made.
    """
    permissions.REMOVE_PERSON.require(actor)
    lock_specs()
    accounts = accounts_named(name)
    if actor.user in accounts:
        raise NotAllowedError("you cannot remove yourself. Ask another admin")
    plans = [(plan, spec) for plan in Plan.objects.all() if (spec := _without(name, plan.spec)) != plan.spec]
    if not plans and not find_person(name).is_known:  # or a misspelt name would pass for a removal
        raise InvalidError([invalid("name", name, "nobody of exactly this name has logged in or has a role")])
    for team in Team.objects.filter(members__name=name):
        others = [member for member in team.member_names if member != name]
        draft = TeamDraft(name=team.name, description=team.description, members=others)
        save_team(actor, draft, keep_bindings=True)  # one operation, below, covers every tenant
    for plan, spec in plans:
        kept = {"name": plan.name, "description": plan.description, "ceiling": plan.ceiling}
        save_plan(actor, PlanDraft.model_validate(kept | {"spec": spec}, context=STORED))
    for tenant in Tenant.objects.filter(source=Tenant.Source.PORTAL):
        if (declared := _without(name, tenant.declared)) != tenant.declared:
            revise(actor, "removed a person from", tenant, declared)
    tokens = tokens_known_to(name)
    audit(actor, REMOVED_PERSON, name, detail="\n".join(f"revoked token {token}" for token in tokens))
    tokens.delete()
    RefreshToken.objects.filter(user__in=accounts).delete()
    # A new password ends their sessions for good, even if the person is readmitted later.
    accounts.update(is_active=False, password=make_password(None))
    return None if keep_bindings else unbind_person(actor, name)


@transaction.atomic
def readmit_person(actor: Actor, name: str) -> None:
    """Lets a removed person log in again. That login restores their groups, and nothing else comes back."""
    permissions.READMIT_PERSON.require(actor)
    if accounts_named(name).filter(is_active=False).update(is_active=True, groups=[]):
        audit(actor, "let back in", name)
