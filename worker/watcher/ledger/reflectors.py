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
from enforcement.ledger.client import Bucket
from enforcement.ledger.host_index import HOSTS
from enforcement.ledger.writer import FencedError, LedgerWriter, Observation
from enforcement.policy.counted_kinds import counts_label
from enforcement.quota.usage import NEEDS_WHOLE_OBJECT, usage_of
from tenants.cluster import resources
from tenants.cluster.client import PAGE_SIZE, Cluster
from tenants.cluster.errors import RefusedError
from tenants.cluster.reflector import Reflector, version_of
from tenants.cluster.resources import Resource
from tenants.labels import COUNTS_PREFIX, TENANT, Object, is_terminating, labels_of, name_of, tenant_of
from tenants.spec.quota_keys import NAMESPACES

# Above this many namespaces, one list of the whole cluster is quicker than a list of each.
_MOST_SINGLE_LISTS = 50


@dataclass
class SessionContext:
    """What the feeds of one term share."""

    cluster: Cluster
    tenants: TenantCache
    writer: LedgerWriter
    wake: threading.Event
    failure: Exception | None = None
    _locks: dict[str, threading.Lock] = field(default_factory=dict)

    def lock(self, resource: str) -> threading.Lock:
        return self._locks.setdefault(resource, threading.Lock())

    def is_limited(self, bucket: Bucket) -> bool:
        tenant = self.tenants.get(bucket.tenant)
        return bucket.resource in tenant.limits.resources if tenant else bucket.tenant == HOSTS

    def empty(self, bucket: Bucket, keeping: Collection[str] = ()) -> None:
        """Takes out what is stored. Reservations stay until they are settled or expire."""
        gone = [Observation(bucket, name) for name in self.writer.names(bucket) if name not in keeping]
        self.writer.observe(gone, fresh=True)


class LedgerReflector(Reflector):
    def __init__(self, context: SessionContext, resource: Resource) -> None:
        self.name = resource.qualified
        super().__init__(context.cluster, resource, metadata_only=self.name not in NEEDS_WHOLE_OBJECT)
        self.context = context

    @property
    def is_working(self) -> bool:
        return self.synced.is_set() and not isinstance(self.error, RefusedError)

    def bucket_of(self, obj: Object) -> Bucket:
        raise NotImplementedError

    def recount(self, tenants: Collection[str]) -> None:
        """Replaces what the ledger has stored for these tenants with a consistent list."""
        raise NotImplementedError

    def relist(self, objects: Iterator[Object]) -> None:
        self._locked(lambda: self._replace(objects, lambda _: True))
        self.context.wake.set()

    def on_event(self, obj: Object, *, deleted: bool) -> None:
        self._locked(lambda: self._apply(obj, deleted=deleted))

    def catch_up(self) -> None:
        """Does what no event sets off. It is called about twice a second."""

    def reread(self, bucket: Bucket, name: str) -> None:
        """Stores one object as a consistent read finds it."""
        with self.context.lock(self.name):
            selector = "metadata.name=" + "".join(f"\\{char}" if char in "\\,=" else char for char in name)
            found = [
                obj
                for obj in self._list(bucket.namespace, fieldSelector=selector)
                if self._is_in(obj, bucket)
            ]
            self.context.writer.observe(
                [self._observation_of(bucket, found[0]) if found else Observation(bucket, name)], fresh=True
            )

    def _is_in(self, obj: Object, bucket: Bucket) -> bool:
        return self.bucket_of(obj) == bucket

    def _locked(self, write: Callable[[], None]) -> None:
        try:
            with self.context.lock(self.name):
                if not self.stopped.is_set():
                    write()
        except (RedisError, FencedError) as error:
            # A write that timed out may still land, so only a new epoch makes the order certain again.
            self.context.failure = error
            self.context.wake.set()
            self.stop()
            raise

    def _list(self, namespace: str = "", **selectors: str) -> Iterator[Object]:
        for page in self.cluster.pages(
            self.resource, namespace, metadata_only=self.metadata_only, **selectors
        ):
            yield from page["items"]

    def _observation_of(self, bucket: Bucket, obj: Object, *, deleted: bool = False) -> Observation:
        usage = None if deleted else usage_of(self.name, obj, time.time())
        return Observation(bucket, name_of(obj), obj["metadata"].get("uid", ""), version_of(obj), usage)

    def _apply(self, obj: Object, *, deleted: bool) -> None:
        self._observe([(obj, deleted)])

    def _observe(self, events: Iterable[tuple[Object, bool]]) -> None:
        observations = [
            self._observation_of(bucket, obj, deleted=deleted)
            for obj, deleted in events
            if self.context.is_limited(bucket := self.bucket_of(obj))
        ]
        self.context.writer.observe(observations, fresh=False)

    def _replace(self, objects: Iterable[Object], covers: Callable[[Bucket], bool]) -> None:
        # Decided once for each folder: a limit that appears halfway must not make half a list look whole.
        taken: dict[Bucket, set[str] | None] = {}

        def observations() -> Iterator[Observation]:
            for obj in objects:
                bucket = self.bucket_of(obj)
                if bucket not in taken:
                    taken[bucket] = set() if covers(bucket) and self.context.is_limited(bucket) else None
                if (names := taken[bucket]) is not None:
                    names.add(name_of(obj))
                    yield self._observation_of(bucket, obj)

        stream = observations()
        while batch := list(islice(stream, PAGE_SIZE)):
            self.context.writer.observe(batch, fresh=True)
        for bucket in self.context.writer.buckets():
            names = taken.get(bucket, set())
            if bucket.resource == self.name and names is not None and covers(bucket):
                self.context.empty(bucket, keeping=names)


