"""Runs an operation in its turn. During an outage it stays waiting, and the sweep queues it again."""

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
from tenants.models.operation_kinds import Kind
from tenants.runtime.queue import BusyError, Task, locked
from worker.celery import app
from worker.operations import bindings, extensions, finalizers, namespaces, sleep, sources, tenants, transfers
from worker.operations.lookups import adoption, inspection, scan
from worker.operations.lookups.sleep import preview_sleep
from worker.operations.preconditions import check_preconditions, conflict
from worker.operations.retries import count_failure, postpone
from worker.sync.base import VerifiedDatabaseTask
from worker.sync.publish import knows_revision

log = logging.getLogger(__name__)

_NOT_ITS_TURN = "an earlier operation must end first"

HANDLERS: dict[str, Callable[[Operation], Object | None]] = {
    Kind.CREATE_NAMESPACE: namespaces.create_namespace,
    Kind.DELETE_NAMESPACE: namespaces.delete_namespace,
    Kind.EXTEND_NAMESPACE: extensions.extend_namespace,
    Kind.ADOPT_NAMESPACE: transfers.adopt_namespace,
    Kind.MOVE_NAMESPACE: transfers.move_namespace,
    Kind.CHANGE_ENVIRONMENT: transfers.change_environment,
    Kind.RELEASE_NAMESPACE: transfers.release_namespace,
    Kind.SLEEP_NAMESPACE: sleep.override_window,
    Kind.WAKE_NAMESPACE: sleep.override_window,
    Kind.PREVIEW_SLEEP: preview_sleep,
    Kind.REMOVE_FINALIZER: finalizers.remove_finalizer,
    Kind.DELETE_TENANT: tenants.delete_tenant,
    Kind.SWITCH_SOURCE: sources.switch_source,
    Kind.UNBIND_PERSON: bindings.unbind,
    Kind.UNBIND_MEMBERS: bindings.unbind,
    Kind.INSPECT_NAMESPACE: inspection.inspect_namespace,
    Kind.LIST_ADOPTABLE: adoption.list_adoptable,
    Kind.PREVIEW_ADOPTION: adoption.preview_adoption,
    Kind.FIND_BINDINGS: bindings.find_bindings,
    Kind.SCAN: scan.scan,
}


def _check_database_is_current(operation: Operation) -> None:
    tenant = operation.tenant
    obj = cluster().get(TENANTS, tenant.name) if tenant else None
    if tenant and obj is not None and not knows_revision(tenant, obj):
        raise conflict("the cluster has a newer revision than this database")


def _run_handler(operation: Operation) -> Object | None:
    if not operation.writes:  # after a write it may have succeeded, which the handler checks first
        check_preconditions(operation)
    if operation.offboarding_id and not operation.took_effect:
        _check_database_is_current(operation)
    return HANDLERS[operation.kind](operation)


@transaction.atomic
def _refuse(operation: Operation, reason: str, status: int) -> None:
    lock_specs()
    # Another task may have sent a write since this one looked, and the refusal would then be untrue.
    if not Operation.objects.filter(pk=operation.pk, writes=operation.writes, took_effect=False).exists():
        raise BusyError(str(operation.pk))
    finish_operation(operation, reason, status)


def _attempt(operation: Operation) -> None:
    try:
        result = _run_handler(operation)
    except (BusyError, RedisError, OperationalError, InterfaceError):
        raise
    except UnavailableError as error:
        postpone(operation, str(error))
    except UnauthorizedError as error:  # the worker's RBAC may be about to arrive
        count_failure(operation, str(error))
    except RefusedError as error:
        _refuse(operation, str(error), error.status)
    except RefusalError as refusal:
        _refuse(operation, str(refusal), refusal.code)
    except ClusterError as error:
        count_failure(operation, str(error))
    except Exception as error:
        log.exception("operation %s hit a bug", operation.pk)
        cause = f"Allotment hit a bug ({type(error).__name__}). Its log has more, under {operation.pk}"
        count_failure(operation, cause)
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
            waiting.exclude(message=_NOT_ITS_TURN).update(message=_NOT_ITS_TURN)
            return
        _attempt(operation)
