"""The errors, checks, audit logging and task queueing that all actions share."""

from functools import partial
from typing import TypedDict
from uuid import UUID

from django.core.cache import cache
from django.db import transaction

from tenants.models import AuditEntry, Revision, Tenant
from tenants.permissions import AnyActor
from tenants.permissions import NotAllowedError as NotAllowedError
from tenants.runtime.queue import Lane, Task, enqueue
from tenants.spec.errors import InvalidError, invalid

MUST_BE_NEW = "new"
_QUEUE_IS_DOWN = "queue-is-down"
_PAUSE_SECONDS = 1


class SaveOptions(TypedDict, total=False):
    dry_run: bool
    keep_bindings: bool


class EditConflictError(Exception):
    pass


class StaleEditError(EditConflictError):
    """The author had not seen the latest revision."""


class NameTakenError(InvalidError):
    """The author asked to create something, and its name is in use."""


class ManagedByManifestError(EditConflictError):
    def __init__(self, tenant: str, manifest: str) -> None:
        super().__init__(
            f"tenant {tenant} is managed by a manifest, so nothing was saved. "
            "Commit the manifest that comes with this answer, and apply it to the cluster"
        )
        self.manifest = manifest


def check_source(tenant: Tenant) -> None:
    """Refuses to delete or offboard a tenant that a manifest manages. `revise` does the same for edits."""
    if tenant.source == Tenant.Source.MANIFEST:
        raise EditConflictError(
            f"tenant {tenant.name} is managed by a manifest. Delete it there, or switch its source first"
        )


def check_revision(
    noun: str, name: str, current: UUID | None, based_on: str | None, field: str = "name"
) -> None:
    """`based_on` is the revision that the author saw, or MUST_BE_NEW. Without it, the last write wins."""
    if current and based_on == MUST_BE_NEW:
        raise NameTakenError([invalid(field, name, f"a {noun} with this name exists")])
    if based_on not in (None, str(current or MUST_BE_NEW)):
        raise StaleEditError(f"someone else has changed {noun} {name} since you opened it")


def audit(
    actor: AnyActor,
    action: str,
    target: str,
    tenant: Tenant | None = None,
    detail: str = "",
    revision: Revision | None = None,
) -> None:
    AuditEntry.objects.create(
        actor=actor.user,
        actor_name=str(actor),
        source=actor.source,
        action=action,
        tenant=tenant,
        tenant_name=tenant.name if tenant else "",
        target=target,
        detail=detail,
        revision=revision,
    )


def _enqueue(task: Task, subject: str, lane: Lane) -> None:
    # One edit can change many tenants, so skip the rest after a Redis timeout. The sweep queues them later.
    if not cache.get(_QUEUE_IS_DOWN) and not enqueue(task, subject, lane):
        cache.set(_QUEUE_IS_DOWN, True, _PAUSE_SECONDS)


def after_commit(task: Task, subject: str, lane: Lane = Lane.URGENT) -> None:
    transaction.on_commit(partial(_enqueue, task, subject, lane))
