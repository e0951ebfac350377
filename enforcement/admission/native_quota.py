"""Reads how much room a namespace's native quotas have.

The API server checks them after the webhook. They learn of a deletion or a raise a moment later than the
ledger does, and that moment is when a controller creates its next pod. If they refused it, its reservation
would hold the new room until it expired, and a rolling update at the limit would stall at every pod.
"""

import logging
from collections.abc import Iterable

from enforcement.ledger.client import Write
from enforcement.quota.limits import Limit, requirements_of
from tenants.cluster.client import cluster
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import RESOURCE_QUOTAS
from tenants.labels import Object, is_managed
from tenants.spec import quantity
from tenants.spec.errors import validate
from tenants.spec.quotas import QuotaItem

log = logging.getLogger(__name__)

NO_ROOM = 0
_TIMEOUT_SECONDS = 1


def _room_in(quota: Object, limit: Limit) -> int:
    status = quota.get("status") or {}
    hard, used = ((status.get(side) or {}).get(limit.key) for side in ("hard", "used"))
    scopes = {field: value for field, value in quota["spec"].items() if field != "hard"}
    if hard and used and requirements_of(validate(QuotaItem, scopes, stored=True)) == limit.requirements:
        return quantity.parse(hard) - quantity.parse(used)
    return limit.hard


def _managed_quotas(namespace: str) -> list[Object]:
    """Empty if they cannot be read: this check only avoids a delay, and the ledger keeps the limit."""
    try:
        # From the watch cache, since the API server's own check reads a cache too.
        listed = cluster(_TIMEOUT_SECONDS).request(
            "GET", RESOURCE_QUOTAS.path(namespace), resourceVersion="0"
        )
    except ClusterError as error:
        log.warning("cannot read the quotas of namespace %s: %s", namespace, error)
        return []
    return list(filter(is_managed, listed["items"] or ()))


def native_ceilings(write: Write, used: Iterable[tuple[Limit, int]]) -> dict[Limit, int]:
    """How high the namespace's usage in the ledger may go, so that racing writes cannot share one room."""
    quotas, ceilings = _managed_quotas(write.namespace), {}
    for limit, amount in used:
        room = min((_room_in(each, limit) for each in quotas), default=limit.hard)
        least = 1 if write.base_version else limit.amount_in(write.usage)
        # Without room, the write must also wait if the ledger has freed still more in the meantime.
        ceilings[limit] = amount + room if room >= least else NO_ROOM
    return ceilings
