"""Applying a file of manifests."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from django.db import transaction

from tenants.actions.base import Actor
from tenants.actions.groups import TeamDraft, save_team, team_text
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


def _result(*, created: bool, diff: str) -> Result:
    return "created" if created else "changed" if diff else "unchanged"


def _apply_team(actor: Actor, draft: TeamDraft) -> Outcome:
    existing = Team.objects.filter(name=draft.name).first()
    before = team_text(existing) if existing else ""
    team, created = save_team(actor, draft)
    diff = text_diff(before, team_text(team))
    return Outcome(kind="Team", name=draft.name, result=_result(created=created, diff=diff), diff=diff)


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
def apply_bundle(actor: Actor, bundle: Bundle, *, dry_run: bool = False) -> Applied:
    """All or nothing. Teams and plans go first, since tenants name them."""
    lock_specs()
    results, warnings = [], list(bundle.warnings)
    for name in sorted(bundle.teams):
        with _naming(f"team {name}"):
            results.append(_apply_team(actor, bundle.teams[name]))
    for name in sorted(bundle.plans):
        with _naming(f"plan {name}"):
            results.append(_apply_plan(actor, bundle.plans[name], warnings))
    for name in sorted(bundle.tenants):
        with _naming(f"tenant {name}"):
            saved = save_tenant(actor, name, bundle.tenants[name], metadata=bundle.metadata.get(name))
        results.append(Outcome(kind="Tenant", name=name, result=saved.result, diff=saved.diff))
        warnings += [f"tenant {name}: {warning}" for warning in saved.warnings]
    transaction.set_rollback(dry_run)
    return Applied(dry_run=dry_run, results=results, warnings=warnings)
