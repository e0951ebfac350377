"""Logins, and what the identity provider says of a person afterwards."""

from dataclasses import asdict, dataclass
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils import timezone

from tenants.actions.base import Actor, NotAllowedError, audit
from tenants.config import config
from tenants.models import AuditEntry, ProviderGroup, RefreshToken, User

_ALLOTMENT = Actor(None, AuditEntry.Source.PORTAL)


@dataclass(frozen=True)
class Profile:
    """What the identity provider vouches for."""

    identity: str
    name_in_cluster: str
    display_name: str
    groups: list[str]
    login_notice: str
    email: str = ""
    userinfo_claims: str = ""


def recheck_interval() -> timedelta:
    return min(timedelta(minutes=10), timedelta(days=config().group_rights_days) / 2)


def _join_groups(user: User) -> None:
    ProviderGroup.objects.bulk_create(
        (ProviderGroup(name=name) for name in user.groups), ignore_conflicts=True
    )
    user.provider_groups.set(ProviderGroup.objects.filter(name__in=user.groups))


@transaction.atomic
def record_login(profile: Profile, encrypted_refresh_token: str = "") -> User:
    fields = asdict(profile) | {"last_login": timezone.now()}
    user, _ = User.objects.update_or_create(identity=profile.identity, defaults=fields)
    if not user.is_active:
        raise NotAllowedError("this account has been switched off")
    _join_groups(user)
    RefreshToken.objects.filter(user=user).delete()
    if encrypted_refresh_token:
        due_at = timezone.now() + recheck_interval()
        RefreshToken.objects.create(user=user, encrypted=encrypted_refresh_token, due_at=due_at)
    audit(Actor(user, AuditEntry.Source.PORTAL), "logged in", str(user), detail=", ".join(profile.groups))
    return user


def _holder(token: RefreshToken) -> User | None:
    """None once a login has replaced the token, since that login knows better."""
    user = User.objects.select_for_update().get(pk=token.user_id)
    return user if RefreshToken.objects.filter(pk=token.pk).exists() else None


@transaction.atomic
def record_groups(token: RefreshToken, groups: list[str]) -> None:
    if user := _holder(token):
        before, user.groups, user.groups_checked_at = user.groups, groups, timezone.now()
        user.save(update_fields=["groups", "groups_checked_at"])
        if groups != before:
            _join_groups(user)
            audit(_ALLOTMENT, "learned the new groups of", str(user), detail=", ".join(groups))


@transaction.atomic
def record_revocation(token: RefreshToken) -> None:
    """The provider no longer vouches for them. If they are still there, a login brings it all back."""
    if user := _holder(token):
        # Sessions are signed with the password.
        user.groups, user.password = [], make_password(None)
        user.save(update_fields=["groups", "password"])
        _join_groups(user)
        RefreshToken.objects.filter(pk=token.pk).delete()
        audit(_ALLOTMENT, "ended the login of", str(user), detail="The provider refused their refresh token.")
