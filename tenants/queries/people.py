"""People by name. Someone can be given access before they first log in, so a name need have no account."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from tenants.declared.spec import DeclaredSpec, subject_lists
from tenants.models import ApiToken, CreatorGrant, Grant, ProviderGroup, Team, TeamMember, Tenant, User
from tenants.queries.expansion import over_plan
from tenants.spec.base import STORED
from tenants.spec.merging import Spec
from tenants.spec.people import SERVICE_ACCOUNT_PREFIX, BindingSubject, Subject


def accounts_named(*names: str) -> QuerySet[User]:
    return User.objects.filter(Q(name_in_cluster__in=names) | Q(identity__in=names))


def tokens_known_to(name: str) -> QuerySet[ApiToken]:
    """The person's own tokens, the service tokens that they issued, and the tokens made with either."""
    accounts = accounts_named(name)
    theirs = ApiToken.objects.filter(Q(user__in=accounts) | Q(issued_by__in=accounts))
    return ApiToken.objects.filter(Q(pk__in=theirs) | Q(made_with__in=theirs)).select_related("user")


def only_as_creator(user: User) -> list[tuple[str, list[str]]]:
    """The tenants of which the user sees nothing but some environments, and those environments."""
    tenants = Tenant.objects.with_creator(user).exclude(pk__in=Tenant.objects.visible_to(user))
    return [(each.name, each.environments_of(user)) for each in tenants]


def owner_emails(tenant: Tenant) -> list[str]:
    """The addresses of the owners who have logged in."""
    users = [owner.name for owner in tenant.spec.owners if owner.kind != "Group"]
    groups = [owner.name for owner in tenant.spec.owners if owner.kind == "Group"]
    owners = User.objects.filter(Q(name_in_cluster__in=users) | Q(provider_groups__name__in=groups))
    return list(owners.filter(is_active=True).values_list("email", flat=True))


def _with_roles(kind: str) -> dict[str, list[str]]:
    """Maps each user or group that has a role to the tenants that give it one."""
    found = defaultdict(set)
    for model in (Grant, CreatorGrant):
        for name, tenant in model.objects.filter(kind=kind).values_list("name", "tenant__name"):
            found[name].add(tenant)
    # Additional role bindings do not show the tenant in the portal, so they have no Grant.
    for tenant, bindings in Tenant.objects.values_list("name", "effective__additionalRoleBindings"):
        for subject in (each for binding in bindings or () for each in binding.get("subjects") or ()):
            sort, name = BindingSubject.model_validate(subject, context=STORED).principal
            if sort == kind:
                found[name].add(tenant)
    return {name: sorted(tenants) for name, tenants in found.items()}


def known_names(query: str = "") -> list[str]:
    accounts = User.objects.filter(Q(name_in_cluster__icontains=query) | Q(display_name__icontains=query))
    names = {name or identity for name, identity in accounts.values_list("name_in_cluster", "identity")}
    named = (*_with_roles("User"), *TeamMember.objects.values_list("name", flat=True))
    return sorted(names.union(name for name in named if query.lower() in name.lower()))


def search_teams(query: str) -> QuerySet[Team]:
    holding = TeamMember.objects.filter(name__icontains=query).values("team")
    return Team.objects.filter(Q(name__icontains=query) | Q(pk__in=holding)).prefetch_related("members")


def search_groups(query: str) -> list[ProviderGroup]:
    """A group that a tenant names but no login has shown is an unsaved instance, without `size`."""
    groups = {name: ProviderGroup(name=name) for name in _with_roles("Group")}
    groups |= {each.name: each for each in ProviderGroup.objects.annotate(size=Count("people"))}
    return [
        group
        for name, group in sorted(groups.items())
        if query.lower() in name.lower() or query.lower() in group.display_name.lower()
    ]


def display_names(subjects: Iterable[Subject]) -> dict[tuple[str, str], str]:
    """The display names that admins have given to these subjects' groups, by kind and name."""
    groups = ProviderGroup.objects.filter(name__in={each.name for each in subjects}).exclude(display_name="")
    return {("Group", group.name): group.display_name for group in groups}


