"""Applies a file of SchedulingProfile, Team, Plan, Tenant and PriceList manifests."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from tenants.actions.groups import SavedTeam, save_team, team_text
from tenants.actions.leaving import Access
from tenants.actions.plans import save_plan
from tenants.actions.prices import save_prices
from tenants.actions.profiles import save_profile
from tenants.actions.revisions import lock_specs, spec_diff
from tenants.actions.tenants import save_tenant
from tenants.costs.prices import PriceDraft, parse_start
from tenants.declared.bundle import Bundle
from tenants.declared.drafts import PlanDraft, TeamDraft
from tenants.manifests.diffs import text_diff
from tenants.models import Revision, Team, Tenant
from tenants.permissions import Actor
from tenants.queries.lookups import Record
from tenants.queries.tree import check_tree, tree_specs
from tenants.spec.errors import FieldError, InvalidError
from tenants.spec.inheritance import ancestry_in

Result = Literal["created", "changed", "unchanged"]
Kind = Literal["SchedulingProfile", "Team", "Plan", "Tenant", "PriceList"]


class Outcome(Record):
    kind: Kind
    name: str
    result: Result
    diff: str


@dataclass
class AppliedBundle:
    dry_run: bool
    results: list[Outcome]
    warnings: list[str]
    access: list[Access]
    tenants: dict[str, tuple[Tenant, str]] = field(default_factory=dict)
    """Each tenant that changed, also through a plan or a team: its new state, and its effective diff."""

    @property
    def digest(self) -> str:
        diffs = [diff for _, diff in self.tenants.values()]
        return hashlib.sha256(repr((self.results, diffs)).encode()).hexdigest()


def _outcome(kind: Kind, name: str, diff: str, *, created: bool) -> Outcome:
    result: Result = "created" if created else "changed" if diff else "unchanged"
    return Outcome(kind=kind, name=name, result=result, diff=diff)


def _apply_team(actor: Actor, draft: TeamDraft, keep_bindings: bool) -> tuple[Outcome, SavedTeam]:
    existing = Team.objects.filter(name=draft.name).first()
    before = team_text(existing) if existing else ""
    saved = save_team(actor, draft, keep_bindings=keep_bindings)
    return _outcome(
        "Team", draft.name, text_diff(before, team_text(saved.team)), created=saved.created
    ), saved


def _apply_plan(actor: Actor, draft: PlanDraft, warnings: list[str]) -> Outcome:
    saved = save_plan(actor, draft, checks_tree=False)
    warnings += [f"plan {draft.name}: {warning}" for warning in saved.warnings]
    if saved.tenants:
        warnings.append(f"plan {draft.name}: these tenants change with it: {', '.join(saved.tenants)}")
    return _outcome("Plan", draft.name, saved.diff, created=saved.created)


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
        errors = (FieldError(each.field, f"{each.message} ({what})") for each in error.errors)
        raise InvalidError(errors) from None


def _apply_prices(actor: Actor, drafts: dict[str, PriceDraft]) -> Iterator[Outcome]:
    """The earliest first, because a list is compared with the one before it."""
    starts = {
        name: parse_start(each.start) if each.start else timezone.now() for name, each in drafts.items()
    }
    for name in sorted(drafts, key=starts.__getitem__):
        with _naming(f"price list {name}"):
            saved = save_prices(actor, drafts[name])
        yield _outcome("PriceList", name, saved.diff, created=saved.created)


@transaction.atomic
def apply_bundle(
    actor: Actor,
    bundle: Bundle,
    *,
    dry_run: bool = False,
    keep_bindings: bool = False,
    previewed: str | None = None,
) -> AppliedBundle:
    """All or nothing. Each kind is applied before the kinds that name it, and a parent before its children.

    `previewed` is an earlier dry run's digest. If the outcome has changed since, nothing is saved.
    """
    lock_specs()
    newest = Revision.objects.aggregate(pk=Max("pk", default=0))["pk"]
    results, warnings, tree = [], list(bundle.warnings), tree_specs()
    access: list[Access] = []
    for name, draft in sorted(bundle.profiles.items()):
        with _naming(f"scheduling profile {name}"):
            profile = save_profile(actor, draft)
        results.append(_outcome("SchedulingProfile", name, profile.diff, created=profile.created))
        warnings += [f"scheduling profile {name}: {warning}" for warning in profile.warnings]
    for name in sorted(bundle.teams):
        with _naming(f"team {name}"):
            outcome, team = _apply_team(actor, bundle.teams[name], keep_bindings)
        results.append(outcome)
        warnings += [f"team {name}: {warning}" for warning in team.warnings]
        access += team.access
    for name in sorted(bundle.plans):
        with _naming(f"plan {name}"):
            results.append(_apply_plan(actor, bundle.plans[name], warnings))
    for name in sorted(bundle.tenants, key=lambda name: (len(ancestry_in(bundle.tenants, name).names), name)):
        with _naming(f"tenant {name}"):
            spec, metadata = bundle.tenants[name], bundle.metadata.get(name)
            saved = save_tenant(
                actor, name, spec, metadata=metadata, keep_bindings=keep_bindings, checks_tree=False
            )
        access += saved.access
        results.append(Outcome(kind="Tenant", name=name, result=saved.result, diff=saved.diff))
        warnings += [f"tenant {name}: {warning}" for warning in saved.warnings]
    check_tree(tree)
    results += _apply_prices(actor, bundle.prices)
    applied = AppliedBundle(dry_run, results, warnings, access)
    if previewed is not None:
        applied.tenants = _changed_since(newest)
        applied.dry_run |= previewed != applied.digest
    transaction.set_rollback(applied.dry_run)
    return applied
