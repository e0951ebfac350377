"""Sends the worker's heartbeat, and one for the API server, which the portal cannot reach itself."""

import os
import socket
import threading
import time
from contextlib import suppress

from redis import RedisError

from tenants.cluster.client import Cluster
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import NAMESPACES
from tenants.config import config
from tenants.runtime import heartbeats
from tenants.runtime.queue import Lane, Task, enqueue


def _beat_forever() -> None:
    instance = f"{socket.gethostname()}-{os.getpid()}"
    # A client of its own: the shared one's connections would be inherited by forked children.
    probe = Cluster(config().kubeconfig, timeout=heartbeats.INTERVAL_SECONDS)
    while True:
        with suppress(RedisError, ClusterError):  # the missing heartbeat reports the outage
            heartbeats.beat("worker", instance)
            # Queued here and not by the sweep, so that notices go out while the cluster is down.
            enqueue(Task.DELIVER_NOTICES, lane=Lane.BULK)
            probe.get(NAMESPACES, config().namespace)
            heartbeats.beat("cluster", instance)
        time.sleep(heartbeats.INTERVAL_SECONDS)


def start_heartbeat() -> None:
    threading.Thread(target=_beat_forever, name="heartbeat", daemon=True).start()
