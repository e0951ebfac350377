"""Who may do what. Actions check here before a write, views before a read, and the worker before it acts.

Lists are filtered in SQL instead, by each model's `visible_to`. Views fetch a tenant through that filter
first, so that a hidden tenant gets the same 404 as a missing one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.core.exceptions import PermissionDenied

from tenants.config import config
from tenants.spec.people import Subject

if TYPE_CHECKING:  # the models import this module
    from tenants.models import Tenant, User


class NotAllowedError(PermissionDenied):
    pass


@dataclass(frozen=True)
class Actor:
    """A person or a service account. `source` is the way they came in: an AuditEntry.Source."""

    user: User
    source: str

    def __post_init__(self) -> None:
        if self.user is None:
            raise TypeError("an Actor needs a user. Allotment itself acts as a SystemActor")

    def __str__(self) -> str:
        return str(self.user)


@dataclass(frozen=True)
class SystemActor:
    """Allotment itself, or whoever runs its commands. Has every permission."""

    source: str
    user = None

    def __str__(self) -> str:
        return "Allotment"


AnyActor = Actor | SystemActor
CLUSTER_ACTOR = SystemActor("cluster")


@dataclass(frozen=True)
class Permission:
    rule: Callable[[User, Tenant | None, str], bool]
    """Takes the user, the tenant if there is one, and the name of the target."""
    refusal: str

    def allows(self, user: User, tenant: Tenant | None = None, target: str = "") -> bool:
        return self.rule(user, tenant, target)

    def reason(self, user: User, tenant: Tenant | None = None, target: str = "") -> str:
        """Why the user is refused. Empty if they are allowed."""
        if self.allows(user, tenant, target):
            return ""
        above = f" and the owners of {tenant.parent_id}" if tenant and tenant.parent_id else ""
        words = {"user": user, "tenant": tenant, "target": target, "portal": config().public_url}
        return self.refusal.format(**words, and_parents_owners=above)

    def require(self, actor: AnyActor, tenant: Tenant | None = None, target: str = "") -> None:
        if not isinstance(actor, SystemActor) and (reason := self.reason(actor.user, tenant, target)):
            raise NotAllowedError(reason)


def _is_among(user: User, tenant: Tenant, subjects: Iterable[Subject]) -> bool:
    """A held tenant came from a backup, so its owners and members may be out of date."""
    return not tenant.held and not user.principals.isdisjoint(each.principal for each in subjects)


def _is_admin(user: User, *_: object) -> bool:
    return user.is_admin


def _owns(user: User, tenant: Tenant | None, *_: object) -> bool:
    return user.is_admin or bool(tenant and _is_among(user, tenant, tenant.spec.owners))


def _is_unfrozen(user: User, tenant: Tenant | None, *_: object) -> bool:
    return user.is_admin or bool(tenant and not tenant.is_cordoned)


def _owns_uncordoned(user: User, tenant: Tenant | None, *_: object) -> bool:
    return _owns(user, tenant) and _is_unfrozen(user, tenant)


def held_by(user: User, levels: Sequence[Tenant]) -> list[Tenant]:
    """Of a tenant's ancestors, those up to the highest that the user owns."""
    owned = [index for index, each in enumerate(levels) if _is_among(user, each, each.spec.owners)]
    return list(levels[: owned[-1] + 1]) if owned else []


def _owns_above(user: User, tenant: Tenant | None, *_: object) -> bool:
    return user.is_admin or bool(tenant and not tenant.held and held_by(user, tenant.ancestors))


def _owns_it_or_above(user: User, tenant: Tenant | None, *_: object) -> bool:
    return _owns(user, tenant) or _owns_above(user, tenant)


def _sees(user: User, tenant: Tenant | None, *_: object) -> bool:
    is_theirs = tenant and _is_among(user, tenant, tenant.spec.owners + tenant.spec.members)
    return user.sees_all or bool(is_theirs) or _owns_above(user, tenant)


def _sees_below(user: User, tenant: Tenant | None, *_: object) -> bool:
    return user.sees_all or _owns_it_or_above(user, tenant)


def _creates(user: User, tenant: Tenant | None, *_: object) -> bool:
    return _owns(user, tenant) or bool(tenant and tenant.environments_of(user))


