"""Refreshes a user's groups from the identity provider every few minutes, during one of their requests.

This runs in the web process, because no other process has the OIDC client secret.
"""

import logging
import time
from datetime import timedelta
from typing import Any

import requests
from cryptography.fernet import InvalidToken
from django.conf import settings
from django.core.cache import cache
from django.db.models import QuerySet
from django.utils import timezone

from portal.auth import provider
from portal.auth.claims import read_groups
from portal.auth.encryption import decrypt, encrypt
from tenants.actions.accounts import recheck_interval, record_groups, record_revocation
from tenants.config import config
from tenants.models import RefreshToken, User

log = logging.getLogger(__name__)

# Longer than a refresh can take: a provider that rotates refresh tokens revokes one that is used twice.
_RETRY = timedelta(minutes=1)
_TIMED_OUT = "provider-timed-out"
_POLL_SECONDS = 0.05


def encrypted_refresh_token(answer: dict[str, Any]) -> str:
    """The refresh token in the token endpoint's response, encrypted. Empty if there is none."""
    token = answer.get("refresh_token")
    return encrypt(token) if token and isinstance(token, str) else ""


def _groups_in(answer: dict[str, Any], user: User) -> list[str] | None:
    """As at a login, userinfo only fills what the ID token lacks. None if the groups are unknown."""
    claim, id_token = config().oidc_groups_claim, answer.get("id_token")
    sources = [provider.verify_id_token(id_token)] if id_token else []
    if not any(claim in each for each in sources) and "userinfo_endpoint" in provider.discovery():
        sources.append(provider.userinfo(answer.get("access_token", "")))
    if any(f"{config().oidc_issuer}#{each.get('sub')}" != user.identity for each in sources):
        raise provider.LoginError("the identity provider's answer is about someone else")
    # An ID token leaves the claim out for someone who is in no group.
    is_known = id_token or any(claim in each for each in sources)
    return read_groups(sources[-1], config()) if is_known else None


def _refresh(token: RefreshToken, row: QuerySet[RefreshToken], user: User) -> None:
    try:
        answer = provider.refresh(decrypt(token.encrypted))
        if rotated := encrypted_refresh_token(answer):  # saved first: the old token is already spent
            row.update(encrypted=rotated)
        if (groups := _groups_in(answer, user)) is not None:
            record_groups(token, groups)
        row.update(due_at=timezone.now() + recheck_interval())
    except InvalidToken:  # the secret key has changed
        row.delete()
    except provider.RevokedError:
        record_revocation(token)
    except provider.LoginError as error:
        log.warning("could not recheck the groups of %s: %s", user, error)
        if isinstance(error.__cause__, requests.Timeout):  # or every user's request would wait in turn
            cache.set(_TIMED_OUT, True, _RETRY.total_seconds())


def _refresh_or_wait(token: RefreshToken, user: User) -> None:
    """One request claims the refresh with a conditional update. Concurrent requests wait for its result."""
    now, row = timezone.now(), RefreshToken.objects.filter(pk=token.pk)
    if token.due_at <= now and row.filter(due_at=token.due_at).update(due_at=now + _RETRY, asked_at=now):
        try:
            _refresh(token, row, user)
        finally:
            row.update(asked_at=None)
    else:
        timeout = timedelta(seconds=settings.OIDC_TIMEOUT)
        while row.filter(asked_at__gt=timezone.now() - timeout).exists():
            time.sleep(_POLL_SECONDS)


def recheck_groups(user: User) -> None:
    """Updates `user` in place. If the provider stays unreachable, the stored groups eventually expire."""
    now, checked = timezone.now(), user.groups_heard_at
    if not user.groups or checked is None or now < checked + recheck_interval() or cache.get(_TIMED_OUT):
        return
    if token := RefreshToken.objects.filter(user=user).first():
        _refresh_or_wait(token, user)
    user.refresh_from_db()
