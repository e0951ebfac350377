"""Ledger reflectors: each watches one kind, and writes its objects' usage to the ledger.

The ledger groups objects in buckets, one for each tenant, kind and namespace. A reflector holds its kind's
lock from the start of a direct read until the ledger has the result. Otherwise a newer event could be applied
first, and then be overwritten by the older read.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from redis import RedisError

from enforcement.cache.tenants import TenantCache
from enforcement.ledger.client import Bucket
from enforcement.ledger.holds import Hold, hold_of
from enforcement.ledger.host_index import HOSTS
from enforcement.ledger.writer import FencedError, LedgerWriter, Observation
from enforcement.policy.counted_kinds import counts_label
from enforcement.quota.usage import NEEDS_WHOLE_OBJECT, Usage, usage_of
from tenants.cluster import resources
from tenants.cluster.client import PAGE_SIZE, Cluster
from tenants.cluster.errors import RefusedError
from tenants.cluster.reflector import Reflector, version_of
from tenants.cluster.resources import Resource
from tenants.labels import (
    COUNTS_PREFIX,
    TENANT,
    Object,
    environment_of,
    is_terminating,
    labels_of,
    name_of,
    tenant_of,
)
from tenants.spec.quota_keys import NAMESPACES
from worker.watcher.metering.held import METERED
from worker.watcher.metering.meter import Meter

# Above this many namespaces, one list of the whole cluster is quicker than a list of each.
MAX_NAMESPACE_LISTS = 50


@dataclass
class SessionContext:
    """The state that the reflectors of one ledger session share."""

    cluster: Cluster
    tenants: TenantCache
    writer: LedgerWriter
    wake: threading.Event
    """Set to run the session's next step early."""
    meter: Meter | None = None
    """Shares the watches of the metered kinds, while there are prices."""
    is_blank: bool = False
    """True until the end of the first step after the ledger was emptied. No kind was counted before it."""
    failure: Exception | None = None
    """A reflector's failed write to the ledger. The session raises it, and so ends."""
    _locks: dict[str, threading.RLock] = field(default_factory=dict)

    def lock(self, resource: str) -> threading.RLock:
        return self._locks.setdefault(resource, threading.RLock())

    def is_limited(self, bucket: Bucket) -> bool:
        tenant = self.tenants.get(bucket.tenant)
        return bucket.resource in tenant.limits.resources if tenant else bucket.tenant == HOSTS

    def empty(self, bucket: Bucket, keeping: Collection[str] = ()) -> None:
        """Removes the bucket's stored usage. Reservations stay until they are confirmed or expire."""
        gone = [Observation(bucket, name) for name in self.writer.names(bucket) if name not in keeping]
        self.writer.observe(gone, fresh=True)


