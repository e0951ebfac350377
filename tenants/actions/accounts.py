"""Records logins, and later answers from the identity provider about a person's groups."""

from dataclasses import asdict, dataclass
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.utils import timezone

from tenants.actions.base import audit
from tenants.config import config
from tenants.models import AuditEntry, ProviderGroup, RefreshToken, User
from tenants.permissions import Actor, NotAllowedError, SystemActor

_SYSTEM = SystemActor(AuditEntry.Source.PORTAL)


@dataclass(frozen=True)
class Profile:
    """A person's verified claims from the identity provider."""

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
    groups = [ProviderGroup(name=name) for name in user.groups]
    ProviderGroup.objects.bulk_create(groups, ignore_conflicts=True)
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


def _lock_user(token: RefreshToken) -> User | None:
    """Locks the token's user. None if a newer login has replaced the token, which makes its answer stale."""
    user = User.objects.select_for_update().get(pk=token.user_id)
    return user if RefreshToken.objects.filter(pk=token.pk).exists() else None


@transaction.atomic
def record_groups(token: RefreshToken, groups: list[str]) -> None:
    if user := _lock_user(token):
        before, user.groups, user.groups_checked_at = user.groups, groups, timezone.now()
        user.save(update_fields=["groups", "groups_checked_at"])
        if groups != before:
            _join_groups(user)
            audit(_SYSTEM, "learned the new groups of", str(user), detail=", ".join(groups))


@transaction.atomic
def record_revocation(token: RefreshToken) -> None:
    """The provider refused the refresh token: ends the user's sessions and groups until their next login."""
    if user := _lock_user(token):
        # Django's sessions hold a hash of the password, so a new password ends them.
        user.groups, user.password = [], make_password(None)
        user.save(update_fields=["groups", "password"])
        _join_groups(user)
        RefreshToken.objects.filter(pk=token.pk).delete()
        audit(_SYSTEM, "ended the login of", str(user), detail="The provider refused their refresh token.")
