"""The slow tests here share one sandbox, whose notices go to a real mail server and a real receiver."""

import pytest

from tests.browser.conftest import chromium, log_in  # noqa: F401
from tests.neighbours.exim import Exim
from tests.neighbours.receiver import SECRET, Receiver
from tests.support.platform import Platform
from tests.support.sandbox import Sandbox


@pytest.fixture(scope="session")
def exim():
    with Exim() as running:
        yield running


@pytest.fixture(scope="session")
def receiver(tmp_path_factory):
    with Receiver(tmp_path_factory.mktemp("receiver")) as running:
        yield running


@pytest.fixture(scope="session")
def notice_settings(exim, receiver):
    return {
        "email_url": exim.url(),
        "email_ca_file": exim.ca_file,
        "email_from": "Allotment <allotment@example.com>",
        "notice_emails": "platform@example.com",
        "notice_webhook_url": receiver.url,
        "notice_webhook_ca_file": receiver.ca_file,
        "notice_webhook_secret": SECRET,
    }


@pytest.fixture(scope="session")
def sandbox(tmp_path_factory, notice_settings):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in notice_settings.items():
            patch.setenv(f"ALLOTMENT_{name.upper()}", str(value))
        running = Sandbox(tmp_path_factory.mktemp("sandbox")).__enter__()
    try:
        yield running
        assert running.tracebacks() == []
    finally:
        running.__exit__()


@pytest.fixture(scope="session")
def platform(sandbox):
    return Platform(sandbox)
