"""Settings that the portal refuses, and what logs leave out."""

import json
import logging
import secrets
from importlib.metadata import version

import pytest

from portal.cli.safety import unsafe_redis, unsafe_settings
from tenants.config import Config
from tenants.runtime.logs import JsonFormatter
from tests.support.commands import command_in

PRODUCTION = {
    "secret_key": secrets.token_hex(32),
    "public_url": "https://allotment.example.test",
    "oidc_issuer": "https://login.example.test/realms/a",
}
SANDBOX = PRODUCTION | {"public_url": "http://127.0.0.1:8000", "oidc_issuer": "https://127.0.0.1:9000"}


@pytest.mark.parametrize(("settings", "host"), [(PRODUCTION, "0.0.0.0"), (SANDBOX, "127.0.0.1")])
def test_safe_settings_pass(settings, host):
    assert list(unsafe_settings(Config(**settings), host)) == []


@pytest.mark.parametrize(
    ("settings", "host", "cause"),
    [
        (PRODUCTION | {"secret_key": "short"}, "0.0.0.0", "SECRET_KEY needs 50"),
        (PRODUCTION | {"secret_key": "a" * 64}, "0.0.0.0", "SECRET_KEY needs 50"),
        (PRODUCTION | {"public_url": "http://allotment.example.test"}, "127.0.0.1", "PUBLIC_URL must start"),
        (PRODUCTION | {"public_url": "https://example.test/allotment"}, "0.0.0.0", "with no path"),
        (PRODUCTION | {"oidc_issuer": "http://login.example.test"}, "0.0.0.0", "OIDC_ISSUER must start"),
        (PRODUCTION | {"oidc_issuer": SANDBOX["oidc_issuer"]}, "127.0.0.1", "test provider"),
        (PRODUCTION | {"oidc_issuer": "https://LocalHost.:9000"}, "0.0.0.0", "test provider"),
        (PRODUCTION | {"oidc_issuer": "https://[::1]:9000"}, "0.0.0.0", "test provider"),
        (SANDBOX, "0.0.0.0", "test provider"),
    ],
)
def test_unsafe_settings_are_named(settings, host, cause):
    assert cause in "; ".join(unsafe_settings(Config(**settings), host))


def test_the_portal_does_not_start_with_unsafe_settings(tmp_path):
    bare = command_in(tmp_path)("web")
    assert bare.stderr == "allotment: set ALLOTMENT_SECRET_KEY, ALLOTMENT_PUBLIC_URL, ALLOTMENT_OIDC_ISSUER\n"
    settings = PRODUCTION | {"oidc_issuer": SANDBOX["oidc_issuer"]}
    done = command_in(tmp_path, **{f"ALLOTMENT_{name.upper()}": value for name, value in settings.items()})(
        "web"
    )
    assert (bare.returncode, done.returncode, "test provider" in done.stderr) == (1, 1, True)


def test_the_command_says_its_version(tmp_path):
    assert command_in(tmp_path)("--version").stdout == f"allotment {version('allotment')}\n"


@pytest.mark.parametrize(
    ("text", "logged"),
    [
        ("no rediss://:p@ss@redis:6379/0 here", "no rediss://***@redis:6379/0 here"),
        ("postgres://me:pass@db/a", "postgres://***@db/a"),
        ("host=db password=pass port=1", "host=db password=*** port=1"),
        (f"token allot_{'a1' * 20}.", "token ***."),
        ("got eyJhbGci.eyJzdWIi.c2ln-_ back", "got *** back"),
        ("Authorization: Bearer 0123456789abcdef", "Authorization: Bearer ***"),
        ("https://portal:8000/people/alice@example.com", None),
        ("needs a bearer token", None),
    ],
)
def test_a_log_line_holds_no_credential(text, logged):
    error = ValueError(text)
    record = logging.makeLogRecord({"msg": "%s", "args": (text,), "exc_info": (ValueError, error, None)})
    line = json.loads(JsonFormatter().format(record))
    assert (line["message"], line["traceback"]) == (logged or text, f"ValueError: {logged or text}")


@pytest.mark.parametrize("setting", ["redis_url", "ledger_url"])
@pytest.mark.parametrize(
    ("url", "is_safe"),
    [
        ("redis://redis.example.test:6379/0", False),
        ("rediss://allotment:@redis.example.test/0?ssl_ca_certs=/ca.crt", False),
        ("redis://:secret@redis.example.test/0", True),
        ("redis://redis.example.test/0?password=secret", True),
        ("rediss://redis.example.test/0?ssl_certfile=/tls.crt", True),
        ("redis://localhost:6379/0", True),
        ("redis+sentinel://localhost,b.example.test/main?sentinel_password=secret", False),
        ("redis+sentinel://:secret@a.example.test,b.example.test/main", True),
    ],
)
def test_a_redis_on_the_network_needs_credentials(setting, url, is_safe):
    problem = (
        f"ALLOTMENT_{setting.upper()} needs a password or a client certificate, unless it is on loopback"
    )
    assert list(unsafe_redis(Config(**{setting: url}))) == ([] if is_safe else [problem])
