"""Runs the watcher."""

import logging
import os
import signal
import socket
import threading
import time

from redis import RedisError

from enforcement.ledger.client import Ledger
from tenants.cluster.client import cluster
from tenants.config import config
from tenants.runtime import heartbeats
from tenants.runtime.connections import ledger_redis
from tenants.runtime.memory import calm_the_collector, share_one_heap
from tenants.runtime.monitoring import Address, serve_monitoring
from tenants.runtime.queue import Lane, Task, enqueue
from worker.watcher.cache import Picture
from worker.watcher.controller import Survey
from worker.watcher.installation import Installation
from worker.watcher.lease import Lease
from worker.watcher.ledger.controller import Bookkeeper
from worker.watcher.monitor import Monitor

log = logging.getLogger(__name__)

_TIMERS = {
    Task.SWEEP: (2, Lane.URGENT),
    Task.CERTIFICATE: (10, Lane.URGENT),
    Task.COMPARE: (30, Lane.BULK),
    Task.SAMPLE: (30, Lane.BULK),
}
_LEASE_TIMEOUT_SECONDS = 3


class Timers:
    def __init__(self, instance: str, installation: Installation) -> None:
        self._instance = instance
        self._installation = installation
        self._due: dict[Task | None, float] = {}

    def _is_due(self, key: Task | None, period: float) -> bool:
        if time.monotonic() < self._due.get(key, 0):
            return False
        self._due[key] = time.monotonic() + period
        return True

    def step(self) -> None:
        for task, (period, lane) in _TIMERS.items():
            if self._is_due(task, period):
                enqueue(task, lane=lane)
        if self._is_due(None, heartbeats.INTERVAL_SECONDS):
            heartbeats.beat("watcher", self._instance)
            if self._installation.is_switched_off:
                heartbeats.beat(heartbeats.ENFORCEMENT_OFF, self._instance)


def run_watcher(monitoring: Address | None) -> None:
    """Returns after SIGINT or SIGTERM."""
    share_one_heap()
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    instance = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(2).hex()}"
    lease = Lease(cluster(_LEASE_TIMEOUT_SECONDS), config().namespace, instance)
    picture = Picture(cluster())
    bookkeeper = Bookkeeper(cluster(), picture.tenants, lease)
    installation = Installation(cluster(), picture.tenants, Ledger(ledger_redis()))
    survey, timers = Survey(picture, bookkeeper, Ledger(ledger_redis())), Timers(instance, installation)
    monitor = Monitor(picture, survey, lease, installation)
    serve_monitoring(monitoring, health=monitor.health, ready=monitor.ready, gauges=monitor.gauges)

    calm_the_collector()
    picture.start()
    installation.start()
    election = threading.Thread(target=lease.run, args=(stopped,), name="lease", daemon=True)
    election.start()
    threading.Thread(target=bookkeeper.run, args=(stopped,), name="bookkeeper", daemon=True).start()
    redis_is_away = False
    while not stopped.is_set() and election.is_alive():
        monitor.tick()
        is_working = lease.is_held() and picture.is_synced()
        survey.take_notes(leading=is_working and not redis_is_away)
        if not is_working:
            continue
        try:
            timers.step()
            installation.step()
            survey.step()
            redis_is_away = False
        except RedisError as error:
            if not redis_is_away:
                log.warning("Redis is unreachable: %s", error)
            redis_is_away = True
    election.join(_LEASE_TIMEOUT_SECONDS)
