"""Questions for the cluster. They travel as operations do, but change nothing, so they are not audited."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from tenants.actions.base import Actor, after_commit
from tenants.models import Operation, Tenant
from tenants.runtime.queue import Task

_FRESH = timedelta(seconds=5)
_KEPT = timedelta(minutes=10)


@transaction.atomic
def look_up(
    actor: Actor, kind: Operation.Kind, tenant: Tenant | None = None, target: str = "", **arguments: Any
) -> Operation:
    """The caller has checked that the actor may see the answer. Asking again joins the same question."""
    assert actor.user is not None
    same = Operation.objects.filter(actor=actor.user, kind=kind, tenant=tenant, target=target)
    waiting = Q(state=Operation.State.WAITING)
    last_order = (
        Operation.objects.orders().filter(actor=actor.user).exclude(waiting).order_by("finished_at").last()
    )
    since = timezone.now() - _FRESH
    if last_order and last_order.finished_at:  # people expect to see what they have just done
        since = max(since, last_order.finished_at)
    for earlier in same.filter(waiting | Q(finished_at__gt=since)):
        if earlier.arguments == arguments:
            return earlier
    lookup = actor.user.operations.create(
        kind=kind,
        source=actor.source,
        tenant=tenant,
        tenant_name=tenant.name if tenant else "",
        target=target,
        arguments=arguments,
    )
    after_commit(Task.OPERATION, str(lookup.pk), lookup.lane)
    return lookup


def forget_old_lookups() -> None:
    old = Operation.objects.lookups().filter(created_at__lt=timezone.now() - _KEPT)
    if old.exists():
        old.delete()
