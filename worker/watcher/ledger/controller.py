"""Runs a ledger session while this watcher leads, and starts a new session after any failure."""

import logging
import threading
import time
from contextlib import suppress

from redis import RedisError

from enforcement.cache.tenants import TenantCache
from enforcement.ledger.writer import FencedError, LedgerWriter, is_counted
from enforcement.policy.tenant import Tenant
from tenants.cluster.client import Cluster
from tenants.cluster.countable import how_to_count, is_countable
from tenants.cluster.errors import ClusterError, RefusedError
from tenants.config import config
from tenants.runtime.connections import follow_sentinels, ledger_redis
from worker.watcher.lease import Lease
from worker.watcher.ledger.members import Members
from worker.watcher.ledger.reflectors import SessionContext
from worker.watcher.ledger.session import LedgerSession
from worker.watcher.ledger.tree import is_in_tree
from worker.watcher.metering.controller import MeteringController
from worker.watcher.metering.held import METERED
from worker.watcher.metering.meter import Meter

log = logging.getLogger(__name__)

_IDLE_SECONDS = 0.5
_BUSY_SECONDS = 0.05
_REST_FACTOR = 10
_REDIS_TIMEOUT_SECONDS = 5
_CACHE_SECONDS = 5


class LedgerController:
    """`run` has a thread of its own. The main thread calls the other methods to compute statuses."""

    def __init__(
        self, cluster: Cluster, tenants: TenantCache, lease: Lease, metering: MeteringController
    ) -> None:
        self.problem = ""
        """Why no session is running, for the tenants' statuses."""
        self._cluster = cluster
        self._tenants = tenants
        self._lease = lease
        self._metering = metering
        self._members = Members(cluster, config().namespace)
        self._session: LedgerSession | None = None
        self._wake = threading.Event()
        tenants.listeners.append(lambda old, new: self._wake.set())

    @property
    def can_report(self) -> bool:
        """False while a new leader has yet to read the markers, and would report no tenant as counted."""
        return bool(self.problem) or ((session := self._session) is not None and session.has_read_markers)

    def has_counted(self, tenant: Tenant, resource: str) -> bool:
        markers = session.recounter.markers if (session := self._session) else {}
        limiting = (each for each in (tenant, *tenant.ancestors) if resource in each.limits.own_resources)
        return is_in_tree(tenant, markers.get(tenant.name, {})) and all(
            is_counted(markers.get(each.name, {}).get(resource, ""), each, resource) for each in limiting
        )

    def is_absent(self, resource: str) -> bool:
        return (session := self._session) is not None and resource in session.absent

    def why_uncountable(self, resource: str) -> str:
        reflector = session.reflectors.get(resource) if (session := self._session) else None
        if reflector and isinstance(error := reflector.error, RefusedError):
            if not is_countable(resource, config()):
                return how_to_count(resource)
            return f"{resource} cannot be counted until the watcher may list and watch them: {error}"
        return ""

    def run(self, stopped: threading.Event) -> None:
        # The webhooks follow the watcher, since they use only the ledger that it names.
        following = (ledger_redis(_REDIS_TIMEOUT_SECONDS), stopped)
        threading.Thread(target=follow_sentinels, args=following, name="sentinels", daemon=True).start()
        while not stopped.is_set():
            if not (self._lease.is_held() and self._tenants.synced.is_set()):
                stopped.wait(_BUSY_SECONDS)
                continue
            started = time.monotonic()
            try:
                with self._metering.metering(self._feeds_meter) as meter:
                    self._run_session(meter)
            except Exception as error:
                expected = isinstance(error, RedisError | FencedError | ClusterError)
                problem = f"the quota ledger is unavailable: {error}"
                if problem != self.problem:
                    log.error("%s", problem, exc_info=not expected)
                self.problem = problem
                with suppress(ClusterError):
                    self._members.remove_silent()
                # Only attempts are spaced out, so a session that has run for a while is replaced at once.
                stopped.wait(started + _IDLE_SECONDS - time.monotonic())

    def _feeds_meter(self) -> bool:
        reflectors = session.reflectors if (session := self._session) else {}
        return all((each := reflectors.get(kind)) and each.is_current for kind in METERED)

    def _run_session(self, meter: Meter | None) -> None:
        writer = LedgerWriter(ledger_redis(_REDIS_TIMEOUT_SECONDS))
        is_blank = self._members.claim(writer, is_first=self._lease.is_first)
        if is_blank and not self._lease.is_first:
            log.warning("the ledger was lost or replaced; rebuilding it")
        self._lease.is_first = False
        # The last leader may have seen a move that this cache lacks. Undoing it would free room that is used.
        self._tenants.wait_until_current(_CACHE_SECONDS)
        self.problem = ""
        context = SessionContext(self._cluster, self._tenants, writer, self._wake, meter, is_blank)
        session = self._session = LedgerSession(context)
        try:
            # A meter needs fresh lists, so the first prices start a new session.
            while self._lease.is_held() and self._metering.is_on == (meter is not None):
                self._wake.clear()
                started = time.thread_time()
                try:
                    self._members.step(writer)
                    session.step()
                except ClusterError as error:
                    log.debug("a ledger step failed on the API server: %s", error)
                if self._members.is_rebuild_fresh:  # pods are waiting
                    time.sleep(_BUSY_SECONDS)
                    continue
                # Limit the CPU spent here: a step reads every tenant's markers, and any event triggers one.
                time.sleep(min(_IDLE_SECONDS, _REST_FACTOR * (time.thread_time() - started)))
                self._wake.wait(_BUSY_SECONDS if session.recounter.is_busy else _IDLE_SECONDS)
        finally:
            self._session = None
            session.stop()
