"""The worker's heartbeat, and one on the cluster's behalf, since the portal cannot ask it.

It also asks for the notices that are due.
"""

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
        with suppress(RedisError, ClusterError):  # the silence says so
            heartbeats.beat("worker", instance)
            # Not from the sweep: that needs the cluster, and the notices do not.
            enqueue(Task.DELIVER_NOTICES, lane=Lane.BULK)
            probe.get(NAMESPACES, config().namespace)
            heartbeats.beat("cluster", instance)
        time.sleep(heartbeats.INTERVAL_SECONDS)


def start_heartbeat() -> None:
    threading.Thread(target=_beat_forever, name="heartbeat", daemon=True).start()
