"""Reads a URL that names Redis through its Sentinels."""

from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

SCHEMES = ("redis+sentinel", "rediss+sentinel")
_DEFAULT_PORT = 26379
_CREDENTIALS = ("username", "password")
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_FORM = "must look like redis+sentinel://:PASSWORD@HOST:26379,HOST:26379/NAME/0"


class SentinelUrl(NamedTuple):
    sentinels: list[tuple[str, int]]
    service: str
    database: int
    credentials: dict[str, str]
    sentinel_credentials: dict[str, str]
    tls: dict[str, str | bool]
    """For the Sentinels and the servers alike. Empty without TLS."""


def is_sentinel(url: str) -> bool:
    return url.partition("://")[0] in SCHEMES


def _address(text: str) -> tuple[str, int]:
    parts = urlsplit(f"//{text}")
    if not parts.hostname:
        raise ValueError
    return parts.hostname, parts.port or _DEFAULT_PORT


def parse_sentinel(url: str) -> SentinelUrl:
    """Raises ValueError, whose message never quotes the URL."""
    scheme, _, rest = url.partition("://")
    rest, _, query = rest.partition("?")
    authority, _, path = rest.partition("/")
    login, _, hosts = authority.rpartition("@")
    service, _, database = path.partition("/")
    try:
        sentinels, number = list(map(_address, hosts.split(","))), int(database or 0)
    except ValueError:
        raise ValueError(f"{_FORM}; percent-encode any / ? # in its password") from None
    if not service:
        raise ValueError(f"{_FORM}, where NAME is the Sentinels' name for the primary")
    # A plus sign is common in passwords, and would otherwise be read as a space.
    has_tls, options = scheme.startswith("rediss"), dict(parse_qsl(query.replace("+", "%2B")))
    known = [*(f"sentinel_{each}" for each in _CREDENTIALS), *(_TLS_FILES if has_tls else ())]
    if options.keys() - set(known):
        raise ValueError(f"takes only the options {', '.join(known)}")
    given = zip(_CREDENTIALS, login.partition(":")[::2], strict=True)
    files = {each: options[each] for each in _TLS_FILES if each in options}
    return SentinelUrl(
        sentinels,
        unquote(service),
        number,
        {key: unquote(value) for key, value in given if value},
        {each: options[f"sentinel_{each}"] for each in _CREDENTIALS if f"sentinel_{each}" in options},
        {"ssl_cert_reqs": "required", "ssl_check_hostname": True, **files} if has_tls else {},
    )
