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
from tenants.runtime.queue import Lane, Task, backlog, enqueue

# Well above a task's time limit.
_STUCK_SECONDS = 300


class Progress:
    """Notices a worker that leaves tasks waiting, so that its liveness probe restarts it."""

    def __init__(self) -> None:
        self._at = time.monotonic()

    def note(self, **_: object) -> None:
        self._at = time.monotonic()

    def excuse_if_idle(self) -> None:
        with suppress(RedisError):
            if any(map(backlog, Lane)):
                return
        self.note()

    def health(self) -> str:
        is_stuck = time.monotonic() > self._at + _STUCK_SECONDS
        return f"tasks are waiting, and it has taken none for {_STUCK_SECONDS} s" if is_stuck else ""


def _beat_forever(progress: Progress) -> None:
    instance = f"{socket.gethostname()}-{os.getpid()}"
    # A client of its own: the shared one's connections would be inherited by forked children.
    probe = Cluster(config().kubeconfig, timeout=heartbeats.INTERVAL_SECONDS)
    while True:
        progress.excuse_if_idle()
        with suppress(RedisError, ClusterError):  # the missing heartbeat reports the outage
            heartbeats.beat("worker", instance)
            # Queued here and not by the sweep, so that notices go out while the cluster is down.
            enqueue(Task.DELIVER_NOTICES, lane=Lane.BULK)
            probe.get(NAMESPACES, config().namespace)
            heartbeats.beat("cluster", instance)
        time.sleep(heartbeats.INTERVAL_SECONDS)


def start_heartbeat(progress: Progress) -> None:
    threading.Thread(target=_beat_forever, args=(progress,), name="heartbeat", daemon=True).start()
