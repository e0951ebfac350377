"""Keeps the ledger while this watcher leads, starting a new term after any doubt."""

import logging
import threading
import time

from redis import RedisError

from enforcement.cache.tenants import TenantCache
from enforcement.ledger.writer import FencedError, Keeper, is_counted
from enforcement.policy.tenant import Tenant
from tenants.cluster.client import Cluster
from tenants.cluster.countable import how_to_count, is_countable
from tenants.cluster.errors import ClusterError, RefusedError
from tenants.config import config
from tenants.runtime.connections import ledger_redis
from worker.watcher.lease import Lease
from worker.watcher.ledger.reflectors import Books
from worker.watcher.ledger.session import Term

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.5
_BUSY_SECONDS = 0.05
_REST_FACTOR = 10
_REDIS_TIMEOUT_SECONDS = 5


class Bookkeeper:
    def __init__(self, cluster: Cluster, tenants: TenantCache, lease: Lease) -> None:
        self.trouble = ""
        """Why no term is running."""
        self._cluster = cluster
        self._tenants = tenants
        self._lease = lease
        self._term: Term | None = None
        self._wake = threading.Event()
        tenants.listeners.append(lambda old, new: self._wake.set())

    @property
    def is_informed(self) -> bool:
        """Until then, a new leader would call every tenant uncounted."""
        return bool(self.trouble) or ((term := self._term) is not None and term.has_looked)

    def has_counted(self, tenant: Tenant, resource: str) -> bool:
        markers = term.counting.markers if (term := self._term) else {}
        return is_counted(markers.get(tenant.name, {}).get(resource, ""), tenant, resource)

    def is_unserved(self, resource: str) -> bool:
        return (term := self._term) is not None and resource in term.unserved

    def obstacle_to(self, resource: str) -> str:
        feed = term.feeds.get(resource) if (term := self._term) else None
        if feed and isinstance(error := feed.error, RefusedError):
            if not is_countable(resource, config()):
                return how_to_count(resource)
            return f"{resource} cannot be counted until the watcher may list and watch them: {error}"
        return ""

    def run(self, stopped: threading.Event) -> None:
        while not stopped.is_set():
            if not (self._lease.is_held() and self._tenants.synced.is_set()):
                stopped.wait(_BUSY_SECONDS)
                continue
            try:
                self._serve_term()
            except Exception as error:
                expected = isinstance(error, RedisError | FencedError)
                trouble = f"the quota ledger is unavailable: {error}"
                if trouble != self.trouble:
                    log.error("%s", trouble, exc_info=not expected)
                self.trouble = trouble
                stopped.wait(_IDLE_SECONDS)

    def _serve_term(self) -> None:
        keeper = Keeper(ledger_redis(_REDIS_TIMEOUT_SECONDS))
        if keeper.claim(first_start=self._lease.is_first) and not self._lease.is_first:
            log.warning("the ledger was lost or replaced; rebuilding it once writes in flight have ended")
        self._lease.is_first, self.trouble = False, ""
        term = self._term = Term(Books(self._cluster, self._tenants, keeper, self._wake))
        try:
            while self._lease.is_held():
                self._wake.clear()
                started = time.thread_time()
                try:
                    term.step()
                except ClusterError as error:
                    log.debug("the ledger waits for the API server: %s", error)
                # A step reads every tenant's markers, and each event asks for another.
                time.sleep(min(_IDLE_SECONDS, _REST_FACTOR * (time.thread_time() - started)))
                self._wake.wait(_BUSY_SECONDS if term.counting.is_busy else _IDLE_SECONDS)
        finally:
            self._term = None
            term.stop()