class LedgerReflector(Reflector):
    """Keeps no objects in memory. Subclasses say which bucket an object is in, and how to recount."""

    def __init__(self, context: SessionContext, resource: Resource) -> None:
        self.name = resource.qualified
        super().__init__(context.cluster, resource, metadata_only=self.name not in NEEDS_WHOLE_OBJECT)
        self.context = context
        # Every tenant's count will list its objects anyway. Other reflectors need the namespaces at once.
        self._skips_list = context.is_blank and self.name != NAMESPACES

    @property
    def is_working(self) -> bool:
        return self.synced.is_set() and not isinstance(self.error, RefusedError)

    @property
    def is_current(self) -> bool:
        return self.synced.is_set() and self.error is None and not self.stopped.is_set()

    def bucket_of(self, obj: Object) -> Bucket:
        raise NotImplementedError

    def recount(self, tenants: Collection[str]) -> None:
        """Replaces what the ledger has stored for these tenants with a consistent list."""
        raise NotImplementedError

    def recount_in_turn(self, tenants: Collection[str], count_urgent: Callable[[], Collection[str]]) -> None:
        """A long list calls `count_urgent` now and then, which counts some tenants and returns them."""
        self.recount(tenants)

    def relist(self, objects: Iterator[Object]) -> None:
        if self._skips_list:
            self._skips_list = False
            next(objects, None)  # fixes the version from which the watch starts, before any count can list
            self.synced.set()
        else:
            self._locked(lambda: self._replace(objects, lambda _: True))
        self.context.wake.set()

    def on_event(self, obj: Object, *, deleted: bool) -> None:
        self._locked(lambda: self._apply(obj, deleted=deleted))

    def catch_up(self) -> None:
        """A hook for work that no event triggers. The session calls it about twice a second."""

    def reread(self, bucket: Bucket, name: str) -> None:
        """Reads one object from the API server, and records its usage or its absence."""
        with self.context.lock(self.name):
            selector = "metadata.name=" + "".join(f"\\{char}" if char in "\\,=" else char for char in name)
            listed = self._list(bucket.namespace, fieldSelector=selector)
            found = [self._observation_of(bucket, obj) for obj in listed if self._is_in(obj, bucket)]
            self.context.writer.observe(found or [Observation(bucket, name)], fresh=True)

    def _is_in(self, obj: Object, bucket: Bucket) -> bool:
        return self.bucket_of(obj) == bucket

    def _locked(self, write: Callable[[], None]) -> None:
        try:
            with self.context.lock(self.name):
                if not self.stopped.is_set():
                    write()
        except (RedisError, FencedError) as error:
            # End the session: a write that timed out may still arrive, and only a new epoch fences it off.
            self.context.failure = error
            self.context.wake.set()
            self.stop()
            raise

    def _list(self, namespace: str = "", **selectors: str) -> Iterator[Object]:
        return self.cluster.iterate(self.resource, namespace, metadata_only=self.metadata_only, **selectors)

    def _environment_of(self, obj: Object) -> str:
        return environment_of(obj)

    def _usage_of(self, bucket: Bucket, obj: Object) -> Usage:
        return usage_of(self.name, obj, time.time())

    def _observation_of(self, bucket: Bucket, obj: Object, *, deleted: bool = False) -> Observation:
        usage = None if deleted else self._usage_of(bucket, obj).in_environment(self._environment_of(obj))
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

    def _replace(
        self,
        objects: Iterable[Object],
        covers: Callable[[Bucket], bool],
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        """Makes the buckets that `covers` accepts hold exactly these objects.

        `pause` runs between batches, and may take buckets out of what `covers` accepts.
        """
        # Decide once for each bucket, or a limit added during the list would record only part of it.
        taken: dict[Bucket, set[str] | None] = {}

        def observations() -> Iterator[Observation]:
            for obj in objects:
                bucket = self.bucket_of(obj)
                if bucket not in taken:
                    taken[bucket] = set() if covers(bucket) and self.context.is_limited(bucket) else None
                if (names := taken[bucket]) is not None and covers(bucket):
                    names.add(name_of(obj))
                    yield self._observation_of(bucket, obj)

        stream = observations()
        while batch := list(islice(stream, PAGE_SIZE)):
            self.context.writer.observe(batch, fresh=True)
            pause()
        for bucket in self.context.writer.buckets():
            names = taken.get(bucket, set())
            if bucket.resource == self.name and names is not None and covers(bucket):
                self.context.empty(bucket, keeping=names)


class NamespaceInfo(NamedTuple):
    tenant: str
    environment: str
    counts_labels: frozenset[str]
    terminating: bool
    hold: Hold

    def reserves(self, resource: str) -> bool:
        """Whether every creation of this kind here goes through the webhook, and so is reserved."""
        label = counts_label(resource)
        return label is None or label in self.counts_labels or self.terminating


class NamespaceReflector(LedgerReflector):
    """Counts namespaces, and tells the other reflectors which tenant a namespace belongs to."""

    def __init__(self, context: SessionContext) -> None:
        super().__init__(context, resources.NAMESPACES)
        self._known: dict[str, NamespaceInfo] = {}

    def tenant_of(self, namespace: str, *, live: bool = False) -> str:
        if not live and (info := self._known.get(namespace)):
            return info.tenant
        obj = self.cluster.get(self.resource, namespace)
        return (tenant_of(obj) if obj else None) or ""

    def environment_of(self, namespace: str) -> str:
        if info := self._known.get(namespace):
            return info.environment
        obj = self.cluster.get(self.resource, namespace)
        return environment_of(obj) if obj else ""

    def namespaces_of(self, tenants: Collection[str]) -> set[str]:
        return {name for name, info in self._known.copy().items() if info.tenant in tenants}

    def namespaces_by_tenant(self) -> dict[str, list[NamespaceInfo]]:
        by_tenant: dict[str, list[NamespaceInfo]] = {}
        for info in self._known.copy().values():
            by_tenant.setdefault(info.tenant, []).append(info)
        return by_tenant

    def bucket_of(self, obj: Object) -> Bucket:
        return Bucket(tenant_of(obj) or "", NAMESPACES, "")

    def relist(self, objects: Iterator[Object]) -> None:
        def remembered() -> Iterator[Object]:
            present = set()
            for obj in objects:
                present.add(name_of(obj))
                self._remember(obj)
                yield obj
            for name in self._known.keys() - present:
                del self._known[name]
            for tenant, name in self.context.writer.holds():
                if not ((info := self._known.get(name)) and info.tenant == tenant and info.hold):
                    self.context.writer.hold(tenant, name, {})

        super().relist(remembered())

    def recount(self, tenants: Collection[str]) -> None:
        selector = f"{TENANT}={next(iter(tenants))}" if len(tenants) == 1 else TENANT
        with self.context.lock(self.name):
            listed = list(self._list(labelSelector=selector))
            for obj in listed:
                if name_of(obj) not in self._known:  # the watch is behind, and other counts need it
                    self._remember(obj)
            self._replace(listed, lambda bucket: bucket.tenant in tenants)

    def _remember(self, obj: Object) -> None:
        labels = frozenset(key for key in labels_of(obj) if key.startswith(COUNTS_PREFIX))
        before = self._known.get(name_of(obj))
        name, hold = tenant_of(obj) or "", hold_of(obj) if tenant_of(obj) else {}
        info = NamespaceInfo(name, environment_of(obj), labels, is_terminating(obj), hold)
        self._update_hold(name_of(obj), before, info)
        self._known[name_of(obj)] = info
        if tenant := self.context.tenants.get(info.tenant):
            # Recount if it has changed its tenant or environment, or its writes can bypass the webhook.
            has_moved_in = before and (before.tenant, before.environment) != (info.tenant, info.environment)
            for resource in tenant.limits.resources - {NAMESPACES}:
                if has_moved_in or not info.reserves(resource):
                    self.context.writer.unmark(tenant.name, resource)

    def _update_hold(self, namespace: str, old: NamespaceInfo | None, new: NamespaceInfo | None) -> None:
        before, after = ({each.tenant: each.hold} if each and each.hold else {} for each in (old, new))
        for tenant in () if before == after else before | after:
            self.context.writer.hold(tenant, namespace, after.get(tenant, {}))

    def _apply(self, obj: Object, *, deleted: bool) -> None:
        name, before = name_of(obj), self._known.get(name_of(obj))
        if deleted:
            self._update_hold(name, self._known.pop(name, None), None)
        else:
            self._remember(obj)
        if before and before.tenant not in ("", tenant_of(obj)):
            left = Bucket(before.tenant, NAMESPACES, "")
            self.context.writer.observe([self._observation_of(left, obj, deleted=True)], fresh=False)
        super()._apply(obj, deleted=deleted)
        self.context.wake.set()


class ObjectReflector(LedgerReflector):
    """Counts a namespaced kind. An object belongs to the tenant of its namespace."""

    def __init__(self, context: SessionContext, resource: Resource, namespaces: NamespaceReflector) -> None:
        super().__init__(context, resource)
        self._namespaces = namespaces
        self._meter = context.meter if self.name in METERED else None

    def relist(self, objects: Iterator[Object]) -> None:
        if self._meter:
            super().relist(metered := self._meter.listing(self.name, objects))
            deque(metered, maxlen=0)  # the meter needs the whole list, even if the ledger does not
        else:
            super().relist(objects)

    def on_event(self, obj: Object, *, deleted: bool) -> None:
        if self._meter:
            self._meter.see(self.name, obj, deleted=deleted)
        super().on_event(obj, deleted=deleted)

    def bucket_of(self, obj: Object) -> Bucket:
        namespace = obj["metadata"]["namespace"]
        return Bucket(self._namespaces.tenant_of(namespace), self.name, namespace)

    def recount(self, tenants: Collection[str]) -> None:
        self.recount_in_turn(tenants, lambda: ())

    def recount_in_turn(self, tenants: Collection[str], count_urgent: Callable[[], Collection[str]]) -> None:
        left, names = set(tenants), self._namespaces.namespaces_of(tenants)
        lists = {""} if len(names) > MAX_NAMESPACE_LISTS else names
        with self.context.lock(self.name):
            objects = (obj for namespace in lists for obj in self._list(namespace))
            self._replace(
                objects,
                lambda bucket: bucket.tenant in left and bucket.namespace in names,
                # Their lists are newer than this one, which must not overwrite them.
                lambda: left.difference_update(count_urgent()),
            )

    def _environment_of(self, obj: Object) -> str:
        return self._namespaces.environment_of(obj["metadata"]["namespace"])

    def _is_in(self, obj: Object, bucket: Bucket) -> bool:
        return self._namespaces.tenant_of(bucket.namespace, live=True) == bucket.tenant