def _is_creator_of(user: User, tenant: Tenant | None, namespace: str) -> bool:
    theirs = tenant.environments_of(user) if tenant else []
    return bool(tenant and theirs and tenant.namespace_environments.get(namespace) in theirs)


def _manages(user: User, tenant: Tenant | None, namespace: str) -> bool:
    return _owns(user, tenant) or _is_creator_of(user, tenant, namespace)


def _sees_into(user: User, tenant: Tenant | None, namespace: str) -> bool:
    if user.sees_all or _is_creator_of(user, tenant, namespace) or _owns_above(user, tenant):
        return True
    return bool(tenant and _sees(user, tenant) and tenant.gives_role(user, namespace))


def _holds(user: User, tenant: Tenant | None, holder: str) -> bool:
    """`tenant` is that of an environment's token."""
    return _owns(user, tenant) or user.identity == holder


def _admins(action: str) -> Permission:
    return Permission(_is_admin, f"only admins can {action}")


def _parents_owners(action: str) -> Permission:
    return Permission(_owns_above, f"only admins{{and_parents_owners}} can {action}")


def _owners(action: str) -> Permission:
    return Permission(_owns, f"only admins and the owners of {{tenant}} can {action}")


READ_ALL = Permission(lambda user, *_: user.sees_all, "only admins and auditors can see this")
READ_TENANT = Permission(_sees, "no such tenant")
READ_NAMESPACE = Permission(_sees_into, "your role in {tenant} does not cover namespace {target}")
READ_BINDINGS = Permission(_sees_below, READ_ALL.refusal)
READ_CHILDREN = Permission(_sees_below, "only admins, auditors and the owners of {tenant} can see this")
READ_TOKENS = Permission(lambda user, tenant, _: user.sees_all or _owns(user, tenant), READ_CHILDREN.refusal)
MAKE_TOKEN = Permission(lambda user, *_: not user.scope, "an environment's token cannot make tokens")
REVOKE_TOKEN = Permission(_holds, "only its holder or an admin can revoke a token")

ACT_AS_OWNER = Permission(_owns_it_or_above, "only admins and the owners of {tenant} can do this")
CREATE_CHILD = Permission(_owns_it_or_above, "only admins and the owners of {tenant} can give it a child")
REMOVE_FINALIZER = _owners("remove a finalizer")
REQUEST_QUOTA = _owners("ask for more quota")
MANAGE_TOKENS = _owners("make an environment's token")
WITHDRAW_REQUEST = _owners("withdraw its request")
# The webhook's own words, so that REST and kubectl refuse alike.
MANAGE_NAMESPACES = Permission(_owns, "{user.handle} does not own a tenant named {tenant}. See {portal}/")
# These two also allow creators. `create_namespace` then checks the environment.
CREATE_NAMESPACE = Permission(_creates, MANAGE_NAMESPACES.refusal)
MANAGE_NAMESPACE = Permission(_manages, MANAGE_NAMESPACES.refusal)
"""For one existing namespace, which is the target: owners, and the creators of its environment."""
# The same two, in words for a page.
_NOT_A_CREATOR = "only admins, the owners of {tenant} and an environment's creators can do this"
ACT_AS_CREATOR = Permission(_creates, _NOT_A_CREATOR)
ACT_ON_NAMESPACE = Permission(_manages, _NOT_A_CREATOR)
SAVE_TENANT = Permission(
    _owns_it_or_above,
    "{user} does not own a tenant named {target}, and only admins can create one with no parent",
)
CHANGE_TENANT = Permission(_owns_uncordoned, "tenant {tenant} is cordoned, so only an admin can change it")
PASS_CORDON = Permission(_is_unfrozen, CHANGE_TENANT.refusal)
"""Actions require this on top of the permissions that a parent's owners have."""

