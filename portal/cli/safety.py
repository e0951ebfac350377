"""Checks for unsafe settings. A process refuses to start if one fails, and no setting turns them off."""

import ipaddress
from collections.abc import Iterator
from urllib.parse import parse_qs, urlsplit

from tenants.config import PREFIX, Config
from tenants.sentinel import is_sentinel, parse_sentinel

# As in Django's own deployment check.
_KEY_LENGTH, _KEY_VARIETY = 50, 5


def is_loopback(host: str | None) -> bool:
    name = (host or "").lower().rstrip(".")
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")


def is_local(settings: Config) -> bool:
    """Whether the portal is meant for this machine alone, as the sandbox's is."""
    return is_loopback(urlsplit(settings.public_url).hostname)


def unsafe_addresses(settings: Config) -> Iterator[str]:
    public, issuer = urlsplit(settings.public_url), urlsplit(settings.oidc_issuer)
    if public.scheme != "https":
        yield f"{PREFIX}PUBLIC_URL must start with https://"
    if issuer.scheme != "https":
        yield f"{PREFIX}OIDC_ISSUER must start with https://"
    if is_loopback(issuer.hostname):
        yield f"{PREFIX}OIDC_ISSUER must not be on loopback, where the sandbox's test provider is"


def _is_guarded(redis_url: str) -> bool:
    if is_sentinel(redis_url):
        parts = parse_sentinel(redis_url)
        has_credentials = "password" in parts.credentials or "ssl_certfile" in parts.tls
        return has_credentials or all(is_loopback(host) for host, _ in parts.sentinels)
    url = urlsplit(redis_url)
    has_credentials = bool(url.password or parse_qs(url.query).keys() & {"password", "ssl_certfile"})
    return has_credentials or is_loopback(url.hostname)


def unsafe_redis(settings: Config) -> Iterator[str]:
    """Redis needs no password by default, and anyone who can write to it can lift the tenant-wide limits."""
    for name, text in (("REDIS_URL", settings.redis_url), ("LEDGER_URL", settings.ledger_url)):
        if text and not _is_guarded(text):
            yield f"{PREFIX}{name} needs a password or a client certificate, unless it is on loopback"


def unsafe_settings(settings: Config, listens_on: str) -> Iterator[str]:
    key, public = settings.secret_key.get_secret_value(), urlsplit(settings.public_url)
    if len(key) < _KEY_LENGTH or len(set(key)) < _KEY_VARIETY:
        yield f"{PREFIX}SECRET_KEY needs {_KEY_LENGTH} or more random characters; try `openssl rand -hex 32`"
    if not public.hostname or public.path or public.query or public.fragment:
        yield f"{PREFIX}PUBLIC_URL must be a host with no path, such as https://allotment.example.com"
    if not (is_local(settings) and is_loopback(listens_on)):
        yield from unsafe_addresses(settings)
