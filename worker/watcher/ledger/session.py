"""One unbroken stretch of keeping the ledger, under one epoch and from fresh lists."""

import logging
import time

from enforcement.ledger.client import Folder
from enforcement.ledger.host_index import HOSTS
from enforcement.ledger.writer import Reservation
from tenants.cluster.errors import ClusterError, NotFoundError
from tenants.runtime.queue import Lane, Task, enqueue
from tenants.spec.quota_keys import DEVICE_CLAIMS, NAMESPACES, PODS
from worker.watcher.ledger.counting import Counting
from worker.watcher.ledger.devices import DeviceClaimFeed
from worker.watcher.ledger.hosts import HostIndexer
from worker.watcher.ledger.pods import PodFeed
from worker.watcher.ledger.reflectors import Books, Feed, NamespaceFeed, ObjectFeed
from worker.watcher.ledger.write_barrier import IN_FLIGHT_MILLISECONDS, Horizon

log = logging.getLogger(__name__)

_DISCOVERY_SECONDS = 2
_TIDY_SECONDS = 1
_EXPIRIES_PER_STEP = 200


class Term:
    def __init__(self, books: Books) -> None:
        self._books = books
        self._namespaces = NamespaceFeed(books)
        self.feeds: dict[str, Feed] = {NAMESPACES: self._namespaces}
        self.unserved: dict[str, float] = {}
        """Limited kinds that the cluster does not have, and when to look for each again."""
        self._absent: set[str] = set()
        """Those of them of which the API server has said so, where it could also have failed to answer."""
        self.counting = Counting(books, self._namespaces)
        self._hosts = HostIndexer(books)
        self._horizon = Horizon(books.cluster)
        self._next_tidy = 0.0
        self.has_looked = False
        self._namespaces.start()

    def stop(self) -> None:
        for feed in (*self.feeds.values(), *self._hosts.feeds.values()):
            feed.stop()

    def step(self) -> None:
        if self._books.failure:
            raise self._books.failure
        now, lost_at = self._books.keeper.clock()
        if not self._namespaces.synced.is_set():
            return
        try:
            self._count(now, lost_at)
        finally:
            self.has_looked = True
        self._expire(now)
        for feed in self.feeds.values():
            feed.catch_up()
        if time.monotonic() >= self._next_tidy:
            self._next_tidy = time.monotonic() + _TIDY_SECONDS
            self._tidy()
            for namespace in self._books.keeper.take_overcharged():
                enqueue(Task.RECOUNT_QUOTAS, namespace, Lane.ROUTINE)

    def _count(self, now: int, lost_at: int | None) -> None:
        self._follow_limited_kinds()
        if lost_at is not None and self._horizon.advance(lost_at, now) >= lost_at:
            self._books.keeper.reopen()
            lost_at = None
        if lost_at is None:
            working = {name: feed for name, feed in self.feeds.items() if feed.is_working}
            # Where the cluster has no ResourceClaims, pods must not wait for their count.
            self.counting.step(working | dict.fromkeys(self._absent & {DEVICE_CLAIMS}))
        self._hosts.step(may_mark=lost_at is None)

    def _follow_limited_kinds(self) -> None:
        wanted = {NAMESPACES}.union(*(tenant.limits.resources for tenant in self._books.tenants.all()))
        for name, feed in list(self.feeds.items()):
            # Not found: its definition was deleted, or no longer serves this version.
            if name not in wanted or isinstance(feed.error, NotFoundError):
                self.feeds.pop(name).stop()
        self.unserved = {name: due for name, due in self.unserved.items() if name in wanted}
        for name in wanted - self.feeds.keys():
            if self.unserved.get(name, 0) <= time.monotonic():
                self._start_feed(name)

    def _start_feed(self, name: str) -> None:
        self._absent.discard(name)
        try:
            if (resource := self._books.cluster.discover(name)) is None:
                self._absent.add(name)
        except ClusterError as error:
            if not error.status:  # the API server itself, and not one of its extensions
                raise
            resource = None
        if resource is None:
            self.unserved[name] = time.monotonic() + _DISCOVERY_SECONDS
            return
        if name == PODS:
            self.feeds[name] = PodFeed(self._books, self._namespaces)
        elif name == DEVICE_CLAIMS:
            self.feeds[name] = DeviceClaimFeed(self._books, resource, self._namespaces)
        else:
            self.feeds[name] = ObjectFeed(self._books, resource, self._namespaces)
        self.feeds[name].start()
        self.unserved.pop(name, None)

    def _expire(self, now: int) -> None:
        old = self._books.keeper.reservations_before(now - IN_FLIGHT_MILLISECONDS, _EXPIRIES_PER_STEP)
        if not old:
            return
        horizon = self._horizon.advance(old[-1].made_at, now)
        for reservation in old:
            if reservation.made_at <= horizon:
                self._settle(reservation)
        if len(old) == _EXPIRIES_PER_STEP and old[-1].made_at <= horizon:
            self._books.wake.set()

    def _settle(self, reservation: Reservation) -> None:
        """The write may have succeeded unseen, so the object is read before its reservation goes."""
        folder, feed = reservation.folder, (self.feeds | self._hosts.feeds).get(reservation.folder.resource)
        if feed and feed.is_working and self._books.is_limited(folder):
            try:
                feed.reread(folder, reservation.name)
            except ClusterError:  # as the oldest reservation, it would hold up all the others for good
                self._books.keeper.unmark(folder.tenant, folder.resource)
                self._books.keeper.expire(reservation)
                raise
        elif feed and feed.error is None and self._books.is_limited(folder):
            return  # its first list is under way
        else:
            self._books.keeper.unmark(folder.tenant, folder.resource)
        self._books.keeper.expire(reservation)

    def _tidy(self) -> None:
        """Empties the folders of dropped limits, and of namespaces that have left their tenant."""
        for folder in self._books.keeper.folders():
            if not self._books.is_limited(folder):
                self._books.keeper.unmark(folder.tenant, folder.resource)
            elif not self._has_left(folder):
                continue
            with self._books.lock(folder.resource):
                self._books.empty(folder)

    def _has_left(self, folder: Folder) -> bool:
        tenant_of = self._namespaces.tenant_of
        if not folder.namespace or folder.tenant == HOSTS or tenant_of(folder.namespace) == folder.tenant:
            return False
        return tenant_of(folder.namespace, live=True) != folder.tenant
