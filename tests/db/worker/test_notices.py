import hmac
import json
import threading

import pytest
from django.utils import timezone
from prometheus_client import REGISTRY
from werkzeug import Request, Response
from werkzeug.serving import make_server

from portal.cli.sandbox.home import free_port
from tenants.models import Notice
from worker.notices import MOST_ATTEMPTS, deliver_notices

REASON = "<b>now</b> <!channel>\r\nBcc: x@example.com"


@pytest.fixture
def hook(configure):
    """A real listener. It answers with `hook.status`, and keeps what it got in `hook.posts`."""

    @Request.application
    def listen(request):
        server.posts.append((request.headers.get("X-Allotment-Signature"), request.data))
        return Response(status=server.status)

    server = make_server("127.0.0.1", 0, listen)
    server.posts, server.status = [], 204
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    configure(notice_webhook_url=f"http://127.0.0.1:{server.port}/s3cret", notice_webhook_secret="key")
    yield server
    server.shutdown()


@pytest.fixture
def ask(api, owner, oil, configure):
    configure(cluster_name="eu-west", notice_emails="ops@example.com")
    body = {"limits": {"pods": 20}, "reason": REASON}
    return lambda: api(owner)("POST", "tenants/oil/requests/", body).json()["id"]


def test_nothing_is_queued_where_nothing_is_configured(ask):
    ask()
    assert not Notice.objects.exists()


def test_the_admins_hear_of_a_request_and_its_author_of_the_answer(ask, api, admin, configure, mailoutbox):
    configure(email_url="memorymail://")
    number = ask()
    api(admin)("POST", f"requests/{number}/decision/", {"verdict": "decline", "answer": "Later"})
    deliver_notices()
    declined = "[eu-west] Quota request of oil declined by admin@example.com"
    assert [(mail.recipients(), mail.subject) for mail in mailoutbox] == [
        (["ops@example.com"], "[eu-west] alice@example.com asks for more quota for oil"),
        (["alice@example.com"], declined),
        (["ops@example.com"], declined),
    ]
    opened = mailoutbox[0]
    assert opened.body == f"pods from 10 to 20\n\n{REASON}\n\nhttp://testserver/requests/{number}/\n"
    assert (opened.message().get_content_type(), Notice.objects.count()) == ("text/plain", 0)


def test_the_webhook_gets_signed_json_whose_text_pings_nobody(ask, hook):
    ask()
    deliver_notices()
    ((signature, body),) = hook.posts
    assert signature == f"sha256={hmac.new(b'key', body, 'sha256').hexdigest()}"
    notice = json.loads(body)
    assert (notice["event"], notice["cluster"], notice["tenant"]) == ("request.opened", "eu-west", "oil")
    assert (REASON in notice["body"], "<!channel>" in notice["text"]) == (True, False)


def test_a_failure_shows_on_the_dashboard_and_is_tried_again_later(ask, hook, pages, admin):
    hook.status = 503
    ask()
    deliver_notices()
    deliver_notices()
    assert len(hook.posts) == 1
    assert "1 notice: the webhook answered 503" in pages(admin).get("/").text
    hook.status = 200
    Notice.objects.update(due_at=timezone.now())
    deliver_notices()
    assert (len(hook.posts), Notice.objects.count()) == (2, 0)


def test_a_dead_webhook_keeps_its_url_secret_and_is_given_up_on(ask, hook):
    def dropped():
        labels = {"channel": "webhook", "outcome": "dropped"}
        return REGISTRY.get_sample_value("allotment_notice_attempts_total", labels)

    before = dropped()
    hook.shutdown()
    hook.server_close()
    ask()
    deliver_notices()
    assert Notice.objects.get().problem == "the webhook did not answer (ConnectionError)"
    Notice.objects.update(due_at=timezone.now(), attempts=MOST_ATTEMPTS - 1)
    deliver_notices()
    assert (Notice.objects.exists(), dropped()) == (False, before + 1)


def test_a_backlog_of_mail_does_not_hold_up_the_webhook(ask, hook, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    content = {"subject": "Old", "body": "", "url": ""}
    Notice.objects.bulk_create(
        Notice(channel="email", recipient="ops@example.com", content=content) for _ in range(30)
    )
    ask()
    deliver_notices()
    assert len(hook.posts) == 1
    assert "the mail server did not answer" in Notice.objects.get(attempts=1).problem
