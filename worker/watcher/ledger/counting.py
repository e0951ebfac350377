"""Counts a tenant's objects from a fresh list whenever the ledger has no trusted total for a kind.

A marker, `<tenant UID>/<generation>`, says that a kind has been counted. Without one, admission refuses
increases of that kind, because an unknown total is not zero.
"""

import logging
import secrets
import time
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

from enforcement.ledger.writer import is_counted, marker_for
from enforcement.policy.tenant import Tenant
from tenants.cluster.errors import ClusterError
from tenants.runtime import heartbeats
from tenants.spec.quota_keys import NAMESPACES, PODS
from worker.watcher.ledger.reflectors import (
    MAX_NAMESPACE_LISTS,
    LedgerReflector,
    NamespaceReflector,
    SessionContext,
)
from worker.watcher.ledger.tree import TreeWriter, subtrees

log = logging.getLogger(__name__)

# Time for writes admitted just before the limit to be stored, and for the API server to see the new labels.
SETTLE_SECONDS = 1.0


class _Count(NamedTuple):
    token: str
    """Replaces the marker during the count. Clearing the marker meanwhile cancels the count."""
    tenant: Tenant
    subtree: list[str]
    """The tenant and its descendants, all of which are listed."""
    size: int
    """How many namespaces are listed."""
    due: float


def _listed_for(counts: Mapping[str, _Count]) -> set[str]:
    return {name for count in counts.values() for name in count.subtree}


def _generation_of(marker: str) -> int:
    return int(marker.partition("/")[2])


class Recounter:
    def __init__(self, context: SessionContext, namespaces: NamespaceReflector) -> None:
        self.markers: dict[str, dict[str, str]] = {}
        self._context = context
        self._namespaces = namespaces
        self._counts: dict[tuple[str, str], _Count] = {}
        self._tree = TreeWriter(context, namespaces)

    @property
    def is_busy(self) -> bool:
        return bool(self._counts)

    def step(self, reflectors: Mapping[str, LedgerReflector | None]) -> None:
        """Starts and finishes counts. A reflector is None if the cluster lacks its kind."""
        everyone = self._context.tenants.all()
        tenants = [tenant for tenant in everyone if tenant.limits.resources or tenant.ancestors]
        markers = self._context.writer.markers(tenant.name for tenant in tenants)
        self._tree.step(everyone, markers)
        self.markers = markers
        running, self._counts, uncounted = self._counts, {}, []
        for tenant in tenants:
            for resource in tenant.limits.own_resources:
                marker = self.markers[tenant.name].get(resource, "")
                count = running.get((tenant.name, resource))
                # A marker is ahead of its Tenant after a restore of etcd, and then needs a recount.
                if is_counted(marker, tenant, resource) and _generation_of(marker) <= tenant.generation:
                    # Advancing the marker tells webhook replicas with an older spec that they are stale.
                    if _generation_of(marker) < tenant.generation:
                        self._context.writer.swap_marker(tenant.name, resource, marker, marker_for(tenant))
                elif count and count.token == marker:
                    self._counts[tenant.name, resource] = count
                elif resource in reflectors:
                    uncounted.append((tenant, resource, marker))
        if uncounted:
            self._begin(uncounted, subtrees(everyone))
        for resource in sorted(reflectors, key=lambda each: (each != NAMESPACES, each != PODS)):
            self._finish(resource, reflectors[resource])

    def _begin(self, uncounted: Iterable[tuple[Tenant, str, str]], below: Mapping[str, list[Tenant]]) -> None:
        by_tenant = self._namespaces.namespaces_by_tenant()
        versions, begun = heartbeats.webhook_versions(), []
        for tenant, resource, marker in uncounted:
            subtree = below[tenant.name]
            own = (
                []
                if resource == NAMESPACES
                else [one for each in subtree for one in by_tenant.get(each.name, ())]
            )
            # Count namespaces first: finding an unknown one cancels the other counts.
            has_namespaces = is_counted(self.markers[tenant.name].get(NAMESPACES, ""), tenant, NAMESPACES)
            if resource != NAMESPACES and not has_namespaces:
                continue
            # Wait until every new object is reserved, or one created during the count could be missed.
            webhooks_have_spec = all(
                version >= each.first_version for each in subtree for version in versions
            )
            if own and not (webhooks_have_spec and all(each.reserves(resource) for each in own)):
                continue
            token = secrets.token_hex(8)
            if self._context.writer.swap_marker(tenant.name, resource, marker, token):
                begun.append((tenant, resource, token, len(own)))
        # The counts share one start time, so that they fall due together and share one list request.
        now = time.monotonic()
        for tenant, resource, token, size in begun:
            self._counts[tenant.name, resource] = _Count(
                token,
                tenant,
                [each.name for each in below[tenant.name]],
                size,
                now + (SETTLE_SECONDS if size else 0),
            )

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
                count_awaited = partial(self._count_awaited, reflector, due)
                if resource != NAMESPACES:  # one short list has all of those
                    count_awaited()
                if due:
                    reflector.recount_in_turn(_listed_for(due), count_awaited)
        except ClusterError as error:  # one failing kind must not block the others
            log.warning("cannot count %s: %s", resource, error)
            return
        self._mark(resource, due)

    def _count_awaited(self, reflector: LedgerReflector, due: dict[str, _Count]) -> set[str]:
        """Counts a few of the tenants whose writes are waiting, and takes them out of `due`."""
        chosen, room = {}, MAX_NAMESPACE_LISTS
        for name in sorted(self._context.writer.awaited() & due.keys()):
            if due[name].size <= room:
                chosen[name], room = due[name], room - due[name].size
        if chosen:
            reflector.recount(_listed_for(chosen))
            self._mark(reflector.name, {name: due.pop(name) for name in chosen})
        return _listed_for(chosen)

    def _mark(self, resource: str, counts: Mapping[str, _Count]) -> None:
        for name, count in counts.items():
            self._context.writer.swap_marker(name, resource, count.token, marker_for(count.tenant))
        self._context.wake.set()
