"""Watches Allotment's own objects: the webhook configurations, and the break-glass switch."""

import logging
import threading

from enforcement.cache.tenants import TenantCache
from enforcement.ledger.client import Ledger
from tenants.cluster.cache import Cache, slim
from tenants.cluster.client import Cluster
from tenants.cluster.resources import CLUSTER_ROLE_BINDINGS, WEBHOOK_CONFIGURATIONS
from tenants.labels import WEBHOOK_CONFIGURATION
from tenants.runtime.queue import Task, enqueue
from worker.install.break_glass import SWITCH, is_break_glass

log = logging.getLogger(__name__)


class InstallationController:
    def __init__(self, cluster: Cluster, tenants: TenantCache, ledger: Ledger) -> None:
        self._tenants = tenants
        self._ledger = ledger
        self._switch = Cache(
            cluster, CLUSTER_ROLE_BINDINGS, is_break_glass, fieldSelector=f"metadata.name={SWITCH}"
        )
        self._switch.listeners.append(self._on_switch)
        selector = f"metadata.name={WEBHOOK_CONFIGURATION}"
        self._configurations = [
            Cache(cluster, each, slim, metadata_only=True, fieldSelector=selector)
            for each in WEBHOOK_CONFIGURATIONS
        ]
        self._needs_recount, self._configuration_changed = threading.Event(), threading.Event()
        for cache in self._configurations:
            cache.listeners.append(lambda old, new: self._configuration_changed.set())

    def start(self) -> None:
        self._switch.start()
        for cache in self._configurations:
            cache.start()

    @property
    def is_switched_off(self) -> bool:
        return bool(self._switch.get(SWITCH))

    def _on_switch(self, was_off: bool | None, is_off: bool | None) -> None:
        if is_off and not was_off:
            log.warning("enforcement has been switched off")
        elif was_off and not is_off:
            log.warning("enforcement has been switched on again")
            self._needs_recount.set()  # writes made meanwhile have no reservation

    def step(self) -> None:
        """Only the leader calls this. Raises RedisError."""
        if self._configuration_changed.is_set():  # an upgrade's new webhooks have no CA bundle or path yet
            self._configuration_changed.clear()
            enqueue(Task.CERTIFICATE)
        if self._needs_recount.is_set():
            for tenant in self._tenants.all():
                self._ledger.request_recount([tenant.name])
            self._needs_recount.clear()
