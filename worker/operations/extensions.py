"""Extends a namespace on behalf of a person, by the same annotation that kubectl would set."""

import math

from enforcement.admission.namespaces.rules import check_caller
from enforcement.admission.verdict import refuse_all
from tenants.actions.expiry import check_soon
from tenants.cluster.client import cluster
from tenants.cluster.errors import UnavailableError
from tenants.cluster.resources import NAMESPACES
from tenants.labels import EXPIRES, Object, annotations_of
from tenants.models import Namespace, Operation
from tenants.runtime.queue import locked
from tenants.spec.expiry import as_time, requested_end, why_not_an_end
from worker.operations import targets
from worker.operations.expiry import advance
from worker.operations.namespaces import caller_of
from worker.operations.preconditions import conflict
from worker.operations.transfers import published_tenant
from worker.operations.writes import writing
from worker.sync.uptime import CLOCKS_DISAGREE, read_clock


def _ask(operation: Operation, namespace: Object, now: float) -> None:
    """The webhook does not see the worker's edits, so its checks run here."""
    tenant = published_tenant(operation.tenant_name).in_namespace(namespace)
    check_caller(tenant, caller_of(operation))
    expires_after = tenant.spec.environment(tenant.environment).lifetime
    if not expires_after:
        raise conflict(f"namespace {operation.target} does not expire")
    asked = operation.arguments.get("expires", expires_after)
    refuse_all(tenant.name, list(filter(None, [why_not_an_end(asked, expires_after, now)])))
    end, shown = (
        requested_end(each, now) or 0 for each in (asked, annotations_of(namespace).get(EXPIRES, ""))
    )
    if end > shown:
        with writing(operation):
            targets.patch_metadata(namespace, {"annotations": {EXPIRES: as_time(math.ceil(end))}})


def extend_namespace(operation: Operation) -> Object:
    name = operation.target
    with targets.mirroring_on_refusal(operation), locked(f"expiry:{name}"):
        namespace = targets.require_target(operation, cluster().get(NAMESPACES, name))
        targets.check_still_in_tenant(operation, namespace)
        if (clock := read_clock()) is None:
            raise UnavailableError(CLOCKS_DISAGREE)
        if not operation.took_effect:
            _ask(operation, namespace, clock.latest)
        check_soon(Namespace.objects.filter(name=name, uid=operation.target_uid))
        advance(name, is_audited=False)
    return {"expires": annotations_of(cluster().get(NAMESPACES, name) or namespace).get(EXPIRES)}
