import pytest

from tenants.spec.expiry import why_not_an_end
from tenants.spec.tenant import errors_on_save, stored_spec
from tenants.spec.units import doubtful_units

NOW = 1_893_456_000  # the start of 2030


def spec(**environment):
    return {"environments": {"preview": environment}}


@pytest.mark.parametrize(
    ("text", "seconds"), [("10s", 10), ("1h30m", 5400), ("72h", 259_200), ("1d", 86_400)]
)
def test_a_lifetime_is_a_duration(text, seconds):
    assert errors_on_save(spec(expiresAfter=text)) == []
    assert stored_spec(spec(expiresAfter=text)).environment("preview").seconds_to_live == seconds


@pytest.mark.parametrize("text", ["", "72", "9s", "0h", "-1h", "366d", "1.5h", "2w", "1m1h", "1h\n"])
def test_any_other_lifetime_is_refused(text):
    (error,) = errors_on_save(spec(expiresAfter=text))
    assert "must be a duration from 10s to 365d" in str(error)


def test_a_protected_environment_never_expires():
    both = spec(expiresAfter="72h", protected=True)
    assert "cannot be set together with protected" in str(errors_on_save(both))
    assert stored_spec(both).environment("preview").seconds_to_live == 0


def test_minutes_that_look_like_months_are_doubted():
    assert "3m is minutes, not months; did you mean 90d?" in str(*doubtful_units(spec(expiresAfter="3m")))
    assert not list(doubtful_units(spec(expiresAfter="30m")))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("72h", ""),
        ("2030-01-04T01:00:30+01:00", ""),
        ("0001-01-01T00:00:00+01:00", ""),
        ("73h", "at most 72h from now"),
        ("9999-12-31T23:59:59-01:00", "at most 72h from now"),
        ("2030-01-02", "a time such as 2030-01-04T00:00:00Z"),
        ("2030-01-02T00:00:00", "is neither"),
        ("", "is neither"),
    ],
)
def test_an_end_is_a_duration_or_a_time_with_a_zone_and_at_most_a_lifetime_ahead(text, reason):
    found = why_not_an_end(text, "72h", NOW)
    assert reason in found
    assert bool(found) == bool(reason)
