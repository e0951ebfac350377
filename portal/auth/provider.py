"""The identity provider: its endpoints and keys, found from the issuer's URL, and its ID tokens."""

import time
from functools import lru_cache
from typing import Any

import jwt
import requests
from django.conf import settings
from django.utils.functional import lazy
from mozilla_django_oidc.utils import import_from_settings

from tenants.config import config

Claims = dict[str, Any]

_CACHE_SECONDS = 3600
_CLOCK_SKEW_SECONDS = 60
# No HMAC: a key that the provider publishes must not be usable to sign.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]


class LoginError(Exception):
    """Its message is shown to the person who tried to log in."""


class RevokedError(Exception):
    """The refresh token has expired, or its login or account has been ended at the provider."""


@lru_cache(maxsize=8)
def _fetch(url: str, _period: int) -> dict[str, Any]:
    try:
        response = requests.get(url, timeout=settings.OIDC_TIMEOUT, verify=settings.OIDC_VERIFY_SSL)
        response.raise_for_status()
        return dict(response.json())
    except (requests.RequestException, TypeError, ValueError) as error:
        raise LoginError(f"the identity provider did not answer at {url}") from error


def _cached(url: str) -> dict[str, Any]:
    return _fetch(url, int(time.time() / _CACHE_SECONDS))


def discovery() -> dict[str, Any]:
    issuer = config().oidc_issuer
    document = _cached(f"{issuer.rstrip('/')}/.well-known/openid-configuration")
    if document.get("issuer") != issuer:
        raise LoginError(f"the identity provider calls itself {document.get('issuer')}, and not {issuer}")
    return document


def _endpoint(field: str) -> str:
    if not (url := discovery().get(field)):
        raise LoginError(f"the identity provider has no {field}")
    return str(url)


_lazy_endpoint = lazy(_endpoint, str)
# Lazy: the library reads them on every request, which must not need the provider.
_ENDPOINTS = {
    "OIDC_OP_AUTHORIZATION_ENDPOINT": _lazy_endpoint("authorization_endpoint"),
    "OIDC_OP_TOKEN_ENDPOINT": _lazy_endpoint("token_endpoint"),
    "OIDC_OP_USER_ENDPOINT": _lazy_endpoint("userinfo_endpoint"),
    "OIDC_OP_JWKS_ENDPOINT": _lazy_endpoint("jwks_uri"),
}


def _scopes() -> str:
    """Most providers give a lasting refresh token only for offline_access, and some refuse that scope."""
    is_chosen = "oidc_scopes" in config().model_fields_set
    if is_chosen or "offline_access" not in (discovery().get("scopes_supported") or ()):
        return config().oidc_scopes
    return f"{config().oidc_scopes} offline_access"


def library_setting(name: str, *default: Any) -> Any:
    if name == "OIDC_RP_SCOPES":
        return _scopes()
    return _ENDPOINTS[name] if name in _ENDPOINTS else import_from_settings(name, *default)


def _verified(token: str) -> Claims:
    key_id = jwt.get_unverified_header(token).get("kid")
    keys = jwt.PyJWKSet.from_dict(_cached(_endpoint("jwks_uri"))).keys
    for key in keys:
        if key_id in (None, key.key_id) and key.public_key_use in (None, "sig") and key.key_type != "oct":
            try:
                return jwt.decode(
                    token,
                    key.key,
                    _ALGORITHMS,
                    audience=config().oidc_client_id,
                    issuer=config().oidc_issuer,
                    leeway=_CLOCK_SKEW_SECONDS,
                    options={"require": ["sub", "exp", "iat"]},
                )
            except (jwt.InvalidSignatureError, TypeError):  # TypeError: a key of another family
                continue
    raise jwt.InvalidSignatureError("none of the provider's keys signed it")


def verify_id_token(token: str) -> Claims:
    try:
        try:
            claims = _verified(token)
        except jwt.InvalidSignatureError:  # the provider may have rotated its keys
            _fetch.cache_clear()
            claims = _verified(token)
    except jwt.PyJWTError as error:
        raise LoginError(f"the ID token is not valid: {error}") from error
    if claims.get("azp", config().oidc_client_id) != config().oidc_client_id:
        raise LoginError("the ID token was issued to another client")
    return claims


def _ask(method: str, endpoint: str, **options: Any) -> dict[str, Any]:
    url = _endpoint(endpoint)
    try:
        response = requests.request(
            method, url, timeout=settings.OIDC_TIMEOUT, verify=settings.OIDC_VERIFY_SSL, **options
        )
        answer = dict(response.json())
    except (requests.RequestException, TypeError, ValueError) as error:
        raise LoginError(f"the identity provider did not answer at {url}") from error
    if answer.get("error") == "invalid_grant" and response.status_code < 500:
        raise RevokedError
    if not response.ok:
        raise LoginError(
            f"the identity provider answered {response.status_code} {answer.get('error')} at {url}"
        )
    return answer


def refresh(refresh_token: str) -> dict[str, Any]:
    client = {"client_id": settings.OIDC_RP_CLIENT_ID, "client_secret": settings.OIDC_RP_CLIENT_SECRET}
    grant = {"grant_type": "refresh_token", "refresh_token": refresh_token}
    return _ask("POST", "token_endpoint", data=client | grant)


def userinfo(access_token: str) -> Claims:
    return _ask("GET", "userinfo_endpoint", headers={"Authorization": f"Bearer {access_token}"})
