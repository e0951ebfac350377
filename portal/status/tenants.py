"""A tenant's live status, for pages and the REST API: its readiness, namespaces and usage."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import starmap
from typing import Literal, NamedTuple

from enforcement.ledger.client import Ledger
from enforcement.ledger.readings import read_guarantees, read_quotas, unknown_quotas
from tenants.models import Namespace, Tenant
from tenants.models.tenant import prefetch_ancestors
from tenants.queries.tree import namespaces_below
from tenants.runtime.connections import ledger_redis
from tenants.spec.status import GuaranteeStatus, QuotaStatus

State = Literal["ready", "applying", "failed", "deleting"]


class Row(NamedTuple):
    """A Namespace's columns. The dashboard reads thousands, and model instances take four times as long."""

    tenant_id: int
    name: str
    terminating: bool
    created_at: datetime | None = None
    environment: str = ""
    expires: datetime | None = None
    asleep: bool = False
    """These four are loaded only when a single tenant's status is read."""


_COLUMNS = {"expires": "expiry__end"}


class NamespaceStatus(NamedTuple):
    row: Row
    state: State
    problem: str = ""


@dataclass(frozen=True)
class LiveStatus:
    tenant: Tenant
    state: State
    message: str
    namespaces: list[NamespaceStatus]
    quotas: list[QuotaStatus]
    guarantees: list[GuaranteeStatus]
    namespaces_below: int
    """How many namespaces its descendants have."""


@cache
def ledger() -> Ledger:
    return Ledger(ledger_redis())


def _namespaces(tenant: Tenant, rows: list[Row]) -> list[NamespaceStatus]:
    known = set(tenant.reported.namespaces)
    problems = {each.name: each.problem for each in tenant.reported.unready}

    def status(row: Row) -> NamespaceStatus:
        if row.terminating:
            return NamespaceStatus(row, "deleting")
        if problems.get(row.name):
            return NamespaceStatus(row, "failed", problems[row.name])
        return NamespaceStatus(row, "ready" if row.name in known and row.name not in problems else "applying")

    return [status(row) for row in rows]


def _state(tenant: Tenant, namespaces: list[NamespaceStatus]) -> tuple[State, str]:
    condition = tenant.condition
    if tenant.held:
        return (
            "failed",
            "it came from a backup and is not in the cluster. Save to publish it, or delete it",
        )
    if tenant.publish_error:
        return "failed", f"the API server refused the Tenant object: {tenant.publish_error}"
    if condition is None:
        return "applying", "waiting for the cluster to apply this revision"
    if condition.status != "True":
        return "failed" if condition.reason == "Failed" else "applying", condition.message
    if any(each.state == "applying" for each in namespaces):
        return "applying", "waiting for a new namespace"
    return "ready", ""


def _reported_quotas(tenant: Tenant) -> list[QuotaStatus]:
    is_current = tenant.condition and len(tenant.reported.quotas) == len(tenant.spec.resource_quotas.items)
    return tenant.reported.quotas if is_current else unknown_quotas(tenant.spec)


def _quotas(tenants: Sequence[Tenant]) -> dict[str, list[QuotaStatus]]:
    """The Tenant's status serves under `scope: Namespace`, and while Redis is unreachable.

    It must not fill in for a count, whose cause, such as a move or an adoption, has outdated it.
    """
    reported = {each.name: _reported_quotas(each) for each in tenants}
    shared = {each.name: each.spec for each in tenants if each.spec.resource_quotas.scope == "Tenant"}
    return reported | read_quotas(ledger(), shared, if_unreachable=reported)


def live_statuses(tenants: Sequence[Tenant]) -> list[LiveStatus]:
    """The number of queries and of trips to Redis does not grow with the number of tenants."""
    prefetch_ancestors(tenants)
    rows: dict[int, list[Row]] = {tenant.pk: [] for tenant in tenants}
    fields = Row._fields if len(tenants) == 1 else Row._fields[:3]
    columns = [_COLUMNS.get(each, each) for each in fields]
    for row in starmap(Row, Namespace.objects.filter(tenant__in=rows).order_by("name").values_list(*columns)):
        rows[row.tenant_id].append(row)
    quotas = _quotas(tenants)
    promised = (each for each in tenants if each.spec.resource_quotas.guaranteed)
    guarantees = read_guarantees(ledger(), {each.name: each.lineage.in_environment() for each in promised})
    found, below = [], namespaces_below()
    for tenant in tenants:
        namespaces = _namespaces(tenant, rows[tenant.pk])
        state, message = _state(tenant, namespaces)
        usage = quotas[tenant.name], guarantees.get(tenant.name, []), below[tenant.name]
        found.append(LiveStatus(tenant, state, message, namespaces, *usage))
    return found


def live_status(tenant: Tenant) -> LiveStatus:
    return live_statuses([tenant])[0]
