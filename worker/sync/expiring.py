"""Finds the namespaces whose countdown needs a look: after a change, and when its time has come."""

from collections.abc import Mapping

from django.db.models import Q
from django.utils import timezone

from enforcement.policy.tenant import Tenant, parse_tenant
from tenants.actions.expiry import check_soon
from tenants.labels import EXPIRES, Object, annotations_of, environment_of, is_terminating
from tenants.models import Expiry, Offboarding
from tenants.models import Tenant as Record
from tenants.runtime.queue import Lane, Task, enqueue
from tenants.spec.expiry import Stage, as_time
from worker.sync.uptime import read_clock

_TASKS_PER_SWEEP = 40


def lifetime_of(tenant: Tenant, namespace: Object) -> int:
    """Zero for a namespace that does not expire."""
    return tenant.spec.environment(environment_of(namespace)).seconds_to_live


def terms_of(tenant: Tenant, namespace: Object) -> str:
    return f"{tenant.uid} {environment_of(namespace)} {lifetime_of(tenant, namespace)}"


def why_paused(record: Record, tenant: Tenant | None) -> str:
    """Nothing expires while its owners cannot extend it."""
    if tenant is None or tenant.error or record.held:
        return "the tenant's spec is not in force"
    if Offboarding.objects.filter(tenant=record).exists():
        return "the tenant is being offboarded"
    # The mirror reads the Tenant object without its ancestors' objects.
    is_cordoned = tenant.spec.cordoned or any(each.spec.cordoned for each in record.ancestors)
    return "the tenant is cordoned" if is_cordoned else ""


def _is_current(expiry: Expiry | None, tenant: Tenant, namespace: Object, paused: str) -> bool:
    shown = annotations_of(namespace).get(EXPIRES)
    if is_terminating(namespace):
        return expiry is None
    if not lifetime_of(tenant, namespace):
        return expiry is None and shown is None
    if expiry is None or expiry.end is None:
        return False
    known = expiry.terms, as_time(expiry.end.timestamp()), expiry.paused
    return known == (terms_of(tenant, namespace), shown, paused)


def note_changes(record: Record, obj: Object | None, namespaces: Mapping[str, Object]) -> None:
    """A step of the mirror. What it read may be stale, so it decides nothing."""
    countdowns = Expiry.objects.filter(namespace__tenant=record).select_related("namespace")
    rows = {each.namespace.name: each for each in countdowns}
    tenant = parse_tenant(obj) if obj and (rows or _may_expire(record, namespaces)) else None
    if tenant is None or tenant.error:
        check_soon([each.namespace for each in rows.values() if not each.paused])
        return
    paused = why_paused(record, tenant)
    names = [
        name for name, each in namespaces.items() if not _is_current(rows.get(name), tenant, each, paused)
    ]
    check_soon(list(record.namespaces.filter(name__in=names)))


def _may_expire(record: Record, namespaces: Mapping[str, Object]) -> bool:
    is_used = any(each.lifetime for each in record.spec.environments.values())
    return is_used or any(EXPIRES in annotations_of(each) for each in namespaces.values())


def queue_due() -> None:
    """A step of the sweep. It also keeps the uptime running, for as long as a notice stands."""
    due, announced = Q(check_at__lte=timezone.now()), ~Q(stage=Stage.QUIET)
    if Expiry.objects.filter(announced).exists() and (clock := read_clock()):
        due |= announced & ~Q(run=clock.uptime.run if clock.uptime else "")
    names = Expiry.objects.filter(due).order_by("check_at").values_list("namespace__name", flat=True)
    for name in names[:_TASKS_PER_SWEEP]:
        enqueue(Task.EXPIRE, name, Lane.BULK)
