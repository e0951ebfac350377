"""Builds the webhook's caches, handlers and WSGI application, in each server process."""

import os
import re
import socket
import threading
from contextlib import suppress
from functools import partial
from multiprocessing.util import Finalize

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
from enforcement.ledger.journal import Journal
from enforcement.ledger.lease import LedgerLease
from enforcement.ledger.member import Member
from enforcement.webhook import paths
from enforcement.webhook.app import Handler, WebhookApp
from enforcement.webhook.path_secrets import SecretCheck
from tenants.cluster.client import Cluster, cluster
from tenants.config import config
from tenants.runtime import heartbeats
from tenants.runtime.connections import ledger_redis, queue_redis

# Well below the webhooks' timeout, so that callers get our message and not the API server's.
_CLUSTER_TIMEOUT_SECONDS = 3
# Leaves time for a second attempt before the last renewal runs out.
_LEASE_TIMEOUT_SECONDS = 4


def _instance_name() -> str:
    """A restarted container has the same host name and PID. The result must fit an annotation's key."""
    host = re.sub(r"[^A-Za-z0-9]+", "-", socket.gethostname())[-45:].strip("-") or "webhook"
    return f"{host}-{os.getpid()}-{os.urandom(4).hex()}"


def _beat(instance: str, cache: AdmissionCache) -> None:
    if cache.is_synced():
        heartbeats.beat("webhook", instance, cache.tenants.newest_version)


def _start_member(instance: str, cache: AdmissionCache, journal: Journal) -> Member:
    # A client of its own, so that a renewal never tries one dead pooled connection after another.
    lease = LedgerLease(Cluster(config().kubeconfig, _LEASE_TIMEOUT_SECONDS), config().namespace)
    # A rebuild's counts go by the heartbeats, which were lost with the ledger.
    member = Member(instance, ledger_redis(), lease, journal, announce=partial(_beat, instance, cache))
    threading.Thread(target=member.run, name="member", daemon=True).start()
    threading.Thread(target=member.keep_replacing_batches, name="batches", daemon=True).start()
    Finalize(None, member.leave, exitpriority=0)  # a forked process does not run atexit's functions
    return member


def _send_heartbeats(instance: str, cache: AdmissionCache, quota: QuotaAdmission) -> None:
    """Tells the watcher the newest Tenant version that this process enforces, as soon as it changes."""
    changed = threading.Event()
    cache.tenants.listeners.append(lambda old, new: changed.set())
    cache.tenants.synced.wait()
    while True:
        changed.clear()
        with suppress(RedisError):  # admission logs the outage
            quota.report_unreserved_writes()
            _beat(instance, cache)
        changed.wait(heartbeats.INTERVAL_SECONDS)


def create_app() -> WebhookApp:
    instance, journal = _instance_name(), Journal()
    cache, ledger = AdmissionCache(cluster(_CLUSTER_TIMEOUT_SECONDS)), Ledger(ledger_redis(), journal)
    quota = QuotaAdmission(ledger, cache.exists)
    hosts = HostAdmission(cache, HostIndex(ledger_redis(), journal))
    recorder = RefusalRecorder(queue_redis())
    check = SecretCheck(cluster(_CLUSTER_TIMEOUT_SECONDS))
    check.start()
    cache.start()
    threading.Thread(target=recorder.run, name="recorder", daemon=True).start()
    threading.Thread(
        target=_send_heartbeats, args=(instance, cache, quota), name="heartbeat", daemon=True
    ).start()
    member = _start_member(instance, cache, journal)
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
        handlers,
        lambda: cache.is_synced() and check.is_synced() and member.has_tried,
        recorder.record,
        check.accepts,
    )
