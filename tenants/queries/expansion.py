"""Expands a declared spec's plan, teams and approved requests into the effective spec for the cluster."""

from dataclasses import dataclass

from tenants.declared.environments import rule_overrides, with_combined_rules
from tenants.declared.limits import raise_limits
from tenants.declared.patches import overrides
from tenants.declared.quotas import item_overrides, items_of, merged_items, with_items
from tenants.declared.size import MOST_SUBJECTS
from tenants.declared.spec import DeclaredSpec, subject_lists
from tenants.declared.three_way import three_way
from tenants.models import Plan, Team, Tenant
from tenants.queries.profiles import check_profile
from tenants.spec.errors import FieldError, InvalidError, invalid, validate
from tenants.spec.merging import Spec, merged
from tenants.spec.tenant import TenantSpec, errors_on_save

_HELD = "this team came from a backup; an admin must check its members and save it"


@dataclass(frozen=True)
class Expansion:
    spec: TenantSpec
    plan: Plan | None
    teams: list[Team]


def over_plan(plan: Plan | None, declared: Spec) -> Spec:
    """Merges the tenant's own values onto its plan. Teams are not expanded yet."""
    base = plan.spec if plan else {}
    spec = with_combined_rules(merged(base, declared), base, declared)
    if items_of(base) and items_of(declared):
        return with_items(spec, merged_items(items_of(base), items_of(declared)))
    return spec


def _overrides(plan: Plan, wanted: Spec, earlier: Spec) -> Spec:
    own, quotas = overrides(plan.spec, wanted, earlier), earlier.get("resourceQuotas", {})
    own = rule_overrides(own, plan.spec, wanted, earlier)
    has_no_limits = not items_of(wanted) and (quotas is None or quotas.get("items", True) in (None, []))
    if not has_no_limits and (items_of(plan.spec) or None in _amounts(earlier)):
        return with_items(
            own, item_overrides(items_of(plan.spec), items_of(wanted), items_of(earlier)) or None
        )
    return own


def _amounts(spec: Spec) -> list[object]:
    return [text for item in items_of(spec) for text in (item.get("hard") or {}).values()]


def declared_for(plan: Plan | None, wanted: Spec, earlier: Spec, *, stored: bool = False) -> DeclaredSpec:
    """The reverse of `over_plan`: what a tenant must declare to come out as wanted."""
    own = _overrides(plan, wanted, earlier) if plan else wanted
    own = {key: value for key, value in own.items() if key != "plan"}
    return validate(DeclaredSpec, own | ({"plan": plan.name} if plan else {}), "spec", stored=stored)


def redeclared(tenant: Tenant, wanted: Spec) -> DeclaredSpec:
    """Like `declared_for`, but each unchanged part stays exactly as the tenant had written it."""
    plan, earlier = tenant.plan, tenant.declared
    before = declared_for(plan, over_plan(plan, earlier), earlier, stored=True).as_written()
    after = declared_for(plan, wanted, earlier).as_written()
    return validate(DeclaredSpec, three_way(before, after, earlier).document, "spec")


def find_plan(name: str | None, field: str = "spec.plan") -> Plan | None:
    plan = Plan.objects.filter(name=name).first() if name else None
    if name and plan is None:
        raise InvalidError([invalid(field, name, "there is no plan of this name")])
    return plan


def _expand_teams(spec: Spec) -> list[Team]:
    named = {
        f"{path}[{index}].name": subject["name"]
        for path, subjects in subject_lists(spec)
        for index, subject in enumerate(subjects)
        if subject["kind"] == "Team"
    }
    found = Team.objects.filter(name__in=named.values()).prefetch_related("members")
    members = {team.name: team.member_names for team in found}
    if missing := {path: name for path, name in named.items() if name not in members}:
        raise InvalidError(invalid(*place, "there is no team of this name") for place in missing.items())
    held = {team.name for team in found if team.held}
    if stale := {path: name for path, name in named.items() if name in held}:
        raise InvalidError(invalid(*place, _HELD) for place in stale.items())
    if sum(len(members[name]) for name in named.values()) > MOST_SUBJECTS:
        raise InvalidError([FieldError("spec", f"its teams may stand for {MOST_SUBJECTS} people at most")])

    def people(subject: Spec) -> list[Spec]:
        if subject["kind"] != "Team":
            return [subject]
        return [subject | {"kind": "User", "name": name} for name in members[subject["name"]]]

    for _, subjects in subject_lists(spec):
        subjects[:] = [person for subject in subjects for person in people(subject)]
    return list(found)


def with_grants(spec: Spec, tenant: Tenant | None) -> Spec:
    """Raises the limits to those of each approved quota request that is still in force."""
    for request in tenant.quota_requests.in_force() if tenant and tenant.pk else ():
        raise_limits(spec, request.granted)
    return spec


def expand(declared: Spec, tenant: Tenant | None = None) -> Expansion:
    """Raises InvalidError when a plan, team or profile is missing, or the result has a new error."""
    plan = find_plan(declared.get("plan"))
    spec = with_grants(over_plan(plan, declared), tenant)
    spec.pop("plan", None)
    teams = _expand_teams(spec)
    if errors := errors_on_save(spec):
        # An error that an earlier release let in must not block a revocation, or an edit of the plan.
        known = {each.message for each in errors_on_save(tenant.effective or {})} if tenant else set()
        if added := [each for each in errors if each.message not in known]:
            raise InvalidError(added)
    check_profile(spec, tenant.effective if tenant else None)
    return Expansion(validate(TenantSpec, spec, "spec", stored=True), plan, teams)
