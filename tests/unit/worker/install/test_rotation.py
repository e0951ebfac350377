"""When the secret in the webhook's paths is replaced."""

from datetime import UTC, datetime, timedelta

import pytest

from enforcement.webhook.path_secrets import PATH_SECRETS, read_secrets
from tenants.config import Config
from worker.install.rotation import OVERLAP_SECONDS, PERIOD, ROTATE_AT, SETTLE_SECONDS, rotated
from worker.install.webhook_configurations import webhook_configurations

START = datetime(2030, 1, 1, tzinfo=UTC)


def after(seconds, configuration, replicas="two"):
    return rotated(configuration, "", replicas, START + timedelta(seconds=seconds))


@pytest.fixture
def resting():
    """Rotated at the start, and with no former secret a minute later."""
    _, configuration = webhook_configurations(Config())[0]
    for seconds in (-60, 0, 60):
        configuration = after(seconds, configuration)
    return configuration


def test_it_is_left_alone_until_the_period_ends_and_then_the_announced_one_takes_over(resting):
    period, before = PERIOD.total_seconds(), read_secrets(resting)
    assert after(period - 1, resting) == after(period - 1, resting, replicas=None) == resting
    overlapping = after(period, resting)
    found = read_secrets(overlapping)
    assert (found.former, found.current) == (before.current, before.next)
    assert (
        overlapping["webhooks"][0]["clientConfig"]["service"]["path"] == f"/{before.next}/mutate/namespaces"
    )
    assert after(period + OVERLAP_SECONDS - 1, overlapping) == overlapping
    assert read_secrets(after(period + OVERLAP_SECONDS, overlapping)).former == ""


def test_a_rotation_follows_once_the_replicas_have_stopped_changing(resting):
    before = read_secrets(resting)
    back = after(110, after(100, resting, "none"), "new")
    assert read_secrets(after(109 + SETTLE_SECONDS, back, "new")).current == before.current
    assert read_secrets(after(110 + SETTLE_SECONDS, back, "new")).current == before.next


def test_an_admins_rotation_waits_for_the_overlap_of_the_last(resting):
    del resting["metadata"]["annotations"][ROTATE_AT]
    once = after(100, resting)
    assert read_secrets(once).current == read_secrets(resting).next
    del once["metadata"]["annotations"][ROTATE_AT]
    assert after(99 + OVERLAP_SECONDS, once) == once
    assert read_secrets(after(100 + OVERLAP_SECONDS, once)).current == read_secrets(once).next


def test_secrets_that_cannot_be_read_are_made_anew(resting):
    before = read_secrets(resting)
    resting["metadata"]["annotations"][PATH_SECRETS] = "{"
    assert read_secrets(after(100, resting)).current not in (before.current, before.next)
