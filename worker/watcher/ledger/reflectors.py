"""Feeds: each follows one kind and tells the ledger what is stored.

A feed holds its lock from the start of a direct read until the ledger has the result. Otherwise an event
that is newer than the read could be applied first, and then be overwritten.
"""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from redis import RedisError

from enforcement.cache.tenants import TenantCache
from enforcement.ledger.client import Folder
from enforcement.ledger.host_index import HOSTS
from enforcement.ledger.writer import FencedError, Keeper, Sighting
from enforcement.policy.counted_kinds import counts_label
from enforcement.quota.usage import NEEDS_WHOLE_OBJECT, usage_of
from tenants.cluster import resources
from tenants.cluster.client import PAGE_SIZE, Cluster
from tenants.cluster.errors import RefusedError
from tenants.cluster.reflector import Follower, version_of
from tenants.cluster.resources import Resource
from tenants.labels import COUNTS_PREFIX, TENANT, Object, is_terminating, labels_of, name_of, tenant_of
from tenants.spec.quota_keys import NAMESPACES

# Above this many namespaces, one list of the whole cluster is quicker than a list of each.
_MOST_SINGLE_LISTS = 50


@dataclass
class Books:
    """What the feeds of one term share."""

    cluster: Cluster
    tenants: TenantCache
    keeper: Keeper
    wake: threading.Event
    failure: Exception | None = None
    _locks: dict[str, threading.Lock] = field(default_factory=dict)

    def lock(self, resource: str) -> threading.Lock:
        return self._locks.setdefault(resource, threading.Lock())

    def is_limited(self, folder: Folder) -> bool:
        tenant = self.tenants.get(folder.tenant)
        return folder.resource in tenant.limits.resources if tenant else folder.tenant == HOSTS

    def empty(self, folder: Folder, keeping: Collection[str] = ()) -> None:
        """Takes out what is stored. Reservations stay until they are settled or expire."""
        gone = [Sighting(folder, name) for name in self.keeper.names(folder) if name not in keeping]
        self.keeper.observe(gone, fresh=True)


class Feed(Follower):
    def __init__(self, books: Books, resource: Resource) -> None:
        self.name = resource.qualified
        super().__init__(books.cluster, resource, metadata_only=self.name not in NEEDS_WHOLE_OBJECT)
        self.books = books

    @property
    def is_working(self) -> bool:
        return self.synced.is_set() and not isinstance(self.error, RefusedError)

    def folder_of(self, obj: Object) -> Folder:
        raise NotImplementedError

    def recount(self, tenants: Collection[str]) -> None:
        """Replaces what the ledger has stored for these tenants with a consistent list."""
        raise NotImplementedError

    def relist(self, objects: Iterator[Object]) -> None:
        self._locked(lambda: self._replace(objects, lambda _: True))
        self.books.wake.set()

    def on_event(self, obj: Object, *, deleted: bool) -> None:
        self._locked(lambda: self._apply(obj, deleted=deleted))

    def catch_up(self) -> None:
        """Does what no event sets off. It is called about twice a second."""

    def reread(self, folder: Folder, name: str) -> None:
        """Stores one object as a consistent read finds it."""
        with self.books.lock(self.name):
            selector = "metadata.name=" + "".join(f"\\{char}" if char in "\\,=" else char for char in name)
            found = [
                obj
                for obj in self._list(folder.namespace, fieldSelector=selector)
                if self._is_in(obj, folder)
            ]
            self.books.keeper.observe(
                [self._sight(folder, found[0]) if found else Sighting(folder, name)], fresh=True
            )

    def _is_in(self, obj: Object, folder: Folder) -> bool:
        return self.folder_of(obj) == folder

    def _locked(self, write: Callable[[], None]) -> None:
        try:
            with self.books.lock(self.name):
                if not self.stopped.is_set():
                    write()
        except (RedisError, FencedError) as error:
            # A write that timed out may still land, so only a new epoch makes the order certain again.
            self.books.failure = error
            self.books.wake.set()
            self.stop()
            raise

    def _list(self, namespace: str = "", **selectors: str) -> Iterator[Object]:
        for page in self.cluster.pages(
            self.resource, namespace, metadata_only=self.metadata_only, **selectors
        ):
            yield from page["items"]

    def _sight(self, folder: Folder, obj: Object, *, deleted: bool = False) -> Sighting:
        usage = None if deleted else usage_of(self.name, obj, time.time())
        return Sighting(folder, name_of(obj), obj["metadata"].get("uid", ""), version_of(obj), usage)

    def _apply(self, obj: Object, *, deleted: bool) -> None:
        self._observe([(obj, deleted)])

    def _observe(self, events: Iterable[tuple[Object, bool]]) -> None:
        sightings = [
            self._sight(folder, obj, deleted=deleted)
            for obj, deleted in events
            if self.books.is_limited(folder := self.folder_of(obj))
        ]
        self.books.keeper.observe(sightings, fresh=False)

    def _replace(self, objects: Iterable[Object], covers: Callable[[Folder], bool]) -> None:
        # Decided once for each folder: a limit that appears halfway must not make half a list look whole.
        taken: dict[Folder, set[str] | None] = {}

        def sightings() -> Iterator[Sighting]:
            for obj in objects:
                folder = self.folder_of(obj)
                if folder not in taken:
                    taken[folder] = set() if covers(folder) and self.books.is_limited(folder) else None
                if (names := taken[folder]) is not None:
                    names.add(name_of(obj))
                    yield self._sight(folder, obj)

        stream = sightings()
        while batch := list(islice(stream, PAGE_SIZE)):
            self.books.keeper.observe(batch, fresh=True)
        for folder in self.books.keeper.folders():
            names = taken.get(folder, set())
            if folder.resource == self.name and names is not None and covers(folder):
                self.books.empty(folder, keeping=names)


