"""An order can wait for a long time, and its reasons can go meanwhile."""

from http import HTTPStatus

from tenants.cluster.errors import RefusedError
from tenants.models import Offboarding, Operation, Tenant, User

Kind = Operation.Kind

_FOR_ADMINS = (
    Kind.DELETE_TENANT,
    Kind.ADOPT_NAMESPACE,
    Kind.MOVE_NAMESPACE,
    Kind.RELEASE_NAMESPACE,
    Kind.SWITCH_SOURCE,
    Kind.UNBIND_PERSON,
)


def conflict(reason: str) -> RefusedError:
    return RefusedError(reason, HTTPStatus.CONFLICT)


def _check_offboarding(operation: Operation) -> None:
    offboarding = Offboarding.objects.filter(pk=operation.offboarding_id).first()
    if offboarding is None:
        raise conflict("the offboarding has been cancelled")
    if operation.kind != Kind.DELETE_TENANT and operation.target not in offboarding.namespaces:
        raise conflict(f"an admin has since asked to move or release namespace {operation.target}")
    if operation.kind == Kind.DELETE_NAMESPACE and (obstacle := offboarding.obstacle):
        raise conflict(obstacle)


def _check_not_withdrawn(deletion: Operation) -> None:
    """Whoever moves or releases a namespace means it to stay, even if that order should then fail."""
    later = Operation.objects.rescues().filter(
        target=deletion.target, target_uid=deletion.target_uid, created_at__gt=deletion.created_at
    )
    if rescue := later.first():
        raise conflict(f"{rescue.actor} has since asked to move or release namespace {deletion.target}")


def check_preconditions(operation: Operation) -> None:
    """By the database as it is now, and not as it was when the task began."""
    if operation.tenant_name and not Tenant.objects.filter(operations=operation).exists():
        raise RefusedError(f"tenant {operation.tenant_name} has been deleted", HTTPStatus.NOT_FOUND)
    actor = User.objects.get(pk=operation.actor_id)
    # An offboarding's grace outlasts anyone's groups, so only word that they are no admin stops it.
    is_admin = actor.was_admin if operation.offboarding_id else actor.is_admin
    if (operation.offboarding_id or operation.kind in _FOR_ADMINS) and not is_admin:
        raise RefusedError(f"{actor} is no longer an admin", HTTPStatus.FORBIDDEN)
    if operation.offboarding_id:
        _check_offboarding(operation)
    if operation.kind == Kind.DELETE_NAMESPACE:
        _check_not_withdrawn(operation)
