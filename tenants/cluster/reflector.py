"""Lists a kind, watches it, and lists again whenever the watch cannot be resumed.

Not the kubernetes package's SharedInformer, which lists without paging and keeps every object as a model.
"""

import logging
import threading
import time
from collections.abc import Iterator

from tenants.cluster.client import Cluster, Watch
from tenants.cluster.errors import ClusterError, ExpiredError, UnavailableError
from tenants.cluster.resources import Resource
from tenants.labels import Object

log = logging.getLogger(__name__)

_MIN_BACKOFF, _MAX_BACKOFF = 0.1, 2.0
# Reading an event that has already arrived takes less than this.
_NO_WAIT_SECONDS = 0.0003


def version_of(obj: Object) -> int:
    """The resourceVersion as a number, which rises with time within a kind. Zero if it is not numeric."""
    version: str = obj["metadata"].get("resourceVersion", "")
    return int(version) if version.isdecimal() else 0


class Reflector:
    """Subclasses get `relist` and `on_event` calls, in order, on the reflector's own thread."""

    burst_seconds = 0.0
    """For a busy kind. While events come closer together than this, they are read in batches this far apart.

    Waking for each of them costs more than handling it, and takes a core from the request that caused it.
    """

    def __init__(
        self,
        cluster: Cluster,
        resource: Resource,
        *,
        namespace: str = "",
        metadata_only: bool = False,
        **selectors: str,
    ) -> None:
        self.cluster = cluster
        self.resource = resource
        self.metadata_only = metadata_only
        self.synced = threading.Event()
        self.stopped = threading.Event()
        self.error: Exception | None = None
        self._scope = {"namespace": namespace, **selectors}
        self._version = ""
        self._watch: Watch | None = None

    def relist(self, objects: Iterator[Object]) -> None:
        """Replaces the known objects. The list request is not sent until `objects` is iterated."""
        raise NotImplementedError

    def on_event(self, obj: Object, *, deleted: bool) -> None:
        raise NotImplementedError

    def start(self) -> None:
        threading.Thread(target=self._run, name=f"watch-{self.resource.plural}", daemon=True).start()

    def stop(self) -> None:
        self.stopped.set()
        if self._watch:
            self._watch.interrupt()

    def _run(self) -> None:
        backoff = _MIN_BACKOFF
        while not self.stopped.is_set():
            try:
                self._list_and_watch()
                backoff = _MIN_BACKOFF
            except Exception as error:
                if self.stopped.is_set():
                    return
                self._recover_from(error)
                self.stopped.wait(backoff)
                backoff = min(2 * backoff, _MAX_BACKOFF)

    def _recover_from(self, error: Exception) -> None:
        # Resume only after a dropped connection, and otherwise list again. A 504 means that our version is
        # newer than the server's. After two failures in a row, the server may return on a restored etcd.
        if not isinstance(error, UnavailableError) or error.status == 504 or self.error:
            self._version = ""
        if isinstance(error, ExpiredError):
            log.info("the watch on %s expired; listing again", self.resource.plural)
            return
        if type(error) is not type(self.error):
            unexpected = not isinstance(error, ClusterError)
            log.warning("cannot watch %s: %s", self.resource.plural, error, exc_info=unexpected)
        self.error = error

    def _list_and_watch(self) -> None:
        if not self._version:
            versions: list[str] = []
            self.relist(self._objects(versions))
            self._version = versions[0]
            self.synced.set()
        self._watch = self.cluster.watch(
            self.resource, self._version, metadata_only=self.metadata_only, **self._scope
        )
        self.error = None
        if self.stopped.is_set():
            self._watch.interrupt()
        handled_at = 0.0
        for kind, obj in self._watch:
            waited = time.monotonic() - handled_at
            if kind != "BOOKMARK":
                self.on_event(obj, deleted=kind == "DELETED")
            self._version = obj["metadata"]["resourceVersion"]
            if kind != "DELETED" and _NO_WAIT_SECONDS < waited < self.burst_seconds:
                self.stopped.wait(self.burst_seconds)
            handled_at = time.monotonic()

    def _objects(self, versions: list[str]) -> Iterator[Object]:
        for page in self.cluster.pages(self.resource, metadata_only=self.metadata_only, **self._scope):
            versions.append(page["metadata"]["resourceVersion"])
            yield from page["items"]
