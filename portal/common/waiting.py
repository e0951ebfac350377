"""Waits briefly for the worker, so that most requests can answer with their operation's outcome."""

from contextlib import suppress

from redis import RedisError

from portal.status.health import liveness
from tenants.actions.completion import wait_for_completion
from tenants.models import Operation
from tenants.runtime import heartbeats
from tenants.runtime.connections import ledger_redis

TIMEOUT_SECONDS = 5.0


def _can_finish() -> bool:
    """The cached liveness spares a timeout while Redis is unreachable, but would miss a worker's return."""
    alive = heartbeats.alive(ledger_redis()) if liveness().replicas is not None else []
    return {"worker", "cluster"} <= {each.process for each in alive}


def await_results(operations: list[Operation]) -> list[Operation]:
    """Some may still be waiting afterwards. Returns at once if Redis, the worker or the cluster is down."""
    waiting = [each.pk for each in operations if each.state == Operation.State.WAITING]
    with suppress(RedisError):
        if waiting and _can_finish():
            wait_for_completion(waiting, TIMEOUT_SECONDS)
    current = Operation.objects.in_bulk(waiting)
    return [current.get(each.pk, each) for each in operations]


def await_result(operation: Operation) -> Operation:
    return await_results([operation])[0]
