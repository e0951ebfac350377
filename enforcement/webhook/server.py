"""Builds the webhook's caches, handlers and WSGI application, in each server process."""

import os
import socket
import threading
from contextlib import suppress
from functools import partial

from redis import RedisError

from enforcement.admission.cache import AdmissionCache
from enforcement.admission.hosts import HostAdmission
from enforcement.admission.namespaces.handler import NamespaceAdmission
from enforcement.admission.namespaces.termination import keep_access
from enforcement.admission.objects import ObjectAdmission
from enforcement.admission.quota import QuotaAdmission
from enforcement.admission.recorder import RefusalRecorder
from enforcement.admission.tenants import validate_tenant
from enforcement.admission.volumes import validate_volume_binding
from enforcement.admission.workloads import WorkloadAdmission
from enforcement.ledger.client import Ledger
from enforcement.ledger.host_index import HostIndex
from enforcement.webhook import paths
from enforcement.webhook.app import Handler, WebhookApp
from enforcement.webhook.path_secrets import SecretCheck
from tenants.cluster.client import cluster
from tenants.runtime import heartbeats
from tenants.runtime.connections import ledger_redis, queue_redis

# Well below the webhooks' timeout, so that callers get our message and not the API server's.
_CLUSTER_TIMEOUT_SECONDS = 3


def _send_heartbeats(cache: AdmissionCache, quota: QuotaAdmission) -> None:
    """Tells the watcher the newest Tenant version that this process enforces, as soon as it changes."""
    # A restarted container has the same name and PID, and the worker must notice the restart.
    instance = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(2).hex()}"
    changed = threading.Event()
    cache.tenants.listeners.append(lambda old, new: changed.set())
    cache.tenants.synced.wait()
    while True:
        changed.clear()
        with suppress(RedisError):  # admission logs the outage
            quota.report_unreserved_writes()
            if cache.is_synced():
                heartbeats.beat("webhook", instance, cache.tenants.newest_version)
        changed.wait(heartbeats.INTERVAL_SECONDS)


def create_app() -> WebhookApp:
    cache, ledger = AdmissionCache(cluster(_CLUSTER_TIMEOUT_SECONDS)), Ledger(ledger_redis())
    quota = QuotaAdmission(ledger, cache.exists)
    hosts = HostAdmission(cache, HostIndex(ledger_redis()))
    recorder = RefusalRecorder(queue_redis())
    check = SecretCheck(cluster(_CLUSTER_TIMEOUT_SECONDS))
    check.start()
    cache.start()
    threading.Thread(target=recorder.run, name="recorder", daemon=True).start()
    threading.Thread(target=_send_heartbeats, args=(cache, quota), name="heartbeat", daemon=True).start()
    namespaces, objects = NamespaceAdmission(cache, quota), ObjectAdmission(cache, quota, hosts)
    handlers: dict[str, Handler] = {
        paths.MUTATE_NAMESPACE: namespaces.mutate,
        paths.VALIDATE_NAMESPACE: namespaces.validate,
        paths.VALIDATE_OBJECT: objects.validate,
        paths.MUTATE_OBJECT: objects.mutate,
        paths.VALIDATE_WORKLOAD: WorkloadAdmission(cache, ledger).warn,
        paths.GUARD_OBJECT: objects.guard,
        paths.VALIDATE_VOLUME_BINDING: partial(validate_volume_binding, cache),
        paths.KEEP_ACCESS: partial(keep_access, cache),
        paths.VALIDATE_TENANT: partial(validate_tenant, cache),
    }
    return WebhookApp(
        handlers, lambda: cache.is_synced() and check.is_synced(), recorder.record, check.accepts
    )
