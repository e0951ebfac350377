import re

import pytest

from tenants.config import PREFIX, Config, ConfigError, config
from tenants.sentinel import parse_sentinel
from tests.support.sandbox import ROOT


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("protected_namespace_regex", "(", "not an RE2"),
        ("public_url", "portal.example.com", "https://"),
        ("redis_url", "redis:6379", "must start with redis:// or rediss://"),
        ("redis_url", "redis+sentinel://:secret@a,b", "the Sentinels' name for the primary"),
        ("ledger_url", "redis+sentinel://:pass/word@a/main/0", "percent-encode"),
        ("redis_url", "redis+sentinel://a,/main", "must look like"),
        ("redis_url", "redis+sentinel://a/main?ssl_ca_certs=/ca.crt", "takes only the options sentinel_user"),
        ("database_url", "mysql://db/a", "must start with postgres://"),
        ("database_url", "postgres://me:pass/word@db/a", "percent-encode"),
        ("counted_kinds", "secrets,count/jobs.batch", "count/jobs.batch is not <plural>.<group>"),
        ("login_hours", "0", "greater than 0"),
    ],
)
def test_a_wrong_setting_is_named(configure, name, value, reason):
    configure(**{name: value})
    with pytest.raises(ConfigError, match=f"^{PREFIX}{name.upper()}: .*{reason}"):
        config()


def test_a_url_of_sentinels_gives_their_addresses_and_both_logins():
    url = "rediss+sentinel://me:p%2Fw@a,[::1]:5000/main/2?sentinel_password=s+%26=&ssl_ca_certs=/ca.crt"
    assert parse_sentinel(url) == (
        [("a", 26379), ("::1", 5000)],
        "main",
        2,
        {"username": "me", "password": "p/w"},
        {"password": "s+&="},
        {"ssl_cert_reqs": "required", "ssl_check_hostname": True, "ssl_ca_certs": "/ca.crt"},
    )


def test_every_setting_is_documented():
    documented = set(re.findall(rf"^\| `{PREFIX}(\w+)`", (ROOT / "docs/configuration.md").read_text(), re.M))
    assert {name.upper() for name in Config.model_fields} <= documented
