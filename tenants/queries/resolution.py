"""Looks up the plan and the teams that a Tenant object's spec names.

The cluster has accepted that spec already, so nothing here refuses it. What is missing becomes a problem in
the status, and all the rest still takes effect.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

from tenants.declared.expansion import teams_named
from tenants.declared.objects import has_references, with_resolved
from tenants.declared.size import check_size
from tenants.declared.spec import subject_lists
from tenants.declared.variables import escaped
from tenants.models import Plan, Tenant
from tenants.queries.expansion import Expansion, check_expanded, find_plan, find_teams, team_errors
from tenants.spec.errors import InvalidError
from tenants.spec.merging import Spec, merged
from tenants.spec.status import Resolved, ResolvedPlan
from tenants.spec.tenant import stored_spec

_MOST_PROBLEMS = 5


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        problems += map(str, error.errors)


def _last_plan(tenant: Tenant, in_cluster: Spec) -> ResolvedPlan | None:
    """What stays in force while the named plan cannot be used, so that a typo stops no pod."""
    if plan := Resolved.model_validate(tenant.resolved or in_cluster).plan:
        return plan
    if not tenant.pk or tenant.declared.get("plan"):
        return None
    spec = deepcopy(tenant.effective)
    for _, subjects in subject_lists(spec):
        subjects.clear()
    own = dict.fromkeys(("owners", "members", "additionalRoleBindings", "cordoned"))
    if "namespaceOptions" in spec:
        spec["namespaceOptions"].pop("caps", None)
    return ResolvedPlan(spec=escaped(merged(spec, own)))


def resolve(declared: Spec, tenant: Tenant, in_cluster: Spec | None = None) -> Expansion:
    """`in_cluster` is the object's `status.resolved`, for a tenant of which the database has none."""
    if not has_references(declared):
        return Expansion(stored_spec(declared), None, [])
    named, name = teams_named(declared), tenant.name
    teams, plan = find_teams(named), None
    problems, resolved = list(map(str, team_errors(named, teams))), Resolved()
    with _noting(problems):
        wanted = Resolved(teams={team.name: team.member_names for team in teams if not team.held})
        check_size(tenant.effective or {}, with_resolved(declared, name, wanted))
        resolved = wanted
    if declared.get("plan"):
        resolved = resolved.model_copy(update={"plan": _last_plan(tenant, in_cluster or {})})
        with _noting(problems):
            if plan := find_plan(declared["plan"]):
                resolved = _with_plan(resolved, plan, declared, tenant)
    spec = stored_spec(with_resolved(declared, name, resolved))
    written = resolved.model_copy(update={"problems": problems[:_MOST_PROBLEMS]})
    return Expansion(spec, plan, teams, written.model_dump(exclude_defaults=True))


def _with_plan(resolved: Resolved, plan: Plan, declared: Spec, tenant: Tenant) -> Resolved:
    wanted = resolved.model_copy(update={"plan": ResolvedPlan(name=plan.name, spec=plan.spec)})
    spec = with_resolved(declared, tenant.name, wanted)
    check_expanded(spec, plan, tenant)
    check_size(tenant.effective or {}, spec)
    return wanted


def waiting_for(*, plan: str = "", team: str = "") -> list[Tenant]:
    """The tenants whose manifests name this plan or team, and may have been applied before it existed."""
    found = Tenant.objects.filter(resolved__has_key="problems")
    return [
        each
        for each in found
        if each.declared.get("plan") == plan or team in teams_named(each.declared).values()
    ]
