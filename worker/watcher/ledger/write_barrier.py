"""Tracks the time before which every admitted write has either been stored or never will be.

A reservation may expire only once it is older than this barrier. Times are the caller's, in milliseconds.
"""

import time

from tenants.cluster.client import Cluster
from tenants.cluster.resources import NAMESPACES

# The API server gives up on a write after 34 s.
IN_FLIGHT_MILLISECONDS = 35_000
# A stalled etcd can commit the write later still, but only shortly after it answers reads again.
DRAIN_SECONDS = 3


class WriteBarrier:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._reached = 0
        self._probe: tuple[int, float] | None = None
        """After a read from etcd: the next barrier, and the monotonic time from which it holds."""

    def advance(self, waiting_since: int, now: int) -> int:
        """Moves the barrier toward `waiting_since`, and returns the time that it has reached.

        Read the object again before releasing its reservation: etcd may have committed late.
        """
        if self._probe and time.monotonic() >= self._probe[1]:
            self._reached, self._probe = self._probe[0], None
        if self._probe is None and self._reached < waiting_since <= now - IN_FLIGHT_MILLISECONDS:
            # A read by name always goes to etcd, and never to the API server's cache.
            self._cluster.get(NAMESPACES, "kube-system")
            self._probe = (now - IN_FLIGHT_MILLISECONDS, time.monotonic() + DRAIN_SECONDS)
        return self._reached
