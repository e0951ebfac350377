"""The OIDC provider's client: discovery, ID token verification, token refresh and userinfo."""

import time
from collections.abc import Container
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
# No HMAC: the provider's keys are public, so anyone could sign a token with one.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]


class LoginError(Exception):
    """A login failed. The message is shown to the person who tried to log in."""


class RevokedError(LoginError):
    """The refresh token has expired, or the provider has ended its session or disabled its account."""


def _request(method: str, url: str, revoked: Container[str] = (), **options: Any) -> dict[str, Any]:
    """`revoked` are the error codes that raise RevokedError."""
    try:
        response = requests.request(
            method, url, timeout=settings.OIDC_TIMEOUT, verify=settings.OIDC_VERIFY_SSL, **options
        )
        if not response.text.lstrip().startswith("{"):  # an error page, whose status is the best cause
            response.raise_for_status()
        answer = dict(response.json())
    except (requests.RequestException, TypeError, ValueError) as error:
        raise LoginError(f"the identity provider did not answer at {url}") from error
    status, code = response.status_code, answer.get("error", response.reason)
    is_revoked = code in revoked and status < 500
    if is_revoked or not response.ok:
        failure = RevokedError if is_revoked else LoginError
        raise failure(f"the identity provider answered {status} {code} at {url}")
    return answer


@lru_cache(maxsize=1)
def _fetch(url: str, _period: int) -> dict[str, Any]:
    """`_period` is part of the cache key, so the cached document expires when the period changes."""
    return _request("GET", url)


def discovery() -> dict[str, Any]:
    issuer = config().oidc_issuer
    url = f"{issuer.rstrip('/')}/.well-known/openid-configuration"
    document = _fetch(url, int(time.time() / _CACHE_SECONDS))
    if document.get("issuer") != issuer:
        raise LoginError(f"the identity provider calls itself {document.get('issuer')}, and not {issuer}")
    return document


def _endpoint(field: str) -> str:
    if not (url := discovery().get(field)):
        raise LoginError(f"the identity provider has no {field}")
    return str(url)


_lazy_endpoint = lazy(_endpoint, str)
# Lazy: mozilla-django-oidc reads these on every request, and pages must load while the provider is down.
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
    """A setting of mozilla-django-oidc. The endpoints and scopes come from discovery."""
    if name == "OIDC_RP_SCOPES":
        return _scopes()
    return _ENDPOINTS[name] if name in _ENDPOINTS else import_from_settings(name, *default)


class _KeyClient(jwt.PyJWKClient):
    def fetch_data(self) -> dict[str, Any]:
        """PyJWT's own fetch follows no redirect, and does not trust the same CAs as our other requests."""
        return _request("GET", self.uri)


@lru_cache(maxsize=1)
def _key_client(url: str) -> jwt.PyJWKClient:
    return _KeyClient(url, lifespan=_CACHE_SECONDS)


def _decode(token: str, *, refresh_keys: bool = False) -> Claims:
    key_id = jwt.get_unverified_header(token).get("kid")
    # Not get_signing_key(): it needs a kid, and does not look for a rotated key within 30 s of a fetch.
    for key in _key_client(_endpoint("jwks_uri")).get_jwk_set(refresh_keys).keys:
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
            claims = _decode(token)
        except jwt.InvalidSignatureError:  # the provider may have rotated its keys
            _fetch.cache_clear()  # and moved them
            claims = _decode(token, refresh_keys=True)
    except jwt.PyJWTError as error:
        raise LoginError(f"the ID token is not valid: {error}") from error
    if claims.get("azp", config().oidc_client_id) != config().oidc_client_id:
        raise LoginError("the ID token was issued to another client")
    return claims


def refresh(refresh_token: str) -> dict[str, Any]:
    client = {"client_id": settings.OIDC_RP_CLIENT_ID, "client_secret": settings.OIDC_RP_CLIENT_SECRET}
    grant = {"grant_type": "refresh_token", "refresh_token": refresh_token}
    # LemonLDAP::NG answers invalid_request for a token that has expired or been deleted.
    revoked = ("invalid_grant", "invalid_request")
    return _request("POST", _endpoint("token_endpoint"), revoked, data=client | grant)


def userinfo(access_token: str) -> Claims:
    headers = {"Authorization": f"Bearer {access_token}"}
    return _request("GET", _endpoint("userinfo_endpoint"), headers=headers)
