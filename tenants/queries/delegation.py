"""Checks a save by an owner of one of the tenant's ancestors, who is no admin."""

from collections.abc import Callable, Iterator

from django.db.models import Q, QuerySet

from tenants import permissions
from tenants.declared.delegation import Delegation, limited_only_by_environment
from tenants.models import AuditEntry, Namespace, Plan, Tenant, User
from tenants.permissions import Actor, NotAllowedError
from tenants.queries.expansion import expand
from tenants.spec.errors import FieldError, InvalidError, invalid
from tenants.spec.inheritance import Lineage
from tenants.spec.merging import Spec
from tenants.spec.namespaces import longest_prefix
from tenants.spec.tenant import Ancestor, TenantSpec

MOST_DESCENDANTS = 200
FORGOT_TENANT = "removed record of tenant"


def was_child_of(parent: str | None) -> str:
    """The audit log's detail for a deleted tenant. It is searched for, so the wording must not change."""
    return f"It was a child of {parent}." if parent else ""


def find_parent(user: User, name: str | None) -> Tenant | None:
    return Tenant.objects.visible_to(user).filter(name=name).first() if name else None


def plans_under(user: User, parent: Tenant | None) -> QuerySet[Plan]:
    """The plans that the user may give to a child of that tenant."""
    if user.is_admin:
        return Plan.objects.all()
    held = permissions.held_by(user, [parent, *parent.ancestors]) if parent else []
    return Plan.objects.filter(pk__in=[each.plan_id for each in held])


def check_plan(user: User, tenant: Tenant, parent: Tenant | None, plan: str | None) -> None:
    """Call this before the plan is read, so that the answer does not tell which plans exist."""
    if user.is_admin or not plan or plan == tenant.declared.get("plan"):
        return
    if plan not in map(str, plans_under(user, parent)):
        reason = "only an admin can choose a plan that the parent lacks"
        raise InvalidError([invalid("spec.plan", plan, reason)])


def heirs(user: User, tenant: Tenant) -> QuerySet[Tenant]:
    """Where the user may move the tenant or its namespaces. They must stay in the tree that the user owns."""
    others = Tenant.objects.exclude(pk=tenant.pk)
    if user.is_admin:
        return others
    held = permissions.held_by(user, tenant.ancestors)
    below = Tenant.objects.below(held[-1]) if held else Tenant.objects.none()
    return others.filter(Q(pk__in=below) | Q(pk__in=[each.pk for each in held]))


def _is_claimed(name: str, top: Tenant) -> bool:
    """Whether a tenant of this name would get anything from outside the tree below `top`."""
    ours = {top.name, *Tenant.objects.below(top).values_list("name", flat=True)}
    others = Tenant.objects.exclude(name__in=ours)
    namesake = longest_prefix(name, lambda each: Tenant.objects.filter(name=each).exists())
    prefixed = Namespace.objects.filter(Q(name=name) | Q(name__startswith=f"{name}-"), tenant__in=others)
    # An earlier tenant's volumes keep its label, and with it their data.
    earlier = AuditEntry.objects.filter(action=FORGOT_TENANT, target=name)
    specs = (each for spec in others.specs().values() for each in spec.by_environment().values())
    return (
        namesake not in (None, *ours)
        or prefixed.exists()
        or earlier.exclude(detail__in=map(was_child_of, ours)).exists()
        or any(name in (each.parent, *each.network_policies.allowed_tenants) for each in specs)
    )


def _new_tenant_errors(name: str, levels: list[Tenant], top: Tenant) -> Iterator[FieldError]:
    parent = levels[0]
    if parent.lineage.in_environment().force_tenant_prefix and not name.startswith(f"{parent}-"):
        yield invalid("metadata.name", name, f"must start with {parent}-, as the parent's namespaces do")
    elif _is_claimed(name, top):
        yield invalid("metadata.name", name, "is reserved for someone else, so only an admin can use it")
    if Tenant.objects.below(top).count() >= MOST_DESCENDANTS:
        reason = f"{top} has {MOST_DESCENDANTS} descendants, so only an admin can add more"
        yield invalid("spec.parent", parent.name, reason)
    above = [Ancestor(each.name, each.spec) for each in levels[levels.index(top) :]]
    if unlimited := ", ".join(limited_only_by_environment(above)):
        reason = f"only the environments of {top} limit {unlimited}. Ask an admin for a tenant-wide limit"
        yield invalid("spec.parent", parent.name, reason)


def _parent_for(actor: Actor, tenant: Tenant, name: str | None) -> Tenant:
    if not name:
        raise NotAllowedError("only admins can leave a tenant without a parent")
    if (parent := find_parent(actor.user, name) if name != tenant.parent_id else tenant.ancestors[0]) is None:
        raise InvalidError([invalid("spec.parent", name, "you own no tenant of this name")])
    permissions.CREATE_CHILD.require(actor, parent)
    permissions.PASS_CORDON.require(actor, parent)
    if tenant.pk and parent != tenant and not heirs(actor.user, tenant).contains(parent):
        raise NotAllowedError("only admins can move a tenant to another tree")
    return parent


def check_delegated(actor: Actor, tenant: Tenant, declared: Spec, is_reserved: Callable[[str], bool]) -> None:
    """`tenant` is unsaved if it is new. `is_reserved` is true of other tenants' names for namespaces."""
    if tenant.pk:
        permissions.PASS_CORDON.require(actor, tenant)
    parent = _parent_for(actor, tenant, declared.get("parent"))
    levels = [parent, *parent.ancestors]
    held = permissions.held_by(actor.user, levels)
    check_plan(actor.user, tenant, parent, declared.get("plan"))
    after = expand(declared, tenant).spec
    if after.cordoned:
        raise NotAllowedError("only admins can cordon a tenant")
    delegation = Delegation(
        actor.user.principals,
        [each.spec for each in held],
        tenant.spec if tenant.pk else TenantSpec(),
        list(tenant.namespace_environments) if tenant.pk else [],
        is_reserved,
    )
    errors = delegation.errors(Lineage(after, [Ancestor(each.name, each.spec) for each in levels]))
    if errors := errors + ([] if tenant.pk else list(_new_tenant_errors(tenant.name, levels, held[-1]))):
        raise InvalidError(errors)
