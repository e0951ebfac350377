"""Names each new ledger in the Lease, and opens it once every webhook process has answered or is gone."""

import logging
import time

from enforcement.ledger.lease import DURATION_SECONDS, LeaseState, LedgerLease
from enforcement.ledger.writer import FencedError, LedgerWriter
from tenants.cluster.client import Cluster
from worker.watcher.ledger.write_barrier import WriteBarrier

log = logging.getLogger(__name__)

_READ_SECONDS = 1
# A rebuild that everyone answers takes less than this.
_PROMPT_SECONDS = 3


class Members:
    """Outlives the sessions, so that a process's silence is timed across an outage of Redis."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self._lease = LedgerLease(cluster, namespace)
        self._barrier = WriteBarrier(cluster)
        self._renewals: dict[str, tuple[str, int]] = {}
        """Each member's last renewal, and the time on our own clock at which that has run out."""
        self._is_open = False
        self._prompt_until = 0.0
        self._next_read = 0.0
        self._reported: list[str] = []

    @property
    def is_rebuild_fresh(self) -> bool:
        return time.monotonic() < self._prompt_until

    def claim(self, writer: LedgerWriter, *, is_first: bool) -> bool:
        """True if the ledger has been replaced with an empty one."""
        self._is_open, self._reported = False, []
        if not writer.claim(self._lease.read_or_create(is_first=is_first).ledger):
            return False
        self._lease.name(writer.ledger)
        self._prompt_until = time.monotonic() + _PROMPT_SECONDS
        return True

    def step(self, writer: LedgerWriter) -> None:
        if self._is_open and time.monotonic() < self._next_read:
            return
        state = self.remove_silent()
        if state.ledger != writer.ledger:
            raise FencedError("the Lease names another ledger")
        if not self._is_open:
            silent = sorted(writer.reopen(state.members))
            self._is_open = not silent
            if silent and silent != self._reported and not self.is_rebuild_fresh:
                log.warning("the rebuild waits for the webhook processes %s", ", ".join(silent))
                self._reported = silent

    def remove_silent(self) -> LeaseState:
        """Removes the members whose every write has ended. Returns the Lease as it was before."""
        self._next_read = time.monotonic() + _READ_SECONDS
        state = self._lease.read_or_create()
        now, known = int(1000 * time.monotonic()), self._renewals
        self._renewals = {
            name: known[name]
            if known.get(name, ("",))[0] == value
            else (value, now + 1000 * DURATION_SECONDS)
            for name, value in state.members.items()
        }
        if ends := {name: end for name, (_, end) in self._renewals.items()}:
            reached = self._barrier.advance(min(ends.values()), now)
            if gone := [name for name, end in ends.items() if end <= reached]:
                self._lease.remove(gone, state.version)
        return state