class NamespaceInfo(NamedTuple):
    """What the ledger needs to know of a namespace."""

    tenant: str
    counts_labels: frozenset[str]
    terminating: bool

    def reserves(self, resource: str) -> bool:
        """Whether each creation of the kind reaches the webhook."""
        label = counts_label(resource)
        return label is None or label in self.counts_labels or self.terminating


class NamespaceReflector(LedgerReflector):
    """Also tells the other feeds which tenant a namespace is in."""

    def __init__(self, context: SessionContext) -> None:
        super().__init__(context, resources.NAMESPACES)
        self._infos: dict[str, NamespaceInfo] = {}

    def tenant_of(self, namespace: str, *, live: bool = False) -> str:
        if not live and (info := self._infos.get(namespace)):
            return info.tenant
        obj = self.cluster.get(self.resource, namespace)
        return (tenant_of(obj) if obj else None) or ""

    def namespaces_of(self, tenants: Collection[str]) -> dict[str, NamespaceInfo]:
        return {name: info for name, info in self._infos.copy().items() if info.tenant in tenants}

    def namespaces_by_tenant(self) -> dict[str, list[NamespaceInfo]]:
        infos: dict[str, list[NamespaceInfo]] = {}
        for info in self._infos.copy().values():
            infos.setdefault(info.tenant, []).append(info)
        return infos

    def bucket_of(self, obj: Object) -> Bucket:
        return Bucket(tenant_of(obj) or "", NAMESPACES, "")

    def relist(self, objects: Iterator[Object]) -> None:
        def noted() -> Iterator[Object]:
            present = set()
            for obj in objects:
                present.add(name_of(obj))
                self._note(obj)
                yield obj
            for name in self._infos.keys() - present:
                del self._infos[name]

        super().relist(noted())

    def recount(self, tenants: Collection[str]) -> None:
        selector = f"{TENANT}={next(iter(tenants))}" if len(tenants) == 1 else TENANT
        with self.context.lock(self.name):
            listed = list(self._list(labelSelector=selector))
            for obj in listed:
                if name_of(obj) not in self._infos:  # the watch is behind, and the other counts need it
                    self._note(obj)
            self._replace(listed, lambda bucket: bucket.tenant in tenants)

    def _note(self, obj: Object) -> None:
        labels = frozenset(key for key in labels_of(obj) if key.startswith(COUNTS_PREFIX))
        before = self._infos.get(name_of(obj))
        info = self._infos[name_of(obj)] = NamespaceInfo(tenant_of(obj) or "", labels, is_terminating(obj))
        if tenant := self.context.tenants.get(info.tenant):
            # A count made while we had not heard of the move has missed the namespace.
            has_moved_in = before is not None and before.tenant != info.tenant
            for resource in tenant.limits.resources - {NAMESPACES}:
                if has_moved_in or not info.reserves(resource):
                    self.context.writer.unmark(tenant.name, resource)

    def _apply(self, obj: Object, *, deleted: bool) -> None:
        name, before = name_of(obj), self._infos.get(name_of(obj))
        if deleted:
            self._infos.pop(name, None)
        else:
            self._note(obj)
        if before and before.tenant not in ("", tenant_of(obj)):
            left = Bucket(before.tenant, NAMESPACES, "")
            self.context.writer.observe([self._observation_of(left, obj, deleted=True)], fresh=False)
        super()._apply(obj, deleted=deleted)
        self.context.wake.set()


class ObjectReflector(LedgerReflector):
    def __init__(self, context: SessionContext, resource: Resource, namespaces: NamespaceReflector) -> None:
        super().__init__(context, resource)
        self._namespaces = namespaces

    def bucket_of(self, obj: Object) -> Bucket:
        namespace = obj["metadata"]["namespace"]
        return Bucket(self._namespaces.tenant_of(namespace), self.name, namespace)

    def recount(self, tenants: Collection[str]) -> None:
        names = self._namespaces.namespaces_of(tenants)
        lists = [""] if len(names) > _MOST_SINGLE_LISTS else names
        with self.context.lock(self.name):
            objects = (obj for namespace in lists for obj in self._list(namespace))
            self._replace(objects, lambda bucket: bucket.tenant in tenants and bucket.namespace in names)

    def _is_in(self, obj: Object, bucket: Bucket) -> bool:
        return self._namespaces.tenant_of(bucket.namespace, live=True) == bucket.tenant
