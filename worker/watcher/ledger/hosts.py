"""Keeps the ledger's hostname index equal to all Ingresses, routes and Gateways, outside tenants too."""

import logging
import time
from collections.abc import Collection

from enforcement.ledger.client import Bucket
from enforcement.ledger.host_index import HOSTS, indexed_name
from enforcement.ledger.writer import Observation
from enforcement.policy.hosts.addresses import WITH_HOSTNAMES
from enforcement.policy.hosts.claims import claims_of
from tenants.cluster.errors import ClusterError, NotFoundError, RefusedError
from tenants.cluster.resources import Resource
from tenants.labels import Object
from worker.watcher.ledger.reflectors import LedgerReflector, SessionContext

log = logging.getLogger(__name__)

_DISCOVERY_SECONDS = 5


class HostReflector(LedgerReflector):
    def __init__(self, context: SessionContext, resource: Resource) -> None:
        super().__init__(context, resource)
        self.name, self.metadata_only = indexed_name(resource.qualified), False

    def bucket_of(self, obj: Object) -> Bucket:
        return Bucket(HOSTS, self.name, obj["metadata"]["namespace"])

    def recount(self, tenants: Collection[str]) -> None:
        with self.context.lock(self.name):
            self._replace(self._list(), lambda _: True)

    def _observation_of(self, bucket: Bucket, obj: Object, *, deleted: bool = False) -> Observation:
        gone = super()._observation_of(bucket, obj, deleted=True)
        return gone if deleted else gone._replace(usage=claims_of(self.resource.qualified, obj))


class HostIndexer:
    """Runs a reflector for each kind with hostnames. New hosts are refused until every kind is marked."""

    def __init__(self, context: SessionContext) -> None:
        self.reflectors: dict[str, LedgerReflector] = {}
        self._context = context
        self._unserved: set[str] = set()
        self._next_discovery = 0.0

    def step(self, *, may_mark: bool) -> None:
        should_discover = time.monotonic() >= self._next_discovery
        if should_discover:
            self._next_discovery = time.monotonic() + _DISCOVERY_SECONDS
        markers = self._context.writer.markers([HOSTS])[HOSTS]
        for resource in WITH_HOSTNAMES:
            name = indexed_name(resource)
            try:
                if should_discover:
                    self._ensure_reflector(resource, name)
                if name not in markers and may_mark:
                    self._mark(name)
                elif name in markers and name in self.reflectors and _is_forbidden(self.reflectors[name]):
                    self._context.writer.unmark(HOSTS, name)
            except ClusterError as error:  # quota counting must not wait for the hostname index
                log.debug("cannot index the hosts of %s: %s", resource, error)

    def _ensure_reflector(self, resource: str, name: str) -> None:
        # NotFoundError: the kind's CRD was deleted, or no longer serves this version.
        if name in self.reflectors and isinstance(self.reflectors[name].error, NotFoundError):
            self.reflectors.pop(name).stop()
        if name in self.reflectors:
            return
        if served := self._context.cluster.discover(resource):
            self._unserved.discard(name)
            self.reflectors[name] = HostReflector(self._context, served)
            self.reflectors[name].start()
        elif name not in self._unserved:
            self._unserved.add(name)
            for bucket in self._context.writer.buckets():
                if bucket.resource == name:
                    self._context.empty(bucket)

    def _mark(self, name: str) -> None:
        if (reflector := self.reflectors.get(name)) and reflector.is_working:
            reflector.recount([HOSTS])  # the watch may be behind, or may have begun without a list
        elif name not in self._unserved:
            return
        self._context.writer.swap_marker(HOSTS, name, "", "indexed")


def _is_forbidden(reflector: LedgerReflector) -> bool:
    return isinstance(reflector.error, RefusedError) and not isinstance(reflector.error, NotFoundError)
