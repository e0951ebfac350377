"""From an action in the portal, through the Celery worker, to Exim and to an HTTP receiver."""

import subprocess

import pytest
from playwright.sync_api import expect

from portal.cli.sandbox.services import ALLOTMENT
from tests.support.objects import quota, user
from tests.support.waiting import eventually, settles_at

pytestmark = pytest.mark.slow

# Exim refuses a line of over 998 bytes, and SMTP ends a message at a lone dot.
REASON = f"Für die Übung 演習 {'é' * 600}\n.\nBcc: nobody@example.com"


@pytest.fixture
def team(platform):
    return platform.team({"owners": [user("alice@example.com")], **quota({"pods": 10})})


def ask(team):
    body = {"limits": {"pods": 20}, "reason": "More"}
    assert team.platform.api("POST", f"tenants/{team.name}/requests/", json=body).ok


def trouble(platform):
    """What the admins' dashboard says about notices."""
    health = platform.api("GET", "dashboard/").json()["health"]
    return "".join(each["behind"] for each in health if each["name"] == "notices")


def skip_the_pause(sandbox):
    sandbox.shell("from django.utils import timezone; Notice.objects.update(due_at=timezone.now())")


def test_a_request_and_its_answer_reach_the_mailboxes_and_the_receiver(log_in, team, exim, receiver):
    page = log_in("alice")
    page.goto(f"/tenants/{team.name}/new-request/")
    page.get_by_label("Pods").fill("20")
    page.get_by_label("Reason").fill(REASON)
    page.get_by_role("button", name="Send request").click()

    (mail,) = eventually(lambda: exim.received(team.name))
    assert (mail["Envelope-to"], mail["From"]) == (
        "platform@example.com",
        "Allotment <allotment@example.com>",
    )
    assert mail["Subject"] == f"[sandbox] alice@example.com asks for more quota for {team.name}"
    assert "with esmtpsa" in mail["Received"], "Exim's word for TLS and a password"
    assert REASON in mail.get_content()
    (notice,) = eventually(lambda: receiver.received(team.name))
    assert (notice["event"], REASON in notice["body"].replace("\r", "")) == ("request.opened", True)

    admin = log_in("admin")
    admin.goto(mail.get_content().split()[-1])
    admin.get_by_role("button", name="Approve").click()
    expect(admin.get_by_role("button", name="Approve")).to_have_count(0)
    settles_at(
        lambda: sorted(each["To"] for each in exim.received(team.name) if "approved" in each["Subject"]),
        ["alice@example.com", "platform@example.com"],
    )
    settles_at(
        lambda: [each["event"] for each in receiver.received(team.name)],
        ["request.opened", "request.approved"],
    )


@pytest.mark.parametrize(
    ("name", "is_down", "cause"),
    [
        ("exim", True, "the mail server did not answer"),
        ("exim", False, "the mail server answered 451 try again later"),
        ("receiver", True, "the webhook did not answer (ConnectionError)"),
        ("receiver", False, "the webhook answered 500"),
    ],
)
def test_a_notice_arrives_once_its_server_is_back(sandbox, team, exim, receiver, name, is_down, cause):
    broken, working = (exim, receiver) if name == "exim" else (receiver, exim)
    with broken.server.stopped() if is_down else broken.refusing():
        ask(team)
        said = eventually(lambda: trouble(team.platform))
        eventually(lambda: working.received(team.name))
        assert broken.received(team.name) == []
    skip_the_pause(sandbox)
    settles_at(lambda: trouble(team.platform), "")
    settles_at(lambda: (len(exim.received(team.name)), len(receiver.received(team.name))), (1, 1))
    assert cause in said


def test_an_address_that_is_gone_is_named_and_the_others_get_their_mail(sandbox, team, exim):
    sandbox.shell(f"""
from tenants.actions.notices import notify
tenant = Tenant.objects.get(name="{team.name}")
notify("test", tenant, tenant.name, "", "/", ["gone@example.com", "here@example.com"])
""")
    try:
        (mail,) = eventually(lambda: exim.received(team.name))
        assert mail["To"] == "here@example.com"
        assert trouble(team.platform) == (
            "1 notice: the mail server answered 550 no such user for gone@example.com"
        )
    finally:
        sandbox.shell("Notice.objects.all().delete()")


@pytest.mark.parametrize(
    ("url", "is_trusted", "cause"),
    [
        ({}, True, ""),
        ({"scheme": "smtp+ssl"}, True, ""),
        ({}, False, "CERTIFICATE_VERIFY_FAILED"),
        ({"scheme": "smtp+ssl"}, False, "CERTIFICATE_VERIFY_FAILED"),
        ({"password": "wrong"}, True, "535 Incorrect authentication data"),
        ({"scheme": "smtp"}, True, "AUTH extension not supported"),
    ],
)
def test_the_doctor_logs_in_to_the_mail_server_as_the_worker_does(sandbox, exim, url, is_trusted, cause):
    settings = {"email_url": exim.url(**url), "email_ca_file": exim.ca_file if is_trusted else ""}
    done = subprocess.run(
        [*ALLOTMENT, "doctor"], env=sandbox.environment("worker", **settings), capture_output=True, text=True
    )
    assert (cause or "the server answers") in done.stdout
    assert ("ALLOTMENT_EMAIL_URL" in done.stdout) == bool(cause)
