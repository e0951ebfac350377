"""Applying a file of manifests."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from django.db import transaction
from pydantic import PrivateAttr

from tenants.actions.base import Actor
from tenants.actions.groups import SavedTeam, TeamDraft, save_team, team_text
from tenants.actions.leaving import Access
from tenants.actions.plans import PlanDraft, save_plan
from tenants.actions.revisions import lock_specs
from tenants.actions.tenants import save_tenant
from tenants.declared.bundle import Bundle
from tenants.diffs import text_diff
from tenants.models import Team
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

    @property
    def access(self) -> list[Access]:
        """What it does to each tenant's people. It is no part of the JSON."""
        return self._access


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
    actor: Actor, bundle: Bundle, *, dry_run: bool = False, keep_bindings: bool = False
) -> Applied:
    """All or nothing. Teams and plans go first, since tenants name them."""
    lock_specs()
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
    transaction.set_rollback(dry_run)
    applied = Applied(dry_run=dry_run, results=results, warnings=warnings)
    applied.access.extend(access)
    return applied
