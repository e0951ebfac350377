"""The watcher's entry point: it starts the caches, leader election and the ledger, and runs the main loop."""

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
from tenants.runtime.memory import tune_garbage_collector, use_one_malloc_arena
from tenants.runtime.monitoring import Address, serve_monitoring
from tenants.runtime.queue import Lane, Task, enqueue
from worker.watcher.cache import WatcherCache
from worker.watcher.controller import Controller
from worker.watcher.installation import InstallationController
from worker.watcher.lease import Lease
from worker.watcher.ledger.controller import LedgerController
from worker.watcher.metering.controller import MeteringController
from worker.watcher.monitor import Monitor
from worker.watcher.retry.controller import RetryController
from worker.watcher.sleep import SleepController

log = logging.getLogger(__name__)

# Each periodic task's interval in seconds, and its queue.
_TIMERS = {
    Task.SWEEP: (2, Lane.URGENT),
    Task.CERTIFICATE: (10, Lane.URGENT),
    Task.COMPARE: (30, Lane.BULK),
    Task.SAMPLE: (30, Lane.BULK),
    Task.COLLECT_COSTS: (30, Lane.BULK),
}
_SCHEDULER_TIMER = {Task.CONFIGURE_SCHEDULER: (10, Lane.ROUTINE)}
_LEASE_TIMEOUT_SECONDS = 3


class Timers:
    def __init__(self, instance: str, installation: InstallationController) -> None:
        self._instance = instance
        self._installation = installation
        self._timers = _TIMERS | (_SCHEDULER_TIMER if config().scheduler else {})
        self._due: dict[Task | None, float] = {}

    def _is_due(self, key: Task | None, period: float) -> bool:
        if time.monotonic() < self._due.get(key, 0):
            return False
        self._due[key] = time.monotonic() + period
        return True

    def step(self) -> None:
        for task, (period, lane) in self._timers.items():
            if self._is_due(task, period):
                enqueue(task, lane=lane)
        if self._is_due(None, heartbeats.INTERVAL_SECONDS):
            heartbeats.beat("watcher", self._instance)
            if self._installation.is_switched_off:
                heartbeats.beat(heartbeats.ENFORCEMENT_OFF, self._instance)


def run_watcher(monitoring: Address | None) -> None:
    """Returns after SIGINT or SIGTERM."""
    use_one_malloc_arena()
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    instance = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(2).hex()}"
    lease = Lease(cluster(_LEASE_TIMEOUT_SECONDS), config().namespace, instance)
    cache = WatcherCache(cluster())
    metering = MeteringController(cache, lambda: lease.is_held() and cache.is_synced())
    ledger_controller = LedgerController(cluster(), cache.tenants, lease, metering)
    ledger = Ledger(ledger_redis())
    installation = InstallationController(cluster(), cache.tenants, ledger)
    controller = Controller(cache, ledger_controller, ledger)
    sleep = SleepController(cluster(), cache, controller.work_queue)
    retries = RetryController(cluster(), cache, ledger, lease, installation)
    timers = Timers(instance, installation)
    monitor = Monitor(cache, controller.work_queue, lease, installation)
    serve_monitoring(monitoring, health=monitor.health, ready=monitor.ready, gauges=monitor.gauges)

    tune_garbage_collector()
    cache.start()
    installation.start()
    sleep.start()
    election = threading.Thread(target=lease.run, args=(stopped,), name="lease", daemon=True)
    election.start()
    threading.Thread(target=ledger_controller.run, args=(stopped,), name="ledger", daemon=True).start()
    reporting = threading.Thread(target=metering.run, args=(stopped,), name="metering", daemon=True)
    reporting.start()
    threading.Thread(target=retries.run, args=(stopped,), name="retries", daemon=True).start()
    redis_is_down = False
    while not stopped.is_set() and election.is_alive():
        monitor.tick()
        is_leading = lease.is_held() and cache.is_synced()
        controller.process_events(leading=is_leading and not redis_is_down)
        if not is_leading:
            continue
        try:
            timers.step()
            installation.step()
            sleep.step(is_enforcing=not installation.is_switched_off)
            controller.step()
            redis_is_down = False
        except RedisError as error:
            if not redis_is_down:
                log.warning("Redis is unreachable: %s", error)
            redis_is_down = True
    election.join(_LEASE_TIMEOUT_SECONDS)
    reporting.join(_LEASE_TIMEOUT_SECONDS)
