"""Checks that an operation is still allowed and wanted, since it can wait for a long time."""

from http import HTTPStatus

from tenants import permissions
from tenants.cluster.errors import RefusedError
from tenants.models import Offboarding, Operation, Tenant, User
from tenants.models.operation_kinds import Change, Kind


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
    """A later move or release means that the namespace should stay, even if that operation then fails."""
    later = Operation.objects.moves_and_releases().filter(
        target=deletion.target, target_uid=deletion.target_uid, created_at__gt=deletion.created_at
    )
    if move := later.first():
        raise conflict(f"{move.actor} has since asked to move or release namespace {deletion.target}")


def check_preconditions(operation: Operation) -> None:
    """Reads the database again, because it may have changed since the task began."""
    tenant, change = Tenant.objects.filter(operations=operation).first(), operation.definition
    if operation.tenant_name and tenant is None:
        raise RefusedError(f"tenant {operation.tenant_name} has been deleted", HTTPStatus.NOT_FOUND)
    author, reason = User.objects.get(pk=operation.actor_id), ""
    if operation.offboarding_id:
        reason = permissions.recheck_offboarding(author, tenant)
    elif isinstance(change, Change) and change.is_rechecked:
        reason = permissions.recheck(change.permission, author, tenant, operation.target)
    if reason:
        raise RefusedError(reason, HTTPStatus.FORBIDDEN)
    if operation.offboarding_id:
        _check_offboarding(operation)
    if operation.kind == Kind.DELETE_NAMESPACE:
        _check_not_withdrawn(operation)
