"""Applying a file of manifests."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from django.db import transaction
from django.db.models import Max
from pydantic import PrivateAttr

from tenants.actions.base import Actor
from tenants.actions.groups import SavedTeam, save_team, team_text
from tenants.actions.leaving import Access
from tenants.actions.plans import save_plan
from tenants.actions.revisions import lock_specs, spec_diff
from tenants.actions.tenants import save_tenant
from tenants.declared.bundle import Bundle
from tenants.declared.drafts import PlanDraft, TeamDraft
from tenants.manifests.diffs import text_diff
from tenants.models import Revision, Team, Tenant
from tenants.queries.lookups import Record
from tenants.spec.errors import FieldError, InvalidError

Result = Literal["created", "changed", "unchanged"]


class Outcome(Record):
    kind: Literal["Team", "Plan", "Tenant"]
    name: str
    result: Result
    diff: str


class Applied(Record):
    dry_run: bool
    results: list[Outcome]
    warnings: list[str]
    _access: list[Access] = PrivateAttr(default_factory=list)
    _tenants: dict[str, tuple[Tenant, str]] = PrivateAttr(default_factory=dict)

    @property
    def access(self) -> list[Access]:
        """What it does to each tenant's people. It is no part of the JSON."""
        return self._access

    @property
    def tenants(self) -> dict[str, tuple[Tenant, str]]:
        """Each that changed, also through a plan or a team: as it is afterwards, and its effective diff."""
        return self._tenants

    @property
    def digest(self) -> str:
        return hashlib.sha256(
            repr((self.results, [diff for _, diff in self.tenants.values()])).encode()
        ).hexdigest()


def _result(*, created: bool, diff: str) -> Result:
    return "created" if created else "changed" if diff else "unchanged"


def _apply_team(actor: Actor, draft: TeamDraft, keep_bindings: bool) -> tuple[Outcome, SavedTeam]:
    existing = Team.objects.filter(name=draft.name).first()
    before = team_text(existing) if existing else ""
    saved = save_team(actor, draft, keep_bindings=keep_bindings)
    diff = text_diff(before, team_text(saved.team))
    result = _result(created=saved.created, diff=diff)
    return Outcome(kind="Team", name=draft.name, result=result, diff=diff), saved


def _apply_plan(actor: Actor, draft: PlanDraft, warnings: list[str]) -> Outcome:
    saved = save_plan(actor, draft)
    warnings += [f"plan {draft.name}: {warning}" for warning in saved.warnings]
    if saved.tenants:
        warnings.append(f"plan {draft.name}: these tenants change with it: {', '.join(saved.tenants)}")
    return Outcome(
        kind="Plan", name=draft.name, result=_result(created=saved.created, diff=saved.diff), diff=saved.diff
    )


def _changed_since(revision: int) -> dict[str, tuple[Tenant, str]]:
    changed = {}
    for tenant in Tenant.objects.filter(past_revision__pk__gt=revision).distinct():
        if before := tenant.revisions.filter(pk__lte=revision).order_by("pk").last():
            changed[tenant.name] = tenant, spec_diff(before.effective, tenant.effective)
    return changed


@contextmanager
def _naming(what: str) -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        raise InvalidError(
            FieldError(each.field, f"{each.message} ({what})") for each in error.errors
        ) from None


@transaction.atomic
def apply_bundle(
    actor: Actor,
    bundle: Bundle,
    *,
    dry_run: bool = False,
    keep_bindings: bool = False,
    previewed: str | None = None,
) -> Applied:
    """All or nothing. Teams and plans go first, since tenants name them.

    `previewed` is a dry run's digest. If the outcome would now be another, this is a dry run too.
    """
    lock_specs()
    newest = Revision.objects.aggregate(pk=Max("pk", default=0))["pk"]
    results, warnings = [], list(bundle.warnings)
    access: list[Access] = []
    for name in sorted(bundle.teams):
        with _naming(f"team {name}"):
            outcome, team = _apply_team(actor, bundle.teams[name], keep_bindings)
        results.append(outcome)
        warnings += [f"team {name}: {warning}" for warning in team.warnings]
        access += team.access
    for name in sorted(bundle.plans):
        with _naming(f"plan {name}"):
            results.append(_apply_plan(actor, bundle.plans[name], warnings))
    for name in sorted(bundle.tenants):
        with _naming(f"tenant {name}"):
            saved = save_tenant(
                actor,
                name,
                bundle.tenants[name],
                metadata=bundle.metadata.get(name),
                keep_bindings=keep_bindings,
            )
        access += saved.access
        results.append(Outcome(kind="Tenant", name=name, result=saved.result, diff=saved.diff))
        warnings += [f"tenant {name}: {warning}" for warning in saved.warnings]
    applied = Applied(dry_run=dry_run, results=results, warnings=warnings)
    applied.access.extend(access)
    if previewed is not None:
        applied.tenants.update(_changed_since(newest))
        applied = applied.model_copy(update={"dry_run": dry_run or previewed != applied.digest})
    transaction.set_rollback(applied.dry_run)
    return applied
