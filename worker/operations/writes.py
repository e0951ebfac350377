"""Guards the one write by which an operation takes effect.

Two tasks can run the same operation, since a Redis lock can expire or be lost. Each reads the object,
checks here that the operation is still waiting, and writes on condition that the object is unchanged.
So a task that stalls cannot undo a later operation.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F

from tenants.actions.revisions import lock_specs
from tenants.cluster.errors import RefusedError
from tenants.models import Operation
from tenants.runtime.queue import BusyError
from worker.operations.preconditions import check_preconditions


def require_waiting(operation: Operation) -> None:
    if not Operation.objects.waiting().filter(pk=operation.pk).exists():
        raise BusyError(str(operation.pk))  # another task has ended it


def note_effect(operation: Operation) -> None:
    Operation.objects.filter(pk=operation.pk).update(took_effect=True)


def has_taken_effect(operation: Operation, *, looks_done: bool) -> bool:
    """Call this after reading the object. A result counts only if this operation has sent a write."""
    operation.refresh_from_db(fields=["writes", "took_effect"])
    return operation.took_effect or (looks_done and operation.writes > 0)


@contextmanager
def writing(operation: Operation) -> Iterator[None]:
    row = Operation.objects.filter(pk=operation.pk)
    with transaction.atomic():
        lock_specs()  # so no cancellation or later operation can interleave with this check
        check_preconditions(operation)
        if not row.waiting().update(writes=F("writes") + 1):
            raise BusyError(str(operation.pk))
    try:
        yield
    except (RefusedError, BusyError):  # after any other error, the write may have happened
        row.update(writes=F("writes") - 1)
        raise
    note_effect(operation)