class Home(NamedTuple):
    """What the ledger needs to know of a namespace."""

    tenant: str
    counts_labels: frozenset[str]
    terminating: bool

    def reserves(self, resource: str) -> bool:
        """Whether each creation of the kind reaches the webhook."""
        label = counts_label(resource)
        return label is None or label in self.counts_labels or self.terminating


class NamespaceFeed(Feed):
    """Also tells the other feeds which tenant a namespace is in."""

    def __init__(self, books: Books) -> None:
        super().__init__(books, resources.NAMESPACES)
        self._homes: dict[str, Home] = {}

    def tenant_of(self, namespace: str, *, live: bool = False) -> str:
        if not live and (home := self._homes.get(namespace)):
            return home.tenant
        obj = self.cluster.get(self.resource, namespace)
        return (tenant_of(obj) if obj else None) or ""

    def homes_of(self, tenants: Collection[str]) -> dict[str, Home]:
        return {name: home for name, home in self._homes.copy().items() if home.tenant in tenants}

    def homes_by_tenant(self) -> dict[str, list[Home]]:
        homes: dict[str, list[Home]] = {}
        for home in self._homes.copy().values():
            homes.setdefault(home.tenant, []).append(home)
        return homes

    def folder_of(self, obj: Object) -> Folder:
        return Folder(tenant_of(obj) or "", NAMESPACES, "")

    def relist(self, objects: Iterator[Object]) -> None:
        def noted() -> Iterator[Object]:
            present = set()
            for obj in objects:
                present.add(name_of(obj))
                self._note(obj)
                yield obj
            for name in self._homes.keys() - present:
                del self._homes[name]

        super().relist(noted())

    def recount(self, tenants: Collection[str]) -> None:
        selector = f"{TENANT}={next(iter(tenants))}" if len(tenants) == 1 else TENANT
        with self.books.lock(self.name):
            listed = list(self._list(labelSelector=selector))
            for obj in listed:
                if name_of(obj) not in self._homes:  # the watch is behind, and the other counts need it
                    self._note(obj)
            self._replace(listed, lambda folder: folder.tenant in tenants)

    def _note(self, obj: Object) -> None:
        labels = frozenset(key for key in labels_of(obj) if key.startswith(COUNTS_PREFIX))
        before = self._homes.get(name_of(obj))
        home = self._homes[name_of(obj)] = Home(tenant_of(obj) or "", labels, is_terminating(obj))
        if tenant := self.books.tenants.get(home.tenant):
            # A count made while we had not heard of the move has missed the namespace.
            has_moved_in = before is not None and before.tenant != home.tenant
            for resource in tenant.limits.resources - {NAMESPACES}:
                if has_moved_in or not home.reserves(resource):
                    self.books.keeper.unmark(tenant.name, resource)

    def _apply(self, obj: Object, *, deleted: bool) -> None:
        name, before = name_of(obj), self._homes.get(name_of(obj))
        if deleted:
            self._homes.pop(name, None)
        else:
            self._note(obj)
        if before and before.tenant not in ("", tenant_of(obj)):
            left = Folder(before.tenant, NAMESPACES, "")
            self.books.keeper.observe([self._sight(left, obj, deleted=True)], fresh=False)
        super()._apply(obj, deleted=deleted)
        self.books.wake.set()


class ObjectFeed(Feed):
    def __init__(self, books: Books, resource: Resource, namespaces: NamespaceFeed) -> None:
        super().__init__(books, resource)
        self._namespaces = namespaces

    def folder_of(self, obj: Object) -> Folder:
        namespace = obj["metadata"]["namespace"]
        return Folder(self._namespaces.tenant_of(namespace), self.name, namespace)

    def recount(self, tenants: Collection[str]) -> None:
        names = self._namespaces.homes_of(tenants)
        lists = [""] if len(names) > _MOST_SINGLE_LISTS else names
        with self.books.lock(self.name):
            objects = (obj for namespace in lists for obj in self._list(namespace))
            self._replace(objects, lambda folder: folder.tenant in tenants and folder.namespace in names)

    def _is_in(self, obj: Object, folder: Folder) -> bool:
        return self._namespaces.tenant_of(folder.namespace, live=True) == folder.tenant
