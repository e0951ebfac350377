"""Plans: limits and rules that many tenants share."""

from dataclasses import dataclass
from uuid import uuid4

from django.db import transaction

from tenants import permissions
from tenants.actions.base import EditConflictError, audit, check_revision
from tenants.actions.revisions import expand_again, lock_specs, spec_yaml
from tenants.config import config
from tenants.declared.drafts import PlanDraft
from tenants.declared.variables import StandIn, lookalikes
from tenants.manifests.diffs import text_diff
from tenants.manifests.reader import to_yaml
from tenants.manifests.warnings import advise
from tenants.models import Plan, Tenant
from tenants.permissions import Actor
from tenants.queries.profiles import check_profile
from tenants.queries.resolution import waiting_for
from tenants.queries.tree import check_tree, tree_specs
from tenants.spec.merging import Spec
from tenants.spec.tenant import stored_spec


@dataclass(frozen=True)
class SavedPlan:
    plan: Plan
    created: bool
    diff: str
    tenants: dict[str, str]
    """The diff of each tenant that changed with it."""
    untouched: list[str]
    """The plan's other tenants, which override whatever changed."""
    after: list[Tenant]
    """All the plan's tenants, as they are after the save."""
    warnings: list[str]


def _as_text(plan: Plan) -> str:
    head = {"description": plan.description, "ceiling": dict(sorted(plan.ceiling.items()))}
    return (to_yaml(head) if plan.pk else "") + spec_yaml(plan.spec)


def _warnings(spec: Spec) -> list[str]:
    stand_in = StandIn(spec)
    advice = advise(stored_spec(stand_in.spec), config().cluster_roles)
    return [*(stand_in.restored(str(each)) for each in advice), *lookalikes(spec)]


@transaction.atomic
def save_plan(
    actor: Actor,
    draft: PlanDraft,
    based_on: str | None = None,
    *,
    dry_run: bool = False,
    checks_tree: bool = True,
) -> SavedPlan:
    """Also updates the plan's tenants. If one of them would become invalid, nothing is saved."""
    permissions.CHANGE_PLAN.require(actor)
    lock_specs()
    existing = Plan.objects.filter(name=draft.name).first()
    check_revision("plan", draft.name, existing.revision if existing else None, based_on)
    plan = existing or Plan(name=draft.name)
    check_profile(draft.spec.as_written(), plan.spec)
    before, wanted = _as_text(plan), (draft.description, draft.spec.as_written(), draft.ceiling)
    warnings = _warnings(draft.spec.as_written())
    if existing and (plan.description, plan.spec, plan.ceiling) == wanted:
        return SavedPlan(plan, False, "", {}, [], [], warnings)
    (plan.description, plan.spec, plan.ceiling), plan.revision = wanted, uuid4()
    plan.save()
    diff = text_diff(before, _as_text(plan))
    tenants = list(dict.fromkeys([*plan.tenants.all(), *waiting_for(plan=plan.name)]))
    audit(actor, "changed plan" if existing else "created plan", plan.name, detail=diff)
    tree = tree_specs()
    diffs = expand_again(actor, "applied a changed plan to", tenants)
    if checks_tree:
        check_tree(tree)
    transaction.set_rollback(dry_run)
    untouched = [each.name for each in tenants if each.name not in diffs]
    return SavedPlan(plan, not existing, diff, diffs, untouched, tenants, warnings)


@transaction.atomic
def delete_plan(actor: Actor, plan: Plan) -> None:
    permissions.DELETE_PLAN.require(actor)
    lock_specs()
    if users := ", ".join(plan.tenants.values_list("name", flat=True)):
        raise EditConflictError(f"plan {plan.name} is in use. Give these tenants another first: {users}")
    audit(actor, "deleted plan", plan.name, detail=text_diff(_as_text(plan), ""))
    plan.delete()
