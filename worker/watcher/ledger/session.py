"""A ledger session: one uninterrupted period of maintaining the ledger, under one epoch.

A session starts from fresh lists. Each step runs a reflector for every limited kind, counts the kinds
with no marker, and expires old reservations.
"""

import logging
import time

from enforcement.ledger.client import Bucket
from enforcement.ledger.host_index import HOSTS
from enforcement.ledger.writer import Reservation
from tenants.cluster.errors import ClusterError, NotFoundError
from tenants.runtime.queue import Lane, Task, enqueue
from tenants.spec.quota_keys import DEVICE_CLAIMS, NAMESPACES, PODS
from worker.watcher.ledger.counting import Recounter
from worker.watcher.ledger.devices import DeviceClaimReflector
from worker.watcher.ledger.hosts import HostIndexer
from worker.watcher.ledger.pods import PodReflector
from worker.watcher.ledger.reflectors import (
    LedgerReflector,
    NamespaceReflector,
    ObjectReflector,
    SessionContext,
)
from worker.watcher.ledger.write_barrier import IN_FLIGHT_MILLISECONDS, WriteBarrier
from worker.watcher.metering.held import METERED

log = logging.getLogger(__name__)

_DISCOVERY_SECONDS = 2
_PRUNE_SECONDS = 1
_EXPIRIES_PER_STEP = 200


class LedgerSession:
    def __init__(self, context: SessionContext) -> None:
        self._context = context
        self._namespaces = NamespaceReflector(context)
        self.reflectors: dict[str, LedgerReflector] = {NAMESPACES: self._namespaces}
        self._unserved: dict[str, float] = {}
        """Limited kinds that discovery did not find, and when to look for each again."""
        self.absent: set[str] = set()
        """The unserved kinds that discovery confirmed as absent. For the others, discovery failed."""
        self.recounter = Recounter(context, self._namespaces)
        self._hosts = HostIndexer(context)
        self._barrier = WriteBarrier(context.cluster)
        self._next_prune = 0.0
        self.has_read_markers = False
        self._namespaces.start()

    def stop(self) -> None:
        for reflector in (*self.reflectors.values(), *self._hosts.reflectors.values()):
            reflector.stop()

    def step(self) -> None:
        if self._context.failure:
            raise self._context.failure
        now, lost_at = self._context.writer.clock()
        if not self._namespaces.synced.is_set():
            return
        try:
            self._count(is_open=lost_at is None)
        finally:
            self._context.is_blank = False
            self.has_read_markers = True
        self._expire(now)
        for reflector in self.reflectors.values():
            reflector.catch_up()
        if time.monotonic() >= self._next_prune:
            self._next_prune = time.monotonic() + _PRUNE_SECONDS
            self._prune()
            for namespace in self._context.writer.take_overcharged():
                enqueue(Task.RECOUNT_QUOTAS, namespace, Lane.ROUTINE)

    def _count(self, *, is_open: bool) -> None:
        self._sync_reflectors()
        # After the ledger was lost, count only once every write that it had admitted is reserved or over.
        if is_open:
            working = {name: reflector for name, reflector in self.reflectors.items() if reflector.is_working}
            # Where the cluster has no ResourceClaims, pods must not wait for their count.
            self.recounter.step(working | dict.fromkeys(self.absent & {DEVICE_CLAIMS}))
        self._hosts.step(may_mark=is_open)

    def _sync_reflectors(self) -> None:
        """Starts a reflector for each kind that is limited or metered, and stops the others."""
        wanted = {NAMESPACES}.union(*(tenant.limits.resources for tenant in self._context.tenants.all()))
        wanted.update(METERED if self._context.meter else ())
        for name, reflector in list(self.reflectors.items()):
            # NotFoundError: the kind's CRD was deleted, or no longer serves this version.
            if name not in wanted or isinstance(reflector.error, NotFoundError):
                self.reflectors.pop(name).stop()
        self._unserved = {name: due for name, due in self._unserved.items() if name in wanted}
        self.absent &= wanted
        for name in wanted - self.reflectors.keys():
            if self._unserved.get(name, 0) <= time.monotonic():
                self._start_reflector(name)

    def _start_reflector(self, name: str) -> None:
        try:
            resource = self._context.cluster.discover(name)
        except ClusterError as error:
            self.absent.discard(name)
            if not error.status:  # the API server itself is unreachable, not just an aggregated API
                raise
            resource = None
        else:
            self.absent = self.absent - {name} if resource else self.absent | {name}
        if resource is None:
            self._unserved[name] = time.monotonic() + _DISCOVERY_SECONDS
            return
        if name == PODS:
            self.reflectors[name] = PodReflector(self._context, self._namespaces)
        elif name == DEVICE_CLAIMS:
            self.reflectors[name] = DeviceClaimReflector(self._context, resource, self._namespaces)
        else:
            self.reflectors[name] = ObjectReflector(self._context, resource, self._namespaces)
        self.reflectors[name].start()
        self._unserved.pop(name, None)

    def _expire(self, now: int) -> None:
        """Settles the reservations that no event has confirmed, once their writes have certainly ended."""
        old = self._context.writer.reservations_before(now - IN_FLIGHT_MILLISECONDS, _EXPIRIES_PER_STEP)
        if not old:
            return
        ended_by = self._barrier.advance(old[-1].made_at, now)
        for reservation in old:
            if reservation.made_at <= ended_by:
                self._settle(reservation)
        if len(old) == _EXPIRIES_PER_STEP and old[-1].made_at <= ended_by:
            self._context.wake.set()

    def _settle(self, reservation: Reservation) -> None:
        """Releases a reservation, after reading its object again: the write may have succeeded unseen."""
        bucket = reservation.bucket
        reflector = (self.reflectors | self._hosts.reflectors).get(bucket.resource)
        if reflector and reflector.is_working and self._context.is_limited(bucket):
            try:
                reflector.reread(bucket, reservation.name)
            except ClusterError:  # recount instead, or this reservation would block all later ones
                self._context.writer.unmark(bucket.tenant, bucket.resource)
                self._context.writer.expire(reservation)
                raise
        elif reflector and reflector.error is None and self._context.is_limited(bucket):
            return  # the reflector's first list is still running
        else:  # the object cannot be read, so the kind needs a recount
            self._context.writer.unmark(bucket.tenant, bucket.resource)
        self._context.writer.expire(reservation)

    def _prune(self) -> None:
        """Empties the buckets of removed limits, and of namespaces that have left their tenant."""
        for bucket in self._context.writer.buckets():
            if not self._context.is_limited(bucket):
                self._context.writer.unmark(bucket.tenant, bucket.resource)
            elif not self._has_left(bucket):
                continue
            with self._context.lock(bucket.resource):
                self._context.empty(bucket)

    def _has_left(self, bucket: Bucket) -> bool:
        tenant_of = self._namespaces.tenant_of
        if not bucket.namespace or bucket.tenant == HOSTS or tenant_of(bucket.namespace) == bucket.tenant:
            return False
        return tenant_of(bucket.namespace, live=True) != bucket.tenant
