"""An in-memory copy of one kind, kept current by a watch, like client-go's informer."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from tenants.cluster.client import Cluster
from tenants.cluster.errors import NotFoundError, UnavailableError
from tenants.cluster.reflector import Reflector, version_of
from tenants.cluster.resources import Resource
from tenants.labels import Object, name_of

Value = TypeVar("Value")
Key = tuple[str, str]  # namespace and name

_ABSENT_SECONDS = 5
_POLL_SECONDS = 0.01


def slim(obj: Object) -> Object:
    obj["metadata"].pop("managedFields", None)
    return obj


class Cache(Reflector, Generic[Value]):
    """Stores `convert(object)` for each object. `under` finds values by the keys that `index` gives."""

    def __init__(
        self,
        cluster: Cluster,
        resource: Resource,
        convert: Callable[[Object], Value],
        index: Callable[[Value], Iterable[str]] = lambda _: (),
        **options: Any,
    ) -> None:
        super().__init__(cluster, resource, **options)
        self.listeners: list[Callable[[Value | None, Value | None], None]] = []
        self.newest_version = 0
        self._convert = convert
        self._index = index
        self._values: dict[Key, Value] = {}
        self._indexed: dict[str, dict[Key, Value]] = {}
        self._lock = threading.Lock()

    def get(self, name: str, namespace: str = "") -> Value | None:
        return self._values.get((namespace, name))

    def fetch(self, name: str, namespace: str = "") -> Value | None:
        """Reads the object from the API server, for when the cache may be behind."""
        obj = self.cluster.get(self.resource, name, namespace)
        return None if obj is None else self._convert(obj)

    def all(self) -> list[Value]:
        with self._lock:
            return list(self._values.values())

    def under(self, index_key: str) -> list[Value]:
        with self._lock:
            return list(self._indexed.get(index_key, {}).values())

    def wait_until_current(self, seconds: float) -> None:
        """Returns once the cache has every create and update so far. Otherwise it reconnects, and raises."""
        listed = self.cluster.iterate(self.resource, metadata_only=True, **self._scope)
        newest, deadline = max(map(version_of, listed), default=0), time.monotonic() + seconds
        while self.newest_version < newest:
            if time.monotonic() > deadline:
                if self._watch:
                    self._watch.interrupt()
                raise UnavailableError(f"the watch on {self.resource.plural} is behind")
            time.sleep(_POLL_SECONDS)

    def relist(self, objects: Iterator[Object]) -> None:
        fresh, newest = {}, 0
        for obj in objects:
            newest = max(newest, version_of(obj))
            fresh[_key(obj)] = self._convert(obj)
        changes = [self._store(key, fresh.get(key)) for key in self._values.keys() | fresh.keys()]
        self.newest_version = newest
        for old, new in changes:
            self._notify(old, new)

    def on_event(self, obj: Object, *, deleted: bool) -> None:
        change = self._store(_key(obj), None if deleted else self._convert(obj))
        self._stored(*change)
        self.newest_version = version_of(obj)
        self._notify(*change)

    def _stored(self, old: Value | None, new: Value | None) -> None:
        """A hook for values that depend on this one. It runs before the event counts as seen."""

    def put(self, name: str, value: Value) -> None:
        self._notify(*self._store(("", name), value))

    def _notify(self, old: Value | None, new: Value | None) -> None:
        for listener in self.listeners:
            listener(old, new)

    def _store(self, key: Key, new: Value | None) -> tuple[Value | None, Value | None]:
        with self._lock:
            old = self._values.get(key)
            for index_key in () if old is None else self._index(old):
                del self._indexed[index_key][key]
                if not self._indexed[index_key]:
                    del self._indexed[index_key]
            if new is None:
                self._values.pop(key, None)
            else:
                self._values[key] = new
                for index_key in self._index(new):
                    self._indexed.setdefault(index_key, {})[key] = new
        return old, new


class OptionalCache(Cache[Value]):
    """A cache that stays empty while the cluster lacks its kind, such as one of the Gateway API's."""

    def _list_and_watch(self) -> None:
        try:
            super()._list_and_watch()
        except NotFoundError:
            self._version = ""
            self.relist(iter(()))
            self.synced.set()
            self.stopped.wait(_ABSENT_SECONDS)


def _key(obj: Object) -> Key:
    return obj["metadata"].get("namespace", ""), name_of(obj)
