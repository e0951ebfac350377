"""Gives each ledger session a meter while there are prices, and sends its reports to the worker."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from redis import RedisError

from enforcement.policy.tenant import Tenant
from tenants.costs import reports
from tenants.costs.reports import Place, Report
from tenants.costs.spans import SECOND
from tenants.labels import Object, environment_of, name_of
from tenants.runtime.queue import Lane, Task, enqueue
from worker.watcher.cache import WatcherCache, tenant_name_of
from worker.watcher.metering.meter import Meter

_TICK_SECONDS = 0.5
# Each report costs a write for each tenant, so a large cluster reports less often: 2,000 namespaces in 50 s.
_LEAST_INTERVAL, _INTERVAL_PER_NAMESPACE = 10 * SECOND, 25
_MOST_UNSENT = 30


def _lineage(tenant: Tenant | None) -> list[str]:
    return [each.uid for each in (tenant, *tenant.ancestors)] if tenant else []


class MeteringController:
    """`run` has a thread of its own."""

    def __init__(self, cache: WatcherCache, is_leading: Callable[[], bool]) -> None:
        self.is_on = False
        self._cache = cache
        self._is_leading = is_leading
        self._meter: Meter | None = None
        self._is_watching: Callable[[], bool] = bool
        self._unsent: deque[Report] = deque(maxlen=_MOST_UNSENT)
        cache.namespaces.listeners.append(self._on_namespace)
        cache.tenants.listeners.append(self._on_tenant)

    @contextmanager
    def metering(self, is_watching: Callable[[], bool]) -> Iterator[Meter | None]:
        """For the length of a session. `is_watching` tells whether its reflectors feed the meter."""
        self._read_switch()
        self._is_watching, self._meter = is_watching, Meter(self._place_of) if self.is_on else None
        try:
            yield self._meter
        finally:
            meter, self._meter = self._meter, None
            self._tick(meter, is_watching=False)

    def run(self, stopped: threading.Event) -> None:
        while not stopped.wait(_TICK_SECONDS):
            if is_leading := self._is_leading():
                self._read_switch()
            knows_places = not (self._cache.namespaces.error or self._cache.tenants.error)
            self._tick(self._meter, is_watching=is_leading and knows_places and self._is_watching())
            self._send()
        self._tick(self._meter, is_watching=False)
        self._send()

    def _read_switch(self) -> None:
        """A Redis that has lost its data changes nothing."""
        with suppress(RedisError):
            if (is_on := reports.is_switched_on()) is not None:
                self.is_on = is_on

    def _tick(self, meter: Meter | None, *, is_watching: bool) -> None:
        every = max(_LEAST_INTERVAL, meter.size * _INTERVAL_PER_NAMESPACE) if meter else 0
        if meter and (report := meter.tick(is_watching=is_watching, every=every)):
            self._unsent.append(report)

    def _send(self) -> None:
        with suppress(RedisError):  # sending a report twice does no harm
            while self._unsent:
                reports.send(self._unsent[0])
                self._unsent.popleft()
                enqueue(Task.COLLECT_COSTS, lane=Lane.BULK)

    def _place_of(self, name: str) -> Place | None:
        namespace = self._cache.namespaces.get(name)
        tenant = self._cache.tenants.get(tenant_name_of(namespace)) if namespace else None
        if not (namespace and tenant):
            return None
        ancestors = tuple((each.name, each.uid) for each in reversed(tenant.ancestors))
        return Place(tenant.name, tenant.uid, name, environment_of(namespace), ancestors)

    def _on_namespace(self, old: Object | None, new: Object | None) -> None:
        if (meter := self._meter) and (either := new or old):
            meter.move(name_of(either))

    def _on_tenant(self, old: Tenant | None, new: Tenant | None) -> None:
        if (meter := self._meter) and (either := new or old) and _lineage(old) != _lineage(new):
            for namespace in self._cache.namespaces.under(either.name):
                meter.move(name_of(namespace))
