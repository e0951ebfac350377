"""Delivers notices by mail and webhook, at least once each, and retries with back-off."""

import hmac
import html
import json
import logging
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import requests
from django.core.mail import get_connection, send_mail
from django.core.mail.backends import base, smtp
from django.utils import timezone
from prometheus_client import Counter

from tenants.actions.expiry import note_delivery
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
_COUNTER = Counter("allotment_notice_attempts", "Attempts to deliver a notice.", ["channel", "outcome"])
# Made in advance, because Prometheus sees no increase in a series that starts at 1.
_ATTEMPTS = {
    (channel, outcome): _COUNTER.labels(channel, outcome)
    for channel in Notice.Channel.values
    for outcome in ("delivered", "failed", "dropped")
}


class _RecipientError(OSError):
    """The mail server refused one address, and may take the next."""


def _reply(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return f"the mail server answered {code} {' '.join(words.split())}"


@contextmanager
def mail_connection() -> Iterator[base.BaseEmailBackend]:
    """Connects and logs in. Raises OSError in plain words, where smtplib's errors print as tuples."""
    connection = get_connection()
    try:
        if config().email_ca_file and isinstance(connection, smtp.EmailBackend):
            connection.ssl_context = ssl.create_default_context(cafile=config().email_ca_file)
        with connection:
            yield connection
    except smtplib.SMTPRecipientsRefused as error:
        ((address, reply),) = error.recipients.items()
        raise _RecipientError(f"{_reply(*reply)} for {address}") from None
    except smtplib.SMTPResponseException as error:
        raise OSError(_reply(error.smtp_code, error.smtp_error)) from None
    except OSError as error:
        raise OSError(f"the mail server did not answer ({error})") from None


def _text(notice: Notice) -> str:
    return f"{notice.content['body']}\n\n{notice.content['url']}\n"


def _mail(notice: Notice) -> None:
    subject = " ".join(str(notice).split())
    with mail_connection() as connection:
        send_mail(subject, _text(notice), config().email_from, [notice.recipient], connection=connection)


def _post(notice: Notice) -> None:
    # Chat services show `text`, and would read <!channel> in it as a mention.
    text = html.escape(f"{notice}\n{_text(notice)}", quote=False)
    body = json.dumps(notice.content | {"id": notice.pk, "text": text}).encode()
    headers = {"Content-Type": "application/json"}
    if secret := config().notice_webhook_secret.get_secret_value():
        headers["X-Allotment-Signature"] = f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"
    url, trusted = config().notice_webhook_url.get_secret_value(), config().notice_webhook_ca_file or True
    try:
        response = requests.post(
            url, body, headers=headers, timeout=_TIMEOUT_SECONDS, allow_redirects=False, verify=trusted
        )
    except requests.RequestException as error:  # its message has the URL, which is often the secret
        raise OSError(f"the webhook did not answer ({type(error).__name__})") from None
    if response.status_code >= 300:
        raise OSError(f"the webhook answered {response.status_code}")


def _deliver_by(channel: str) -> None:
    """Stops when the channel's server fails, so that a dead one holds up a worker only once."""
    for notice in Notice.objects.filter(channel=channel, due_at__lte=timezone.now())[:_BATCH]:
        row = Notice.objects.filter(pk=notice.pk)
        retry_at = timezone.now() + _FIRST_PAUSE * 2**notice.attempts
        if not row.filter(attempts=notice.attempts).update(attempts=notice.attempts + 1, due_at=retry_at):
            continue  # another worker has it
        try:
            (_mail if channel == Notice.Channel.EMAIL else _post)(notice)
        except (OSError, ValueError) as error:
            _record_failure(notice, error)
            if not isinstance(error, _RecipientError):
                return
        else:
            _ATTEMPTS[channel, "delivered"].inc()
            note_delivery(notice)
            row.delete()


def _record_failure(notice: Notice, error: Exception) -> None:
    row, is_last = Notice.objects.filter(pk=notice.pk), notice.attempts + 1 >= MOST_ATTEMPTS
    _ATTEMPTS[notice.channel, "dropped" if is_last else "failed"].inc()
    if is_last:
        log.error("gave up on delivering %r by %s: %s", str(notice), notice.channel, error)
        row.delete()
    else:
        log.warning("could not deliver %r by %s: %s", str(notice), notice.channel, error)
        row.update(problem=str(error))


@app.task(name=Task.DELIVER_NOTICES, base=DatabaseTask)
def deliver_notices() -> None:
    for channel in Notice.Channel.values:
        _deliver_by(channel)