def with_tenants(groups: list[ProviderGroup]) -> list[tuple[ProviderGroup, list[str]]]:
    tenants = _with_roles("Group")
    return [(group, tenants.get(group.name, [])) for group in groups]


def with_accounts(names: list[str]) -> list[tuple[str, User | None]]:
    accounts = {user.handle: user for user in accounts_named(*names).order_by("last_login")}
    return [(name, accounts.get(name)) for name in names]


def is_for(name: str, subject: Spec) -> bool:
    # A binding may give a service account by its short name and its namespace.
    is_short = subject["kind"] == "ServiceAccount" and subject.get("namespace")
    prefix = f"{SERVICE_ACCOUNT_PREFIX}{subject['namespace']}:" if is_short else ""
    return subject["kind"] not in ("Group", "Team") and name == prefix + subject["name"]


def _mentions(spec: Spec, name: str) -> bool:
    return any(is_for(name, each) for _, subjects in subject_lists(spec) for each in subjects)


@dataclass(frozen=True)
class TenantRole:
    tenant: Tenant
    role: str
    kind: str
    through: str
    """The kind and name of the subject that gives the role."""
    namespaces: list[str]
    environments: list[str]
    """If both are empty, the role is held in every namespace of the tenant."""

    @property
    def is_in_own_spec(self) -> bool:
        return _mentions(self.tenant.declared, self.through)

    @property
    def outlives_removal(self) -> bool:
        if self.kind in ("Group", "Team"):
            return self.kind == "Group"
        tenant = self.tenant
        if self.is_in_own_spec:
            return tenant.source == Tenant.Source.MANIFEST
        # A name that a plan makes from the tenant's cannot be taken out for one tenant.
        return not (tenant.plan and _mentions(tenant.plan.spec, self.through))


@dataclass(frozen=True)
class Person:
    name: str
    account: User | None
    groups: list[ProviderGroup]
    teams: list[Team]
    reach: list[TenantRole]
    tokens: list[ApiToken]

    @property
    def is_known(self) -> bool:
        return bool(self.account or self.teams or self.reach)

    @property
    def sole_owner_of(self) -> list[str]:
        """The tenants that their removal would leave with no owner."""
        owned = {each.tenant for each in self.reach if each.role == "owner" and not each.outlives_removal}
        alone = {("User", self.name)}
        return sorted(each.name for each in owned if {one.principal for one in each.spec.owners} == alone)


def _roles(tenant: Tenant) -> Iterator[TenantRole]:
    spec = DeclaredSpec.model_validate(over_plan(tenant.plan, tenant.declared, tenant.name), context=STORED)
    for owner in spec.owners:
        yield TenantRole(tenant, "owner", owner.kind, owner.name, [], [])
    for member in spec.members:
        yield TenantRole(
            tenant, member.role, member.kind, member.name, member.namespaces or [], member.environments or []
        )
    for environment, creator in spec.creators():
        yield TenantRole(tenant, "creator", creator.kind, creator.name, [], [environment])
    for binding in spec.additional_role_bindings:
        for subject in binding.subjects:
            yield TenantRole(
                tenant,
                binding.cluster_role_name,
                subject.kind,
                subject.principal[1],
                [],
                binding.environments or [],
            )


def find_person(name: str) -> Person:
    accounts = accounts_named(name)
    groups = list(ProviderGroup.objects.filter(people__in=accounts).distinct())
    teams = list(Team.objects.filter(members__name=name))
    theirs = {("User", name), ("ServiceAccount", name)}
    theirs |= {("Group", group.name) for group in groups} | {("Team", team.name) for team in teams}
    roles = (role for tenant in Tenant.objects.select_related("plan") for role in _roles(tenant))
    reach = [role for role in roles if (role.kind, role.through) in theirs]
    account = accounts.order_by("last_login").last()
    if account and account.scope and (token := account.tokens.first()) and token.tenant:
        reach.append(TenantRole(token.tenant, "creator", "Token", name, [], [token.environment]))
    return Person(name, account, groups, teams, reach, list(tokens_known_to(name)))
