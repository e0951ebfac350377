"""Expands a declared spec's plan, teams and approved requests into the effective spec for the cluster."""

from collections.abc import Mapping
from dataclasses import dataclass

from tenants.declared.copies import copy_overrides
from tenants.declared.environments import rule_overrides
from tenants.declared.expansion import on_top_of, teams_named, write_out_teams
from tenants.declared.limits import raise_limits
from tenants.declared.patches import overrides
from tenants.declared.quotas import item_overrides, items_of, with_items
from tenants.declared.spec import DeclaredSpec
from tenants.declared.three_way import three_way
from tenants.declared.variables import clashing_keys, with_causes
from tenants.models import Plan, Team, Tenant
from tenants.queries.profiles import check_profile
from tenants.spec.errors import FieldError, InvalidError, invalid, validate
from tenants.spec.merging import Spec
from tenants.spec.tenant import TenantSpec, errors_on_save

_HELD = "this team came from a backup; an admin must check its members and save it"


@dataclass(frozen=True)
class Expansion:
    spec: TenantSpec
    plan: Plan | None
    teams: list[Team]
    resolved: Spec | None = None
    """For the status of a Tenant object whose own spec names the plan and the teams."""


def over_plan(plan: Plan | None, declared: Spec, name: str) -> Spec:
    """Merges the own values of the tenant `name` onto its plan. Teams are not expanded yet."""
    return on_top_of(plan.spec_for(name) if plan else {}, declared)


def _overrides(base: Spec, wanted: Spec, earlier: Spec) -> Spec:
    own, quotas = overrides(base, wanted, earlier), earlier.get("resourceQuotas", {})
    own = copy_overrides(rule_overrides(own, base, wanted, earlier), base, wanted, earlier)
    has_no_limits = not items_of(wanted) and (quotas is None or quotas.get("items", True) in (None, []))
    if not has_no_limits and (items_of(base) or None in _amounts(earlier)):
        return with_items(own, item_overrides(items_of(base), items_of(wanted), items_of(earlier)) or None)
    return own


def _amounts(spec: Spec) -> list[object]:
    return [text for item in items_of(spec) for text in (item.get("hard") or {}).values()]


def declared_for(
    plan: Plan | None, wanted: Spec, earlier: Spec, name: str, *, stored: bool = False
) -> DeclaredSpec:
    """The reverse of `over_plan`: what a tenant must declare to come out as wanted."""
    own = _overrides(plan.spec_for(name), wanted, earlier) if plan else wanted
    own = {key: value for key, value in own.items() if key != "plan"}
    return validate(DeclaredSpec, own | ({"plan": plan.name} if plan else {}), "spec", stored=stored)


def redeclared(tenant: Tenant, wanted: Spec) -> DeclaredSpec:
    """Like `declared_for`, but each unchanged part stays exactly as the tenant had written it."""
    plan, earlier, name = tenant.plan, tenant.declared, tenant.name
    before = declared_for(plan, over_plan(plan, earlier, name), earlier, name, stored=True).as_written()
    after = declared_for(plan, wanted, earlier, name).as_written()
    return validate(DeclaredSpec, three_way(before, after, earlier).document, "spec")


def find_plan(name: str | None, field: str = "spec.plan") -> Plan | None:
    plan = Plan.objects.filter(name=name).first() if name else None
    if name and plan is None:
        raise InvalidError([invalid(field, name, "there is no plan of this name")])
    return plan


def find_teams(named: Mapping[str, str]) -> list[Team]:
    return list(Team.objects.filter(name__in=named.values()).prefetch_related("members"))


def team_errors(named: Mapping[str, str], teams: list[Team]) -> list[FieldError]:
    held = {team.name: team.held for team in teams}
    return [
        invalid(path, name, _HELD if name in held else "there is no team of this name")
        for path, name in named.items()
        if held.get(name, True)
    ]


def _expand_teams(spec: Spec) -> list[Team]:
    teams = find_teams(named := teams_named(spec))
    if errors := team_errors(named, teams):
        raise InvalidError(errors)
    write_out_teams(spec, {team.name: team.member_names for team in teams})
    return teams


def with_grants(spec: Spec, tenant: Tenant | None) -> Spec:
    """Raises the limits to those of each approved quota request that is still in force."""
    for request in tenant.quota_requests.in_force() if tenant and tenant.pk else ():
        raise_limits(spec, request.granted)
    return spec


def for_manifest(declared: Spec, tenant: Tenant) -> Spec:
    """What to commit for this declared spec. Grants are written in, since a manifest's tenant has none."""
    plan, name = find_plan(declared.get("plan")), tenant.name
    wanted = with_grants(over_plan(plan, declared, name), tenant)
    if wanted == over_plan(plan, declared, name):
        return validate(DeclaredSpec, declared, "spec", stored=True).as_written()
    return declared_for(plan, wanted, declared, name, stored=True).as_written()


def check_expanded(spec: Spec, plan: Plan | None, tenant: Tenant) -> None:
    """Refuses the errors that the tenant's effective spec does not have yet."""
    if errors := errors_on_save(spec):
        # An error that an earlier release let in must not block a revocation, or an edit of the plan.
        known = {each.message for each in errors_on_save(tenant.effective or {})}
        if added := [each for each in errors if each.message not in known]:
            raise InvalidError(with_causes(added, plan.spec if plan else {}, tenant.name))
    if plan and (clashes := list(clashing_keys(plan.spec, tenant.name))):
        raise InvalidError(clashes)


def expand(declared: Spec, tenant: Tenant) -> Expansion:
    """Raises InvalidError when a plan, team or profile is missing, or the result has a new error."""
    plan = find_plan(declared.get("plan"))
    spec = with_grants(over_plan(plan, declared, tenant.name), tenant)
    spec.pop("plan", None)
    teams = _expand_teams(spec)
    check_expanded(spec, plan, tenant)
    check_profile(spec, tenant.effective)
    return Expansion(validate(TenantSpec, spec, "spec", stored=True), plan, teams)
