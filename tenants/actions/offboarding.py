"""Offboarding: cordon a tenant, empty it, and then delete it."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Literal

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from tenants import permissions
from tenants.actions.base import EditConflictError, after_commit, audit, check_source
from tenants.actions.notices import notify
from tenants.actions.operations import submit_operation
from tenants.actions.revisions import revise
from tenants.actions.tenants import lock_tenant
from tenants.actions.transfers import check_destination
from tenants.config import config
from tenants.models import Offboarding, Operation, Tenant
from tenants.models.offboarding import protected_among
from tenants.models.operation import UNSUCCESSFUL
from tenants.models.operation_kinds import Kind
from tenants.permissions import Actor, SystemActor
from tenants.queries.delegation import heirs
from tenants.queries.people import owner_emails
from tenants.runtime.queue import Task
from tenants.spec.base import InvalidField, SpecModel
from tenants.spec.scalars import DnsLabel

_KINDS = {
    Offboarding.Disposition.TRANSFER: Kind.MOVE_NAMESPACE,
    Offboarding.Disposition.RELEASE: Kind.RELEASE_NAMESPACE,
    Offboarding.Disposition.DELETE: Kind.DELETE_NAMESPACE,
}


class OffboardingDraft(SpecModel):
    disposition: Literal["transfer", "release", "delete"]
    """What becomes of the namespaces. Only deletion waits for the grace period."""
    destination: DnsLabel | None = None
    """The tenant that takes them, for a transfer."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        if (self.disposition == "transfer") != bool(self.destination):
            yield InvalidField(
                ("destination",), self.destination or "", "is needed for a transfer, and only then"
            )


def _notify(event: str, tenant: Tenant, subject: str, body: str) -> None:
    recipients = [*owner_emails(tenant), *config().notice_emails]
    notify(f"offboarding.{event}", tenant, subject, body, tenant.get_absolute_url(), recipients)


@transaction.atomic
def start_offboarding(actor: Actor, tenant: Tenant, draft: OffboardingDraft) -> Offboarding:
    tenant = lock_tenant(tenant)
    permissions.OFFBOARD_TENANT.require(actor, tenant)
    check_source(tenant)
    if children := ", ".join(tenant.children.values_list("name", flat=True)):
        raise EditConflictError(f"tenant {tenant.name} has children. First offboard or move {children}")
    if tenant.spec.prevent_deletion:
        raise EditConflictError(f"tenant {tenant.name} has preventDeletion set. Switch that off first")
    if Offboarding.objects.filter(tenant=tenant).exists():
        raise EditConflictError(f"tenant {tenant.name} is already being offboarded")
    permissions.PASS_CORDON.require(actor, tenant)
    if draft.disposition == "release":
        permissions.RELEASE_NAMESPACE.require(actor)
    if draft.destination:
        check_destination(tenant, draft.destination, heirs(actor.user, tenant))
    grace = timedelta(days=config().offboarding_grace_days if draft.disposition == "delete" else 0)
    leaving = Operation.objects.waiting().moves_and_releases().filter(tenant=tenant).values("target_uid")
    covered = tenant.namespaces.exclude(uid__in=leaving)
    if draft.disposition == "delete" and (
        reason := protected_among(tenant, covered.filter(terminating=False))
    ):
        raise EditConflictError(reason)
    offboarding = Offboarding.objects.create(
        tenant=tenant,
        actor=actor.user,
        source=actor.source,
        disposition=draft.disposition,
        destination=draft.destination or "",
        namespaces=dict(covered.values_list("name", "uid")),
        was_cordoned=tenant.spec.cordoned,
        due_at=timezone.now() + grace,
    )
    revise(actor, "cordoned", tenant, tenant.declared | {"cordoned": True})
    fate = f"{draft.disposition} to {draft.destination}" if draft.destination else draft.disposition
    names = ", ".join(offboarding.namespaces) or "nothing"
    body = f"From {offboarding.due_at:%Y-%m-%d %H:%M} UTC, {fate}: {names}"
    audit(actor, "began to offboard", tenant.name, tenant, body)
    _notify("started", tenant, f"{actor} is offboarding tenant {tenant.name}", body)
    after_commit(Task.SWEEP, "")
    return offboarding


@transaction.atomic
def cancel_offboarding(actor: Actor, tenant: Tenant) -> None:
    """Namespaces that have already gone stay gone."""
    tenant = lock_tenant(tenant)
    permissions.CANCEL_OFFBOARDING.require(actor, tenant)
    offboarding = Offboarding.objects.filter(tenant=tenant).first()
    if offboarding is None:
        raise EditConflictError(f"tenant {tenant.name} is not being offboarded")
    if offboarding.actor.was_admin:
        permissions.OVERRULE_ADMIN.require(actor)
    offboarding.delete()
    declared = dict(tenant.declared)
    if not offboarding.was_cordoned:
        declared.pop("cordoned", None)
    # Always a new revision, so that a backup from before the cancellation is recognized as out of date.
    revise(actor, "cancelled the offboarding of", tenant, declared)
    _notify("cancelled", tenant, f"{actor} cancelled the offboarding of tenant {tenant.name}", "It stays.")


def _stop(offboarding: Offboarding, problem: str) -> None:
    tenant, offboarding.problem = offboarding.tenant, problem
    offboarding.save(update_fields=["problem"])
    audit(SystemActor(offboarding.source), "stopped offboarding", tenant.name, tenant, problem)
    _notify("stopped", tenant, f"The offboarding of tenant {tenant.name} has stopped", problem)


def _submit_operations(actor: Actor, offboarding: Offboarding, arguments: dict[str, object]) -> None:
    tenant = offboarding.tenant
    offboarding.started = True
    offboarding.save(update_fields=["started"])
    kind = _KINDS[Offboarding.Disposition(offboarding.disposition)]
    for row in tenant.namespaces.filter(terminating=False):
        if offboarding.namespaces.get(row.name) == row.uid:
            submit_operation(actor, kind, tenant, row.name, target_uid=row.uid, arguments=arguments)


@transaction.atomic
def advance_offboarding(tenant: Tenant) -> None:
    """Takes the next step, if one is due. Its operations run on behalf of whoever started it."""
    tenant = lock_tenant(tenant)
    offboarding = Offboarding.objects.due().filter(tenant=tenant).first()
    if offboarding is None:
        return
    actor = Actor(offboarding.actor, offboarding.source)
    arguments = {"offboarding": offboarding.pk, "destination": offboarding.destination}
    if not offboarding.started:
        if Operation.objects.waiting().arrivals_in(tenant).exists():
            return
        if obstacle := offboarding.obstacle:
            _stop(offboarding, obstacle)
            return
        _submit_operations(actor, offboarding, arguments)
    # Any waiting operation may still remove a namespace, so read the namespaces only when none is left.
    if Operation.objects.changes().waiting().filter(tenant=tenant).exists():
        return
    remaining = list(tenant.namespaces.filter(terminating=False).values_list("name", flat=True))
    # A refusal does not matter if its namespace has left the tenant anyway.
    matters = Q(target__in=remaining) | Q(kind=Kind.DELETE_TENANT)
    operations = tenant.operations.filter(arguments__offboarding=offboarding.pk)
    if refused := operations.filter(matters, state__in=UNSUCCESSFUL).first():
        _stop(offboarding, f"{refused.target}: {refused.message}")
    elif remaining:
        _stop(offboarding, f"the offboarding did not cover {', '.join(remaining)}")
    elif not tenant.namespaces.exists():
        submit_operation(actor, Kind.DELETE_TENANT, tenant, tenant.name, arguments=arguments)
