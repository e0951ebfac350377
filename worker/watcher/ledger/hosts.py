"""Keeps the index of hosts equal to the cluster's Ingresses, routes and Gateways, the platform's too."""

import logging
import time
from collections.abc import Collection

from enforcement.ledger.client import Folder
from enforcement.ledger.host_index import HOSTS, indexed_name
from enforcement.ledger.writer import Sighting
from enforcement.policy.hosts.addresses import WITH_HOSTNAMES
from enforcement.policy.hosts.claims import claims_of
from tenants.cluster.errors import ClusterError, NotFoundError, RefusedError
from tenants.cluster.resources import Resource
from tenants.labels import Object
from worker.watcher.ledger.reflectors import Books, Feed

log = logging.getLogger(__name__)

_DISCOVERY_SECONDS = 5


class HostFeed(Feed):
    def __init__(self, books: Books, resource: Resource) -> None:
        super().__init__(books, resource)
        self.name, self.metadata_only = indexed_name(resource.qualified), False

    def folder_of(self, obj: Object) -> Folder:
        return Folder(HOSTS, self.name, obj["metadata"]["namespace"])

    def recount(self, tenants: Collection[str]) -> None:
        with self.books.lock(self.name):
            self._replace(self._list(), lambda _: True)

    def _sight(self, folder: Folder, obj: Object, *, deleted: bool = False) -> Sighting:
        gone = super()._sight(folder, obj, deleted=True)
        return gone if deleted else gone._replace(usage=claims_of(self.resource.qualified, obj))


class HostIndexer:
    """Each kind has a marker, as a counted one does. Without all of them, new hosts are refused."""

    def __init__(self, books: Books) -> None:
        self.feeds: dict[str, Feed] = {}
        self._books = books
        self._unserved: set[str] = set()
        self._next_discovery = 0.0

    def step(self, *, may_mark: bool) -> None:
        discovers = time.monotonic() >= self._next_discovery
        if discovers:
            self._next_discovery = time.monotonic() + _DISCOVERY_SECONDS
        markers = self._books.keeper.markers([HOSTS])[HOSTS]
        for resource in WITH_HOSTNAMES:
            name = indexed_name(resource)
            try:
                if discovers:
                    self._follow(resource, name)
                if name not in markers and may_mark:
                    self._mark(name)
                elif name in markers and name in self.feeds and _is_forbidden(self.feeds[name]):
                    self._books.keeper.unmark(HOSTS, name)
            except ClusterError as error:  # quota must not wait for this
                log.debug("cannot index the hosts of %s: %s", resource, error)

    def _follow(self, resource: str, name: str) -> None:
        # Not found: its definition was deleted, or no longer serves this version.
        if name in self.feeds and isinstance(self.feeds[name].error, NotFoundError):
            self.feeds.pop(name).stop()
        if name in self.feeds:
            return
        if served := self._books.cluster.discover(resource):
            self._unserved.discard(name)
            self.feeds[name] = HostFeed(self._books, served)
            self.feeds[name].start()
        elif name not in self._unserved:
            self._unserved.add(name)
            for folder in self._books.keeper.folders():
                if folder.resource == name:
                    self._books.empty(folder)

    def _mark(self, name: str) -> None:
        if (feed := self.feeds.get(name)) and feed.is_working:
            feed.recount([HOSTS])  # the watch may be behind the writes that a lost ledger had allowed
        elif name not in self._unserved:
            return
        self._books.keeper.swap_marker(HOSTS, name, "", "indexed")


def _is_forbidden(feed: Feed) -> bool:
    return isinstance(feed.error, RefusedError) and not isinstance(feed.error, NotFoundError)
