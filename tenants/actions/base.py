"""What all actions share."""

from dataclasses import dataclass
from functools import partial
from uuid import UUID

from django.core.cache import cache
from django.db import transaction

from tenants.models import AuditEntry, Revision, Tenant, User
from tenants.runtime.queue import Lane, Task, enqueue
from tenants.spec.errors import InvalidError, invalid

MUST_BE_NEW = "new"
_QUEUE_IS_AWAY = "queue-is-away"
_PAUSE_SECONDS = 1


class NotAllowedError(Exception):
    pass


class EditConflictError(Exception):
    pass


class StaleEditError(EditConflictError):
    """The author had not seen the latest revision."""


class NameTakenError(InvalidError):
    """Something that had to be new exists."""


class ManagedByManifestError(EditConflictError):
    def __init__(self, tenant: str, manifest: str) -> None:
        super().__init__(
            f"tenant {tenant} is managed by a manifest, so nothing was saved. "
            "Commit the manifest that comes with this answer, and apply it to the cluster"
        )
        self.manifest = manifest


@dataclass(frozen=True)
class Actor:
    user: User | None
    """None for Allotment itself, and for whoever runs its commands."""
    source: str

    @property
    def is_admin(self) -> bool:
        return self.user is None or self.user.is_admin

    def __str__(self) -> str:
        return str(self.user or "Allotment")


def require_admin(actor: Actor, deed: str) -> None:
    if not actor.is_admin:
        raise NotAllowedError(f"only admins can {deed}")


def check_source(tenant: Tenant) -> None:
    """For taking a tenant away. Edits are guarded in `revise`."""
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
    actor: Actor,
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


def _tell_worker(task: Task, subject: str, lane: Lane) -> None:
    # One edit can reach sixty tenants, and must not wait for a silent Redis for each. The sweep finds them.
    if not cache.get(_QUEUE_IS_AWAY) and not enqueue(task, subject, lane):
        cache.set(_QUEUE_IS_AWAY, True, _PAUSE_SECONDS)


def after_commit(task: Task, subject: str, lane: Lane = Lane.URGENT) -> None:
    transaction.on_commit(partial(_tell_worker, task, subject, lane))
