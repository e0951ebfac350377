"""Delivers notices by mail and webhook, at least once each, and retries with back-off."""

import hmac
import html
import json
import logging
from datetime import timedelta

import requests
from django.core.mail import send_mail
from django.utils import timezone

from tenants.config import config
from tenants.models import Notice
from tenants.runtime.queue import Task
from worker.celery import app
from worker.sync.base import DatabaseTask

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 12
_FIRST_PAUSE = timedelta(seconds=30)
_TIMEOUT_SECONDS = 5
_BATCH = 10


def _text(notice: Notice) -> str:
    return f"{notice.content['body']}\n\n{notice.content['url']}\n"


def _mail(notice: Notice) -> None:
    send_mail(" ".join(str(notice).split()), _text(notice), config().email_from, [notice.recipient])


def _post(notice: Notice) -> None:
    # Chat services show `text`, and would read <!channel> in it as a mention.
    text = html.escape(f"{notice}\n{_text(notice)}", quote=False)
    body = json.dumps(notice.content | {"id": notice.pk, "text": text}).encode()
    headers = {"Content-Type": "application/json"}
    if secret := config().notice_webhook_secret.get_secret_value():
        headers["X-Allotment-Signature"] = f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"
    url = config().notice_webhook_url.get_secret_value()
    try:
        response = requests.post(url, body, headers=headers, timeout=_TIMEOUT_SECONDS, allow_redirects=False)
    except requests.RequestException as error:  # its message has the URL, which is often the secret
        raise OSError(f"the webhook did not answer ({type(error).__name__})") from None
    if response.status_code >= 300:
        raise OSError(f"the webhook answered {response.status_code}")


@app.task(name=Task.DELIVER_NOTICES, base=DatabaseTask)
def deliver_notices() -> None:
    """Stops using a channel at its first failure, so that a dead one holds up a worker only once."""
    failed = set()
    for notice in Notice.objects.filter(due_at__lte=timezone.now())[:_BATCH]:
        row = Notice.objects.filter(pk=notice.pk)
        retry_at = timezone.now() + _FIRST_PAUSE * 2**notice.attempts
        if notice.channel in failed:
            continue
        if not row.filter(attempts=notice.attempts).update(attempts=notice.attempts + 1, due_at=retry_at):
            continue  # another worker has it
        try:
            (_mail if notice.channel == Notice.Channel.EMAIL else _post)(notice)
        except (OSError, ValueError) as error:
            failed.add(notice.channel)
            log.warning("could not deliver %r by %s: %s", str(notice), notice.channel, error)
            if notice.attempts + 1 < MOST_ATTEMPTS:
                row.update(problem=str(error))
                continue
        row.delete()
