"""Tells a restore from a restart or a failover, before anything in the database is trusted."""

from enum import Enum, auto
from typing import NamedTuple

from django.db import transaction

from tenants.database.completeness import require_complete_database
from tenants.database.fingerprint import Fingerprint, take_fingerprint
from tenants.database.high_water import read_mark
from tenants.models import KnownDatabase


class Verdict(Enum):
    TRUSTED = auto()
    RESTORED = auto()
    UNSURE = auto()
    """The server has changed, and Redis has no mark to compare with. The worker then asks the cluster."""


class Finding(NamedTuple):
    verdict: Verdict
    fingerprint: Fingerprint


def accept_run(fingerprint: Fingerprint) -> None:
    KnownDatabase.objects.filter(copy=fingerprint.copy).update(run=fingerprint.run)


@transaction.atomic
def accept_copy() -> None:
    """Uses a new primary key, so that a check which began earlier cannot mark the new row as restored."""
    KnownDatabase.objects.all().delete()
    KnownDatabase.objects.create(**take_fingerprint()._asdict())


def _verdict(now: Fingerprint) -> Verdict:
    known = list(KnownDatabase.objects.all())
    if any(each.copy != now.copy for each in known):
        return Verdict.RESTORED
    is_same_run = bool(known) and all(each.run == now.run for each in known)
    if is_same_run and now.run:
        return Verdict.TRUSTED
    mark = read_mark()
    is_restored = mark is not None and not mark.is_in_database()
    if not known:  # a new or upgraded database, unless a dump is still loading
        require_complete_database()
        KnownDatabase.objects.create(copy="" if is_restored else now.copy, run=now.run)
    elif is_restored:  # stored, since the mark can be lost before the worker checks
        KnownDatabase.objects.filter(pk__in=[each.pk for each in known]).update(copy="")
    elif not is_same_run:
        if mark is None:
            return Verdict.UNSURE
        accept_run(now)
    return Verdict.RESTORED if is_restored else Verdict.TRUSTED


def check_database() -> Finding:
    """Needs no Redis as long as the fingerprint is unchanged."""
    now = take_fingerprint()
    return Finding(_verdict(now), now)
