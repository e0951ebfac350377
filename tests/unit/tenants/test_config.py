import re

import pytest

from tenants.config import PREFIX, Config, ConfigError, config
from tests.support.sandbox import ROOT


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("protected_namespace_regex", "(", "not an RE2"),
        ("public_url", "portal.example.com", "https://"),
        ("redis_url", "redis:6379", "must start with redis:// or rediss://"),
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


def test_every_setting_is_documented():
    documented = set(re.findall(rf"^\| `{PREFIX}(\w+)`", (ROOT / "docs/configuration.md").read_text(), re.M))
    assert {name.upper() for name in Config.model_fields} <= documented
