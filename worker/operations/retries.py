"""Decides when to retry an operation after an error, and when to give up."""

from datetime import timedelta
from http import HTTPStatus

from django.utils import timezone

from tenants.actions.operations import finish_operation
from tenants.models import Operation
from tenants.models.operation_kinds import ClusterQuery

# With the backoff, these take about five minutes.
MAX_ATTEMPTS = 10
_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=2), timedelta(minutes=1)
_LONGEST_PAUSE_IN_OUTAGE = timedelta(seconds=10)


def postpone(operation: Operation, cause: str) -> None:
    """An outage uses up no attempt, so an operation survives one of any length."""
    now = timezone.now()
    pause = min((now - operation.created_at) / 10, _LONGEST_PAUSE_IN_OUTAGE)
    Operation.objects.waiting().filter(pk=operation.pk).update(message=cause, retry_at=now + pause)


def count_failure(operation: Operation, cause: str) -> None:
    attempts = operation.attempts + 1
    retry_at = timezone.now() + min(_FIRST_PAUSE * 2**operation.attempts, _LONGEST_PAUSE)
    Operation.objects.waiting().filter(pk=operation.pk).update(
        message=cause, attempts=attempts, retry_at=retry_at
    )
    if isinstance(operation.definition, ClusterQuery):  # someone is waiting, and can ask again
        finish_operation(operation, cause, HTTPStatus.INTERNAL_SERVER_ERROR)
    elif attempts >= MAX_ATTEMPTS:
        reason = f"it failed {attempts} times, and may have been carried out in part: {cause}"
        finish_operation(operation, reason, HTTPStatus.INTERNAL_SERVER_ERROR)
