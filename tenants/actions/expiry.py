"""Expiry: people's extensions, and the worker's record of each namespace's countdown."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from tenants.actions.base import audit
from tenants.actions.notices import notify
from tenants.actions.operations import submit_on_namespace
from tenants.labels import EXPIRES
from tenants.models import Expiry, Namespace, Notice, Operation
from tenants.models.operation_kinds import Kind
from tenants.permissions import CLUSTER_ACTOR, Actor
from tenants.queries.people import owner_emails
from tenants.spec.base import SpecModel
from tenants.spec.expiry import Stage
from tenants.spec.scalars import PlainName


class Extension(SpecModel):
    expires: PlainName | None = None
    """An RFC 3339 time, or a duration from now such as 24h. The default and the most is `expiresAfter`."""


@transaction.atomic
def extend_namespace(actor: Actor, namespace: Namespace, extension: Extension) -> Operation:
    """The worker checks the value later, in the words that kubectl would get."""
    return submit_on_namespace(actor, Kind.EXTEND_NAMESPACE, namespace, **extension.as_written())


def _in_words(end: datetime | None) -> str:
    return f"{end:%Y-%m-%d %H:%M:%S} UTC"


def check_soon(namespaces: Collection[Namespace]) -> None:
    """Has the next sweep queue these namespaces."""
    if namespaces:
        Expiry.objects.bulk_create([Expiry(namespace=each) for each in namespaces], ignore_conflicts=True)
        Expiry.objects.filter(namespace__in=namespaces).update(check_at=timezone.now())


def _log(expiry: Expiry, action: str, detail: str = "") -> None:
    audit(CLUSTER_ACTOR, action, expiry.namespace.name, expiry.namespace.tenant, detail)


def record_countdown(expiry: Expiry, fields: dict[str, Any], action: str) -> None:
    """Call this in a transaction, with the row locked. An empty `action` is not audited."""
    if fields["stage"] == Stage.QUIET:
        expiry.notices.all().delete()  # they are no longer true
    for name, value in fields.items():
        setattr(expiry, name, value)
    expiry.save(update_fields=fields)
    if action:
        _log(expiry, action, f"Its end is {_in_words(expiry.end)}.")


def announcement(expiry: Expiry) -> str:
    row = expiry.namespace
    command = f"kubectl annotate namespace {row} {EXPIRES}={row.expires_after} --overwrite"
    return (
        f"Namespace {row} expires at {_in_words(expiry.end)}, and is then deleted with all that is in it. "
        f"To keep it, extend it in the portal, or run: {command}"
    )


def give_notice(expiry: Expiry) -> None:
    """The grace waits for a mail to arrive, or for the webhook if there is nobody to mail."""
    row, body = expiry.namespace, announcement(expiry)
    expiry.notices.all().delete()
    subject, path = f"Namespace {row} expires at {_in_words(expiry.end)}", row.get_absolute_url()
    notices = notify("namespace.expiring", row.tenant, subject, body, path, owner_emails(row.tenant))
    awaited = [each for each in notices if each.channel == Notice.Channel.EMAIL] or notices
    if awaited:
        expiry.notices.add(*awaited)
    else:
        Expiry.objects.filter(pk=expiry.pk).update(stage=Stage.DELIVERED)
    ways = ", ".join(["an Event", *sorted({each.channel for each in notices})])
    _log(expiry, "announced the expiry of", f"Its end is {_in_words(expiry.end)}. Sent as: {ways}.")


def note_delivery(notice: Notice) -> None:
    waiting = Expiry.objects.filter(notices=notice, stage=Stage.SENDING)
    waiting.update(stage=Stage.DELIVERED, check_at=timezone.now())


def withdraw_notices() -> None:
    """After a restore, nobody knows what became of them. Each namespace gets a fresh one, and its grace."""
    Notice.objects.exclude(expiry=None).delete()
    Expiry.objects.update(stage=Stage.QUIET, check_at=timezone.now())


@transaction.atomic
def end_countdown(expiry: Expiry, *, has_expired: bool = False) -> None:
    row = expiry.namespace
    if not Expiry.objects.filter(pk=expiry.pk).delete()[0]:
        return  # another task was first
    if has_expired:
        _log(expiry, "deleted expired namespace")
        subject, body = f"Namespace {row} has expired", "It is being deleted, with all that is in it."
        notify("namespace.expired", row.tenant, subject, body, row.tenant.get_absolute_url(), ())
