"""Puts the webhook together, in each process that serves it."""

import os
import socket
import threading
from contextlib import suppress
from functools import partial

from redis import RedisError

from enforcement.admission.cache import View
from enforcement.admission.hosts import HostGate
from enforcement.admission.namespaces.handler import NamespaceAdmission
from enforcement.admission.namespaces.termination import keep_access
from enforcement.admission.objects import ObjectAdmission
from enforcement.admission.quota import QuotaGate
from enforcement.admission.recorder import FeedWriter
from enforcement.admission.tenants import validate_tenant
from enforcement.admission.volumes import validate_volume_binding
from enforcement.admission.workloads import Forecast
from enforcement.ledger.client import Ledger
from enforcement.ledger.host_index import HostIndex
from enforcement.webhook import paths
from enforcement.webhook.app import Handler, WebhookApp
from enforcement.webhook.path_secrets import SecretCheck
from tenants.cluster.client import cluster
from tenants.runtime import heartbeats
from tenants.runtime.connections import ledger_redis, queue_redis

# Well inside the registrations' timeout, so that callers get our words and not the API server's.
_CLUSTER_TIMEOUT_SECONDS = 3


def _report(view: View, gate: QuotaGate) -> None:
    """Tells the watcher which Tenants this replica enforces, as soon as that changes."""
    # A restarted container has the same name and PID, and the worker must notice the restart.
    instance = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(2).hex()}"
    changed = threading.Event()
    view.tenants.listeners.append(lambda old, new: changed.set())
    view.tenants.synced.wait()
    while True:
        changed.clear()
        with suppress(RedisError):  # admission logs the outage
            gate.confess()
            if view.is_synced():
                heartbeats.beat("webhook", instance, view.tenants.newest_version)
        changed.wait(heartbeats.INTERVAL_SECONDS)


def create_app() -> WebhookApp:
    view, ledger = View(cluster(_CLUSTER_TIMEOUT_SECONDS)), Ledger(ledger_redis())
    gate = QuotaGate(ledger, view.exists)
    hosts = HostGate(view, HostIndex(ledger_redis()))
    feed = FeedWriter(queue_redis())
    check = SecretCheck(cluster(_CLUSTER_TIMEOUT_SECONDS))
    check.start()
    view.start()
    threading.Thread(target=feed.run, name="feed", daemon=True).start()
    threading.Thread(target=_report, args=(view, gate), name="report", daemon=True).start()
    namespaces, objects = NamespaceAdmission(view, gate), ObjectAdmission(view, gate, hosts)
    handlers: dict[str, Handler] = {
        paths.MUTATE_NAMESPACE: namespaces.mutate,
        paths.VALIDATE_NAMESPACE: namespaces.validate,
        paths.VALIDATE_OBJECT: objects.validate,
        paths.MUTATE_OBJECT: objects.mutate,
        paths.FORECAST_WORKLOAD: Forecast(view, ledger).warn,
        paths.GUARD_OBJECT: objects.guard,
        paths.VALIDATE_VOLUME_BINDING: partial(validate_volume_binding, view),
        paths.KEEP_ACCESS: partial(keep_access, view),
        paths.VALIDATE_TENANT: partial(validate_tenant, view),
    }
    return WebhookApp(handlers, lambda: view.is_synced() and check.is_synced(), feed.record, check.accepts)
