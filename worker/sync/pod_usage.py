"""What the pods use in tenants that do not limit them. Neither the ledger nor a native quota counts those."""

import time
from collections.abc import Iterable

from enforcement.quota.pods import pod_amounts
from tenants.cluster.client import cluster
from tenants.cluster.resources import PODS
from tenants.models import Tenant
from tenants.queries.history import ALWAYS_MEASURED

# The tenants that it does not reach come first in the next reading.
_BUDGET_SECONDS = 2


def measure_pods(tenants: Iterable[Tenant]) -> dict[int, dict[str, int]]:
    """By the tenants' primary keys, for as many as time allows."""
    found: dict[int, dict[str, int]] = {}
    deadline = time.monotonic() + _BUDGET_SECONDS
    for tenant in tenants:
        if time.monotonic() > deadline:
            break
        pods = (pod for each in tenant.namespaces.all() for pod in cluster().items(PODS, each.name))
        amounts = [pod_amounts(pod, time.time()) for pod in pods]
        found[tenant.pk] = {name: sum(each.get(name, 0) for each in amounts) for name in ALWAYS_MEASURED}
    return found
