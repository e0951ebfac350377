"""Saves and deletes teams, and sets the display names of the identity provider's groups."""

from dataclasses import dataclass, field
from uuid import uuid4

from django.db import transaction

from tenants import permissions
from tenants.actions.base import EditConflictError, audit, check_revision
from tenants.actions.leaving import Access, unbind_leavers
from tenants.actions.revisions import expand_again, lock_specs
from tenants.declared.drafts import TeamDraft
from tenants.manifests.diffs import text_diff
from tenants.manifests.reader import to_yaml
from tenants.models import ProviderGroup, Team, TeamMember
from tenants.permissions import Actor
from tenants.queries.access_changes import removed_among, removed_warning
from tenants.queries.resolution import waiting_for
from tenants.spec.base import SpecModel
from tenants.spec.scalars import PlainName


@dataclass(frozen=True)
class SavedTeam:
    team: Team
    created: bool = False
    warnings: list[str] = field(default_factory=list)
    access: list[Access] = field(default_factory=list)


def team_text(team: Team) -> str:
    return to_yaml({"description": team.description, "members": team.member_names})


@transaction.atomic
def save_team(
    actor: Actor,
    draft: TeamDraft,
    based_on: str | None = None,
    *,
    dry_run: bool = False,
    keep_bindings: bool = False,
) -> SavedTeam:
    """Also updates the tenants that name the team."""
    permissions.CHANGE_TEAM.require(actor)
    lock_specs()
    existing, members = Team.objects.filter(name=draft.name).first(), sorted(set(draft.members))
    check_revision("team", draft.name, existing.revision if existing else None, based_on)
    is_same = existing and (existing.description, existing.member_names) == (draft.description, members)
    if existing and is_same and not existing.held:
        return SavedTeam(existing)
    returning = removed_among(set(members) - set(existing.member_names if existing else ()))
    team, before = existing or Team(name=draft.name), team_text(existing) if existing else ""
    team.description, team.revision, team.held = draft.description, uuid4(), False
    team.save()
    team.members.all().delete()
    TeamMember.objects.bulk_create(TeamMember(team=team, name=name) for name in members)
    action = "changed team" if existing else "created team"
    audit(actor, action, team.name, detail=text_diff(before, team_text(team)))
    earlier = {tenant: tenant.spec for tenant in (*team.tenants.all(), *waiting_for(team=team.name))}
    expand_again(actor, "applied a changed team to", list(earlier))
    access = [unbind_leavers(actor, *each, keep_bindings=keep_bindings) for each in earlier.items()]
    warnings = [removed_warning(name) for name in returning]
    warnings += [text for each in access for text in each.change.warnings()]
    transaction.set_rollback(dry_run)
    return SavedTeam(team, not existing, list(dict.fromkeys(warnings)), access)


@transaction.atomic
def delete_team(actor: Actor, team: Team) -> None:
    permissions.DELETE_TEAM.require(actor)
    lock_specs()
    if users := ", ".join(team.tenants.values_list("name", flat=True)):
        raise EditConflictError(f"team {team.name} is in use. Take it out of these tenants first: {users}")
    audit(actor, "deleted team", team.name, detail=text_diff(team_text(team), ""))
    team.delete()


class GroupNaming(SpecModel):
    display_name: PlainName | None = None
    """What pages call the group. Leave it out to use the provider's name."""


@transaction.atomic
def name_group(actor: Actor, group: ProviderGroup, naming: GroupNaming) -> None:
    permissions.NAME_GROUP.require(actor)
    if diff := text_diff(group.display_name, naming.display_name or ""):
        group.display_name = naming.display_name or ""
        group.save(update_fields=["display_name"])
        audit(actor, "named group", group.name, detail=diff)
