"""Notices by e-mail and webhook. A notice is saved with its change, and the worker delivers it."""

from collections.abc import Iterable

from tenants.actions.base import after_commit
from tenants.config import config
from tenants.models import Notice, Tenant
from tenants.runtime.queue import Lane, Task


def notify(
    event: str, tenant: Tenant, subject: str, body: str, path: str, recipients: Iterable[str]
) -> list[Notice]:
    settings = config()
    content = {
        "event": event,
        "cluster": settings.cluster_name,
        "tenant": tenant.name,
        "subject": f"[{settings.cluster_name}] {subject}",
        "body": body,
        "url": settings.public_url + path,
    }
    addresses = sorted(set(filter(None, recipients))) if settings.email_url.get_secret_value() else []
    notices = [Notice(channel=Notice.Channel.EMAIL, recipient=each, content=content) for each in addresses]
    if settings.notice_webhook_url.get_secret_value():
        notices.append(Notice(channel=Notice.Channel.WEBHOOK, content=content))
    if Notice.objects.bulk_create(notices):
        after_commit(Task.DELIVER_NOTICES, "", Lane.BULK)
    return notices
