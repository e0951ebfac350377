"""Asks the identity provider again for a person's groups, in one request of theirs every few minutes.

The web does it, because no other process has the client's secret.
"""

import base64
import logging
import time
from datetime import timedelta
from typing import Any

import requests
from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.core.cache import cache
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from portal.auth import provider
from portal.auth.claims import read_groups
from tenants.actions.accounts import recheck_interval, record_groups, record_revocation
from tenants.config import config
from tenants.models import RefreshToken, User

log = logging.getLogger(__name__)

# Longer than asking can take: a provider that rotates refresh tokens revokes one that is used twice.
_RETRY = timedelta(minutes=1)
_PROVIDER_IS_AWAY = "provider-is-away"
_POLL_SECONDS = 0.05


def _cipher() -> Fernet:
    key = salted_hmac("allotment.refresh-token", "", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


def encrypted_refresh_token(answer: dict[str, Any]) -> str:
    """Of the token endpoint's answer. Empty if it has none."""
    token = answer.get("refresh_token")
    return _cipher().encrypt(token.encode()).decode() if token and isinstance(token, str) else ""


def _groups_in(answer: dict[str, Any], user: User) -> list[str] | None:
    """As at a login, userinfo only fills what the ID token lacks. None if neither speaks of groups."""
    claim, id_token = config().oidc_groups_claim, answer.get("id_token")
    sources = [provider.verify_id_token(id_token)] if id_token else []
    if not any(claim in each for each in sources) and "userinfo_endpoint" in provider.discovery():
        sources.append(provider.userinfo(answer.get("access_token", "")))
    if any(f"{config().oidc_issuer}#{each.get('sub')}" != user.identity for each in sources):
        raise provider.LoginError("the identity provider's answer is about someone else")
    # An ID token leaves the claim out for someone who is in no group.
    is_told = id_token or any(claim in each for each in sources)
    return read_groups(sources[-1], config()) if is_told else None


def _ask(token: RefreshToken, row: QuerySet[RefreshToken], user: User) -> None:
    try:
        answer = provider.refresh(_cipher().decrypt(token.encrypted).decode())
        if rotated := encrypted_refresh_token(answer):  # first, since the old one is spent whatever follows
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
        if isinstance(error.__cause__, requests.Timeout):  # or each person would hold a thread in turn
            cache.set(_PROVIDER_IS_AWAY, True, _RETRY.total_seconds())


def _wait_for_the_answer(row: QuerySet[RefreshToken]) -> None:
    patience = timedelta(seconds=settings.OIDC_TIMEOUT)
    while row.filter(asked_at__gt=timezone.now() - patience).exists():
        time.sleep(_POLL_SECONDS)


def _ask_or_wait(token: RefreshToken, user: User) -> None:
    now, row = timezone.now(), RefreshToken.objects.filter(pk=token.pk)
    if token.due_at <= now and row.filter(due_at=token.due_at).update(due_at=now + _RETRY, asked_at=now):
        try:
            _ask(token, row, user)
        finally:
            row.update(asked_at=None)
    else:
        _wait_for_the_answer(row)


def recheck_groups(user: User) -> None:
    """Brings `user` up to date. While the provider cannot be asked, their groups lapse by themselves."""
    now, heard = timezone.now(), user.groups_heard_at
    if not user.groups or heard is None or now < heard + recheck_interval() or cache.get(_PROVIDER_IS_AWAY):
        return
    if token := RefreshToken.objects.filter(user=user).first():
        _ask_or_wait(token, user)
    user.refresh_from_db()
