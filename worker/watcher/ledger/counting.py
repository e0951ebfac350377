"""Counts a tenant's objects whenever the ledger cannot vouch for its totals. Unknown is not zero."""

import logging
import secrets
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from enforcement.ledger.writer import is_counted, marker_for
from enforcement.policy.tenant import Tenant
from tenants.cluster.errors import ClusterError
from tenants.runtime import heartbeats
from tenants.spec.quota_keys import NAMESPACES
from worker.watcher.ledger.reflectors import LedgerReflector, NamespaceReflector, SessionContext

log = logging.getLogger(__name__)

# Lets writes that were admitted just before the limit land, and the API server's label cache catch up.
SETTLE_SECONDS = 1.0


class _Count(NamedTuple):
    token: str
    """Stands in the marker's place. Whoever clears the marker meanwhile voids this count."""
    tenant: Tenant
    due: float


def _is_ahead(marker: str, tenant: Tenant) -> bool:
    """A restore of etcd takes the Tenant back to an earlier generation."""
    return int(marker.partition("/")[2]) > tenant.generation


class Counting:
    def __init__(self, context: SessionContext, namespaces: NamespaceReflector) -> None:
        self.markers: dict[str, dict[str, str]] = {}
        self._context = context
        self._namespaces = namespaces
        self._counts: dict[tuple[str, str], _Count] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._counts)

    def step(self, reflectors: Mapping[str, LedgerReflector | None]) -> None:
        """None stands for a kind that the cluster lacks, so that there is nothing to list."""
        tenants = [tenant for tenant in self._context.tenants.all() if tenant.limits.resources]
        self.markers = self._context.writer.markers(tenant.name for tenant in tenants)
        running, self._counts, uncounted = self._counts, {}, []
        for tenant in tenants:
            for resource in tenant.limits.resources:
                marker, count = (
                    self.markers[tenant.name].get(resource, ""),
                    running.get((tenant.name, resource)),
                )
                if is_counted(marker, tenant, resource) and not _is_ahead(marker, tenant):
                    self._follow_generation(tenant, resource, marker)
                elif count and count.token == marker:
                    self._counts[tenant.name, resource] = count
                elif resource in reflectors:
                    uncounted.append((tenant, resource, marker))
        if uncounted:
            self._begin(uncounted)
        for resource, reflector in reflectors.items():
            self._finish(resource, reflector)

    def _follow_generation(self, tenant: Tenant, resource: str, marker: str) -> None:
        """From here on, a webhook replica with an older generation is told that it is stale."""
        if int(marker.partition("/")[2]) < tenant.generation:
            self._context.writer.swap_marker(tenant.name, resource, marker, marker_for(tenant))

    def _begin(self, uncounted: Iterable[tuple[Tenant, str, str]]) -> None:
        infos, versions, begun = self._namespaces.namespaces_by_tenant(), heartbeats.webhook_versions(), []
        for tenant, resource, marker in uncounted:
            own = [] if resource == NAMESPACES else infos.get(tenant.name, [])
            # Namespaces first: finding one that it did not know voids the other counts.
            if resource != NAMESPACES and not is_counted(
                self.markers[tenant.name].get(NAMESPACES, ""), tenant, NAMESPACES
            ):
                continue
            is_known = all(version >= tenant.first_version for version in versions)
            if own and not (is_known and all(info.reserves(resource) for info in own)):
                continue
            token = secrets.token_hex(8)
            if self._context.writer.swap_marker(tenant.name, resource, marker, token):
                begun.append((tenant, resource, token, SETTLE_SECONDS if own else 0))
        # One moment for all, so that they share one list.
        now = time.monotonic()
        for tenant, resource, token, settle in begun:
            self._counts[tenant.name, resource] = _Count(token, tenant, now + settle)

    def _finish(self, resource: str, reflector: LedgerReflector | None) -> None:
        now = time.monotonic()
        due = {
            name: count
            for (name, each), count in self._counts.items()
            if each == resource and count.due <= now
        }
        if not due:
            return
        try:
            if reflector:
                reflector.recount(due.keys())
        except ClusterError as error:  # one kind's trouble must not hold up the others
            log.warning("cannot count %s: %s", resource, error)
            return
        for name, count in due.items():
            self._context.writer.swap_marker(name, resource, count.token, marker_for(count.tenant))
        self._context.wake.set()
