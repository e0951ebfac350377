"""API tokens, for people and for automation."""

import secrets
from datetime import timedelta
from typing import Literal, NamedTuple

from django.db import transaction
from django.utils import timezone
from pydantic import Field

from tenants import permissions
from tenants.actions.base import audit
from tenants.actions.tenants import lock_tenant
from tenants.config import config
from tenants.models import ApiToken, Tenant, User
from tenants.permissions import Actor, AnyActor, NotAllowedError
from tenants.spec.base import SpecModel
from tenants.spec.errors import InvalidError, invalid
from tenants.spec.scalars import DnsLabel

# Lets secret scanners recognize a token.
TOKEN_PREFIX = "allot_"


class EnvironmentTokenDraft(SpecModel):
    name: DnsLabel
    days: int | None = Field(None, gt=0)
    """How long it lasts. The default is 30, or the most that is allowed if that is less."""


class TokenDraft(EnvironmentTokenDraft):
    role: Literal["admin", "auditor"] | None = None
    """Makes it a service token with these rights. Without it, the token is personal."""


class Issued(NamedTuple):
    token: ApiToken
    secret: str
    """Available only now: the database keeps just its hash."""


def usual_days() -> int:
    return min(30, config().max_token_days)


def _issue(
    actor: AnyActor,
    holder: User,
    name: str,
    lifetime: timedelta,
    made_with: ApiToken | None = None,
    tenant: Tenant | None = None,
) -> Issued:
    expires_at = timezone.now() + lifetime
    if made_with:
        expires_at = min(expires_at, made_with.expires_at)
    secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
    token = holder.tokens.create(
        name=name,
        digest=ApiToken.digest_of(secret.encode()),
        expires_at=expires_at,
        issued_by=actor.user,
        made_with=made_with,
        tenant=tenant,
        environment=holder.scope[1] if holder.scope else "",
    )
    audit(actor, "issued token", f"{name} for {holder}", tenant, f"expires {expires_at:%Y-%m-%d %H:%M} UTC")
    return Issued(token, secret)


def _service_account(actor: AnyActor, name: str, role: str) -> User:
    permissions.MAKE_SERVICE_TOKEN.require(actor)
    return _holder(f"service:{name}", name, role)


def _holder(identity: str, name: str, role: str) -> User:
    fields = {"display_name": identity, "service_role": role}
    holder, _ = User.objects.get_or_create(identity=identity, defaults=fields)
    if not holder.is_active:
        raise InvalidError([invalid("name", name, "this service has been removed; choose another name")])
    if holder.service_role != role:  # a new role would apply to its older tokens too
        raise InvalidError([invalid("name", name, f"this service has the role {holder.service_role}")])
    return holder


def _lifetime(draft: EnvironmentTokenDraft, made_with: ApiToken | None) -> timedelta:
    if made_with and made_with.made_with_id:
        raise NotAllowedError("this token was made with another token, so it cannot make more")
    days = draft.days or usual_days()
    if days > config().max_token_days:
        raise InvalidError([invalid("days", days, f"must be at most {config().max_token_days}")])
    return timedelta(days=days)


@transaction.atomic
def create_token(actor: Actor, draft: TokenDraft, made_with: ApiToken | None = None) -> Issued:
    """A token ends with the one it was `made_with`, or a leaked token could outlive its own revocation."""
    permissions.MAKE_TOKEN.require(actor)
    lifetime = _lifetime(draft, made_with)
    holder = _service_account(actor, draft.name, draft.role) if draft.role else actor.user
    return _issue(actor, holder, draft.name, lifetime, made_with)


@transaction.atomic
def issue_environment_token(
    actor: AnyActor,
    tenant: Tenant,
    environment: str,
    name: str,
    lifetime: timedelta,
    made_with: ApiToken | None = None,
) -> Issued:
    """A token with the rights of the environment's creators. The caller has checked its lifetime."""
    tenant = lock_tenant(tenant)  # or the token could outlive an environment that is being removed
    permissions.MANAGE_TOKENS.require(actor, tenant)
    permissions.CHANGE_TENANT.require(actor, tenant)
    if environment not in tenant.spec.environments:
        raise InvalidError([invalid("environment", environment, f"tenant {tenant} has no such environment")])
    holder = _holder(User.creator_identity(tenant.name, environment, name), name, User.ServiceRole.CREATOR)
    return _issue(actor, holder, name, lifetime, made_with, tenant)


def create_environment_token(
    actor: Actor,
    tenant: Tenant,
    environment: str,
    draft: EnvironmentTokenDraft,
    made_with: ApiToken | None = None,
) -> Issued:
    lifetime = _lifetime(draft, made_with)
    return issue_environment_token(actor, tenant, environment, draft.name, lifetime, made_with)


@transaction.atomic
def issue_service_token(
    actor: AnyActor, name: str, lifetime: timedelta, role: str = User.ServiceRole.ADMIN
) -> str:
    """For `allotment token`, to which the maximum lifetime does not apply."""
    return _issue(actor, _service_account(actor, name, role), name, lifetime).secret


@transaction.atomic
def revoke_token(actor: Actor, token: ApiToken) -> None:
    permissions.REVOKE_TOKEN.require(actor, token.tenant, token.user.identity)
    others = (f"with it, {each} for {each.user}" for each in token.offspring.select_related("user"))
    audit(actor, "revoked token", f"{token} for {token.user}", token.tenant, "\n".join(others))
    token.delete()
