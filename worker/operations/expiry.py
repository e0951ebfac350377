"""Takes one namespace's countdown a step further: shows its end, tells its owners, and at last deletes it."""

from dataclasses import asdict, fields
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.utils import timezone

from enforcement.policy.tenant import Tenant
from tenants.actions.expiry import announcement, end_countdown, give_notice, record_countdown
from tenants.actions.revisions import lock_specs
from tenants.cluster.client import cluster
from tenants.cluster.errors import RefusedError, UnavailableError
from tenants.cluster.resources import NAMESPACES, TENANTS
from tenants.config import config
from tenants.labels import EXPIRES, Object, annotations_of, is_terminating, tenant_of
from tenants.models import Expiry, Operation
from tenants.models import Tenant as Record
from tenants.runtime.queue import BusyError, Task, locked
from tenants.spec.expiry import Stage, as_time
from worker.celery import app
from worker.desired.expiry import Countdown, Decision, Facts, Step, decide, is_extension
from worker.events import warn
from worker.operations import targets
from worker.provision.writer import read_tenant
from worker.sync.base import VerifiedDatabaseTask
from worker.sync.expiring import lifetime_of, terms_of, why_paused
from worker.sync.uptime import CLOCKS_DISAGREE, read_clock

_AFTER_A_REFUSAL = timedelta(minutes=1)


def _countdown_in(expiry: Expiry) -> Countdown:
    stored = {each.name: getattr(expiry, each.name) for each in fields(Countdown)}
    stored["end"] = int(expiry.end.timestamp()) if expiry.end else 0
    return Countdown(**stored)


def _show(namespace: Object, end: str | None) -> Object:
    """Returns the namespace as it is afterwards."""
    if annotations_of(namespace).get(EXPIRES) == end:
        return namespace
    return targets.patch_metadata(namespace, {"annotations": {EXPIRES: end}})


def _check_again(expiry: Expiry, at: datetime | None, **more: str) -> None:
    """Keeps a time that the mirror has set meanwhile, since that is about a change that this pass missed."""
    Expiry.objects.filter(pk=expiry.pk, check_at=expiry.check_at).update(check_at=at, **more)


def _action(known: Countdown, decision: Decision, shown: str | None, at: float) -> str:
    """The audit log's words for the step. A notice has an entry of its own."""
    now = decision.countdown
    if now.terms != known.terms:
        return "" if shown == as_time(now.end) else "set the end of"
    if decision.step is Step.DELETE and known.stage != Stage.DELETING:
        return "began to delete expired namespace"
    return "extended" if now.end > known.end and is_extension(known, shown, at) else ""


def _is_about_to_change(expiry: Expiry) -> bool:
    """Whether someone has asked for something, such as an extension, that has not reached the cluster."""
    row = expiry.namespace
    waiting = Operation.objects.changes().waiting().filter(target=row.name)
    return waiting.exists() or Record.objects.unpublished().filter(pk=row.tenant_id).exists()


@transaction.atomic
def _record(expiry: Expiry, decision: Decision, paused: str, action: str) -> bool:
    """False if a deletion must wait."""
    lock_specs()  # so no operation or edit can interleave with this check
    stored = Expiry.objects.select_for_update().filter(pk=expiry.pk).first()
    if stored is None or _countdown_in(stored) != _countdown_in(expiry):
        raise BusyError(expiry.namespace.name)
    if decision.step is Step.DELETE and _is_about_to_change(expiry):
        _check_again(expiry, timezone.now())  # behind the others that are due
        return False
    end = datetime.fromtimestamp(decision.countdown.end, UTC)
    record_countdown(expiry, asdict(decision.countdown) | {"end": end, "paused": paused}, action)
    if decision.step is Step.NOTIFY:
        give_notice(expiry)
    due = None if decision.check_at is None else datetime.fromtimestamp(decision.check_at, UTC)
    _check_again(expiry, due, problem="")
    return True


def _count_down(expiry: Expiry, namespace: Object, tenant: Tenant, *, is_audited: bool) -> None:
    row, shown = expiry.namespace, annotations_of(namespace).get(EXPIRES)
    if (clock := read_clock()) is None:
        warn(TENANTS, tenant.name, "ClockSkew", CLOCKS_DISAGREE, tenant.uid)
        raise UnavailableError(CLOCKS_DISAGREE)
    paused, known = why_paused(row.tenant, tenant), _countdown_in(expiry)
    facts = Facts(
        terms=terms_of(tenant, namespace),
        lifetime=lifetime_of(tenant, namespace),
        least_grace=config().expiry_grace_hours * 3600,
        annotation=shown,
        version=int(namespace["metadata"]["resourceVersion"]),
        is_paused=bool(paused),
        is_sending=expiry.notices.exists(),
    )
    decision = decide(known, facts, clock)
    namespace = _show(namespace, as_time(decision.countdown.end))
    if not _record(
        expiry, decision, paused, _action(known, decision, shown, clock.latest) if is_audited else ""
    ):
        return
    if decision.step is Step.NOTIFY:
        warn(NAMESPACES, row.name, "Expiring", announcement(expiry), row.uid)
    elif decision.step is Step.DELETE:
        # An extension, a move and a change of environment all change the version, and so win the race.
        with targets.retrying_on_conflict(namespace):
            version = namespace["metadata"]["resourceVersion"]
            cluster().delete(NAMESPACES, row.name, uid=row.uid, version=version)
        end_countdown(expiry, has_expired=True)


def _one_pass(expiry: Expiry, *, is_audited: bool) -> None:
    row = expiry.namespace
    namespace = cluster().get(NAMESPACES, row.name)
    if namespace is None or namespace["metadata"]["uid"] != row.uid or is_terminating(namespace):
        end_countdown(expiry, has_expired=expiry.stage == Stage.DELETING)
    elif tenant_of(namespace) != row.tenant.name:
        end_countdown(expiry)
    elif (tenant := read_tenant(row.tenant.name)) is None or tenant.error:
        _check_again(expiry, None, stage=Stage.QUIET, paused=why_paused(row.tenant, tenant))
    elif lifetime_of(tenant, namespace):
        _count_down(expiry, namespace, tenant, is_audited=is_audited)
    else:
        _show(namespace, None)
        end_countdown(expiry)


def advance(name: str, *, is_audited: bool = True) -> None:
    """Call this with the namespace's lock for expiry."""
    expiry = Expiry.objects.select_related("namespace__tenant").filter(namespace__name=name).first()
    if expiry is None:
        return
    try:
        _one_pass(expiry, is_audited=is_audited)
    except RefusedError as error:  # by another webhook, for example
        retry = {"check_at": timezone.now() + _AFTER_A_REFUSAL, "problem": str(error)}
        Expiry.objects.filter(pk=expiry.pk).update(**retry)


@app.task(name=Task.EXPIRE, base=VerifiedDatabaseTask)
def expire(name: str) -> None:
    with locked(f"expiry:{name}"):
        advance(name)
