"""Runs an operation in its turn. One that meets an outage stays waiting, and the sweep brings it back."""

import logging
from collections.abc import Callable

from django.db import InterfaceError, OperationalError, transaction
from redis import RedisError

from enforcement.admission.verdict import RefusalError
from tenants.actions.operations import finish_operation
from tenants.actions.revisions import lock_specs
from tenants.cluster.client import cluster
from tenants.cluster.errors import ClusterError, RefusedError, UnauthorizedError, UnavailableError
from tenants.cluster.resources import TENANTS
from tenants.labels import Object
from tenants.models import Operation
from tenants.runtime.queue import BusyError, Task, locked
from worker.celery import app
from worker.operations import bindings, inspection, sources, transfers
from worker.operations.finalizers import remove_finalizer
from worker.operations.namespaces import create_namespace, delete_namespace
from worker.operations.preconditions import check_preconditions, conflict
from worker.operations.retries import count_failure, wait_out
from worker.operations.scan import scan
from worker.operations.tenants import delete_tenant
from worker.sync.base import VerifiedDatabaseTask
from worker.sync.publish import knows_revision

log = logging.getLogger(__name__)

Kind = Operation.Kind

_IN_LINE = "an earlier order must end first"

_STEPS: dict[str, Callable[[Operation], Object | None]] = {
    Kind.CREATE_NAMESPACE: create_namespace,
    Kind.DELETE_NAMESPACE: delete_namespace,
    Kind.ADOPT_NAMESPACE: transfers.adopt_namespace,
    Kind.MOVE_NAMESPACE: transfers.move_namespace,
    Kind.RELEASE_NAMESPACE: transfers.release_namespace,
    Kind.REMOVE_FINALIZER: remove_finalizer,
    Kind.DELETE_TENANT: delete_tenant,
    Kind.SWITCH_SOURCE: sources.switch_source,
    Kind.UNBIND_PERSON: bindings.unbind,
    Kind.UNBIND_MEMBERS: bindings.unbind,
    Kind.INSPECT_NAMESPACE: inspection.inspect_namespace,
    Kind.LIST_ADOPTABLE: inspection.list_adoptable,
    Kind.PREVIEW_ADOPTION: inspection.preview_adoption,
    Kind.FIND_BINDINGS: bindings.find_bindings,
    Kind.SCAN: scan,
}


def _check_database_is_current(operation: Operation) -> None:
    tenant = operation.tenant
    obj = cluster().get(TENANTS, tenant.name) if tenant else None
    if tenant and obj is not None and not knows_revision(tenant, obj):
        raise conflict("the cluster has a newer revision than this database")


def _carry_out(operation: Operation) -> Object | None:
    if not operation.writes:  # otherwise it may have succeeded already, and the step looks first
        check_preconditions(operation)
    if operation.offboarding_id and not operation.took_effect:
        _check_database_is_current(operation)
    return _STEPS[operation.kind](operation)


@transaction.atomic
def _refuse(operation: Operation, reason: str, status: int) -> None:
    lock_specs()
    # Another task may have sent a write since this one looked, and the refusal would then be untrue.
    if not Operation.objects.filter(pk=operation.pk, writes=operation.writes, took_effect=False).exists():
        raise BusyError(str(operation.pk))
    finish_operation(operation, reason, status)


def _attempt(operation: Operation) -> None:
    try:
        result = _carry_out(operation)
    except (BusyError, RedisError, OperationalError, InterfaceError):
        raise
    except UnavailableError as error:
        wait_out(operation, str(error))
    except UnauthorizedError as error:  # an installation's roles may be on their way
        count_failure(operation, str(error))
    except RefusedError as error:
        _refuse(operation, str(error), error.status)
    except RefusalError as refusal:
        _refuse(operation, str(refusal), refusal.code)
    except ClusterError as error:
        count_failure(operation, str(error))
    except Exception as error:
        log.exception("operation %s hit a bug", operation.pk)
        count_failure(
            operation,
            f"Allotment hit a bug ({type(error).__name__}). Its log has more, under {operation.pk}",
        )
    else:
        finish_operation(operation, result=result)


@app.task(name=Task.OPERATION, base=VerifiedDatabaseTask)
def run_operation(operation_id: str) -> None:
    with locked(f"operation:{operation_id}"):
        waiting = Operation.objects.waiting().filter(pk=operation_id)
        operation = waiting.first()
        if operation is None:
            return
        line = Operation.objects.waiting().in_line_with(operation)
        if line.filter(created_at__lt=operation.created_at).exists():
            waiting.exclude(message=_IN_LINE).update(message=_IN_LINE)
            return
        _attempt(operation)
