"""One unbroken stretch of keeping the ledger, under one epoch and from fresh lists."""

import logging
import time

from enforcement.ledger.client import Bucket
from enforcement.ledger.host_index import HOSTS
from enforcement.ledger.writer import Reservation
from tenants.cluster.errors import ClusterError, NotFoundError
from tenants.runtime.queue import Lane, Task, enqueue
from tenants.spec.quota_keys import DEVICE_CLAIMS, NAMESPACES, PODS
from worker.watcher.ledger.counting import Counting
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

log = logging.getLogger(__name__)

_DISCOVERY_SECONDS = 2
_TIDY_SECONDS = 1
_EXPIRIES_PER_STEP = 200


class LedgerSession:
    def __init__(self, context: SessionContext) -> None:
        self._context = context
        self._namespaces = NamespaceReflector(context)
        self.reflectors: dict[str, LedgerReflector] = {NAMESPACES: self._namespaces}
        self.unserved: dict[str, float] = {}
        """Limited kinds that the cluster does not have, and when to look for each again."""
        self._absent: set[str] = set()
        """Those of them of which the API server has said so, where it could also have failed to answer."""
        self.counting = Counting(context, self._namespaces)
        self._hosts = HostIndexer(context)
        self._barrier = WriteBarrier(context.cluster)
        self._next_tidy = 0.0
        self.has_looked = False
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
            self._count(now, lost_at)
        finally:
            self.has_looked = True
        self._expire(now)
        for reflector in self.reflectors.values():
            reflector.catch_up()
        if time.monotonic() >= self._next_tidy:
            self._next_tidy = time.monotonic() + _TIDY_SECONDS
            self._tidy()
            for namespace in self._context.writer.take_overcharged():
                enqueue(Task.RECOUNT_QUOTAS, namespace, Lane.ROUTINE)

    def _count(self, now: int, lost_at: int | None) -> None:
        self._follow_limited_kinds()
        if lost_at is not None and self._barrier.advance(lost_at, now) >= lost_at:
            self._context.writer.reopen()
            lost_at = None
        if lost_at is None:
            working = {name: reflector for name, reflector in self.reflectors.items() if reflector.is_working}
            # Where the cluster has no ResourceClaims, pods must not wait for their count.
            self.counting.step(working | dict.fromkeys(self._absent & {DEVICE_CLAIMS}))
        self._hosts.step(may_mark=lost_at is None)

    def _follow_limited_kinds(self) -> None:
        wanted = {NAMESPACES}.union(*(tenant.limits.resources for tenant in self._context.tenants.all()))
        for name, reflector in list(self.reflectors.items()):
            # Not found: its definition was deleted, or no longer serves this version.
            if name not in wanted or isinstance(reflector.error, NotFoundError):
                self.reflectors.pop(name).stop()
        self.unserved = {name: due for name, due in self.unserved.items() if name in wanted}
        for name in wanted - self.reflectors.keys():
            if self.unserved.get(name, 0) <= time.monotonic():
                self._start_reflector(name)

    def _start_reflector(self, name: str) -> None:
        self._absent.discard(name)
        try:
            if (resource := self._context.cluster.discover(name)) is None:
                self._absent.add(name)
        except ClusterError as error:
            if not error.status:  # the API server itself, and not one of its extensions
                raise
            resource = None
        if resource is None:
            self.unserved[name] = time.monotonic() + _DISCOVERY_SECONDS
            return
        if name == PODS:
            self.reflectors[name] = PodReflector(self._context, self._namespaces)
        elif name == DEVICE_CLAIMS:
            self.reflectors[name] = DeviceClaimReflector(self._context, resource, self._namespaces)
        else:
            self.reflectors[name] = ObjectReflector(self._context, resource, self._namespaces)
        self.reflectors[name].start()
        self.unserved.pop(name, None)

    def _expire(self, now: int) -> None:
        old = self._context.writer.reservations_before(now - IN_FLIGHT_MILLISECONDS, _EXPIRIES_PER_STEP)
        if not old:
            return
        barrier = self._barrier.advance(old[-1].made_at, now)
        for reservation in old:
            if reservation.made_at <= barrier:
                self._settle(reservation)
        if len(old) == _EXPIRIES_PER_STEP and old[-1].made_at <= barrier:
            self._context.wake.set()

    def _settle(self, reservation: Reservation) -> None:
        """The write may have succeeded unseen, so the object is read before its reservation goes."""
        bucket, reflector = (
            reservation.bucket,
            (self.reflectors | self._hosts.reflectors).get(reservation.bucket.resource),
        )
        if reflector and reflector.is_working and self._context.is_limited(bucket):
            try:
                reflector.reread(bucket, reservation.name)
            except ClusterError:  # as the oldest reservation, it would hold up all the others for good
                self._context.writer.unmark(bucket.tenant, bucket.resource)
                self._context.writer.expire(reservation)
                raise
        elif reflector and reflector.error is None and self._context.is_limited(bucket):
            return  # its first list is under way
        else:
            self._context.writer.unmark(bucket.tenant, bucket.resource)
        self._context.writer.expire(reservation)

    def _tidy(self) -> None:
        """Empties the folders of dropped limits, and of namespaces that have left their tenant."""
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
