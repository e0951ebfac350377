"""Scheduling profiles. The worker turns all of them into one configuration for the second scheduler."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from uuid import uuid4

from django.db import transaction

from tenants import permissions
from tenants.actions.base import EditConflictError, after_commit, audit, check_revision
from tenants.actions.revisions import lock_specs
from tenants.declared.drafts import ProfileDraft
from tenants.manifests.diffs import text_diff
from tenants.manifests.reader import to_yaml
from tenants.manifests.warnings import advise_on_profile
from tenants.models import SchedulingProfile
from tenants.permissions import CLUSTER_ACTOR, Actor, AnyActor
from tenants.queries.profiles import users_by_profile
from tenants.runtime.queue import Task
from tenants.spec.errors import FieldError, InvalidError
from tenants.spec.merging import Spec

# The configuration must fit in an annotation, along with deleted profiles that pods still wait for.
MOST_PROFILES, MOST_BYTES = 100, 64 * 1024


@dataclass(frozen=True)
class SavedProfile:
    profile: SchedulingProfile
    created: bool
    diff: str
    warnings: list[str]


def profile_text(profile: SchedulingProfile) -> str:
    return to_yaml(profile.parsed.as_written()) if profile.pk else ""


def _store(actor: AnyActor, action: str, profile: SchedulingProfile, spec: Spec) -> str:
    before = profile_text(profile)
    profile.spec, profile.revision = spec, uuid4()
    profile.save()
    diff = text_diff(before, profile_text(profile))
    audit(actor, f"{action} scheduling profile", profile.name, detail=diff)
    after_commit(Task.CONFIGURE_SCHEDULER, "")
    return diff


def _check_size(draft: ProfileDraft) -> None:
    others = SchedulingProfile.objects.exclude(name=draft.name).values_list("spec", flat=True)
    specs = [*others, draft.spec.as_written()]
    if len(specs) > MOST_PROFILES or len(json.dumps(specs)) > MOST_BYTES:
        limit = f"there can be {MOST_PROFILES} scheduling profiles, of {MOST_BYTES // 1024} KiB in all"
        raise InvalidError([FieldError("", f"{limit}; delete one that is not in use")])


@transaction.atomic
def save_profile(
    actor: Actor, draft: ProfileDraft, based_on: str | None = None, *, dry_run: bool = False
) -> SavedProfile:
    permissions.CHANGE_PROFILE.require(actor)
    lock_specs()
    existing = SchedulingProfile.objects.filter(name=draft.name).first()
    check_revision("scheduling profile", draft.name, existing.revision if existing else None, based_on)
    warnings, spec = list(map(str, advise_on_profile(draft.spec))), draft.spec.as_written()
    if existing and existing.spec == spec:
        return SavedProfile(existing, False, "", warnings)
    _check_size(draft)
    profile = existing or SchedulingProfile(name=draft.name)
    diff = _store(actor, "changed" if existing else "created", profile, spec)
    transaction.set_rollback(dry_run)
    return SavedProfile(profile, not existing, diff, warnings)


@transaction.atomic
def delete_profile(actor: Actor, profile: SchedulingProfile) -> None:
    permissions.DELETE_PROFILE.require(actor)
    lock_specs()
    if users := users_by_profile().get(profile.name):
        raise EditConflictError(f"scheduling profile {profile} is in use. Give these another first: {users}")
    audit(actor, "deleted scheduling profile", profile.name, detail=text_diff(profile_text(profile), ""))
    profile.delete()
    after_commit(Task.CONFIGURE_SCHEDULER, "")


def import_profiles(published: Mapping[str, Spec]) -> None:
    """Copies the scheduler's profiles into a restored database, whose own may be out of date."""
    for name, spec in published.items():
        profile = SchedulingProfile.objects.filter(name=name).first() or SchedulingProfile(name=name)
        if profile.spec != spec:
            _store(CLUSTER_ACTOR, "imported", profile, spec)