CREATE_TENANT = _admins("create a tenant")
MANAGE_TENANT = _parents_owners("manage a tenant")
EDIT_YAML = _parents_owners("edit a tenant as YAML")
CHANGE_LABELS = _admins("change a tenant's labels and annotations")
CHOOSE_PLAN = _parents_owners("change a tenant's plan")
PREVIEW_CHANGE = _parents_owners("preview a change")
REVERT_TENANT = _parents_owners("revert a tenant")
SWITCH_SOURCE = _admins("switch a tenant's source")
DELETE_TENANT = _parents_owners("delete a tenant")
OFFBOARD_TENANT = _parents_owners("offboard a tenant")
CANCEL_OFFBOARDING = _parents_owners("cancel an offboarding")
OVERRULE_ADMIN = _admins("cancel an offboarding that an admin began")
IMPORT_MANIFESTS = _admins("import manifests")
ADOPT_NAMESPACE = _admins("adopt a namespace")
MOVE_NAMESPACE = _admins("move a namespace")
RELEASE_NAMESPACE = _admins("release a namespace")
CHANGE_ENVIRONMENT = _admins("change a namespace's environment")
EDIT_ENVIRONMENT = _parents_owners("add, change or remove an environment")
DECIDE_REQUEST = _parents_owners("approve or decline a request")
CHANGE_PLAN = _admins("change a plan")
DELETE_PLAN = _admins("delete a plan")
CHANGE_PROFILE = _admins("change a scheduling profile")
DELETE_PROFILE = _admins("delete a scheduling profile")
CHANGE_PRICES = _admins("change the prices")
CHANGE_TEAM = _admins("change a team")
DELETE_TEAM = _admins("delete a team")
NAME_GROUP = _admins("name a group")
REMOVE_PERSON = _admins("remove a person")
READMIT_PERSON = _admins("let a person back in")
UNBIND_PERSON = _admins("take a person out of role bindings")
ADD_REMOVED_PERSON = Permission(_is_admin, "an admin has removed {target}, so owners cannot add them")
MAKE_SERVICE_TOKEN = _admins("make a service token")


def readable_namespaces(user: User, tenant: Tenant) -> list[str] | None:
    """The namespaces that a member's roles are limited to. None if the user can read all of them."""
    theirs = [each for each in tenant.spec.role_assignments() if each.principal in user.principals]
    if user.sees_all or any(each.is_everywhere for each in theirs) or _owns_above(user, tenant):
        return None
    named = {name for each in theirs for name in each.namespaces or ()}
    if environments := {name for each in theirs for name in each.environments or ()}:
        named.update(tenant.namespaces.filter(environment__in=environments).values_list("name", flat=True))
    return sorted(named)


def role_cover(user: User, tenant: Tenant) -> Callable[[str, str], bool] | None:
    """Like `readable_namespaces`, for namespaces that may be gone: it takes a name and an environment."""
    if user.sees_all:
        return None
    theirs = [each for each in tenant.spec.role_assignments() if each.principal in user.principals]
    if any(each.is_everywhere for each in theirs):
        return None
    return lambda namespace, environment: any(each.covers(namespace, environment) for each in theirs)


def sees_environment(user: User, tenant: Tenant, environment: str) -> bool:
    """Whether the user may learn of the environment and of its namespaces' names."""
    return _sees(user, tenant) or environment in tenant.environments_of(user)


def confined_to(user: User, tenant: Tenant) -> list[str]:
    """The only environments in which the user may create namespaces. Empty for an owner, or a stranger."""
    return [] if _owns(user, tenant) else tenant.environments_of(user)


def recheck(permission: Permission, author: User, tenant: Tenant | None, target: str = "") -> str:
    """Why a queued operation may no longer run on behalf of its author. Empty if it may."""
    reason = permission.reason(author, tenant, target)
    is_a_root = permission.rule is _owns_above and not (tenant and tenant.parent_id)
    return (
        f"{author} is no longer an admin"
        if reason and (permission.rule is _is_admin or is_a_root)
        else reason
    )


def recheck_offboarding(author: User, tenant: Tenant | None) -> str:
    """The grace period outlasts the author's group rights, so their last known groups count."""
    above = tenant.ancestors if tenant else []
    owners = {owner.principal for each in above for owner in each.spec.owners}
    if author.was_admin:
        return ""
    if owners.isdisjoint(author.last_known_principals):
        return f"{author} is no longer an admin" + (f", or an owner of {above[0]}" if above else "")
    return PASS_CORDON.reason(author, above[0])
