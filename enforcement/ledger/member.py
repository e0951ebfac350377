"""Keeps a webhook process on the ledger that the Lease names, and hands its journal to each new ledger."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from redis import Redis, RedisError

from enforcement.ledger.client import load_script
from enforcement.ledger.journal import Entry, Journal
from enforcement.ledger.lease import DURATION_SECONDS, LedgerLease
from tenants.cluster.errors import ClusterError
from tenants.runtime import heartbeats

log = logging.getLogger(__name__)

_STEP_SECONDS = 0.2
_RENEW_SECONDS = 2
# The watcher confirms a stored object's reservation well within this time.
_LEAVE_SECONDS = 2
# Small, because a running script blocks Redis.
_CHECKED_PER_STEP, _HANDED_PER_CALL = 500, 100


def _aged(entries: list[Entry]) -> list[dict[str, object]]:
    now = time.monotonic()
    return [
        {
            "bucket": bucket,
            "name": name,
            "id": reservation,
            "usage": usage,
            "age": int(1000 * (now - made_at)),
        }
        for bucket, name, reservation, usage, made_at in entries
    ]


class Member:
    """`announce` runs before a new ledger hears from this process."""

    def __init__(
        self, name: str, redis: Redis, lease: LedgerLease, journal: Journal, announce: Callable[[], None]
    ) -> None:
        self.has_tried = False
        """Whether the first step has ended. A process that waited for success could not report an outage."""
        self._name = name
        self._redis = redis
        self._script = load_script(redis, "member.lua")
        self._lease = lease
        self._journal = journal
        self._announce = announce
        self._renewed_at = 0.0
        self._has_reported = False
        self._stepping = threading.Lock()

    def run(self) -> None:
        problem = ""
        while True:
            try:
                with self._stepping:
                    self.step()
                problem = ""
            except RedisError:  # admission logs the outage
                pass
            except Exception as error:
                if type(error).__name__ != problem:
                    unexpected = not isinstance(error, ClusterError)
                    log.warning("cannot renew the ledger's Lease: %s", error, exc_info=unexpected)
                problem = type(error).__name__
            self.has_tried = True
            with suppress(RedisError):
                self._report(lacks_lease=bool(problem) and not self._journal.is_usable())
            time.sleep(_STEP_SECONDS)

    def _report(self, *, lacks_lease: bool) -> None:
        if lacks_lease:
            heartbeats.beat(heartbeats.WITHOUT_LEASE, self._name)
        elif self._has_reported:
            heartbeats.withdraw(heartbeats.WITHOUT_LEASE, self._name)
        self._has_reported = lacks_lease

    def step(self) -> None:
        """Renews only on reaching the named ledger, so a rebuild never waits for ever on a live process."""
        found, is_awaited = self._forget_settled()
        if found is None:
            self._reconnect()
        elif is_awaited or found != self._journal.ledger:
            self._join(found)
        elif time.monotonic() >= self._renewed_at + _RENEW_SECONDS:
            if self._renew(found):
                self._journal.use(found, self._renewed_at + DURATION_SECONDS)
            else:
                self._journal.close()

    def keep_replacing_batches(self) -> None:
        """Has a thread of its own, since a burst of pods is just when the Lease's renewal may be slow."""
        while True:
            time.sleep(_STEP_SECONDS)
            with suppress(RedisError):
                self.replace_batches()

    def replace_batches(self) -> None:
        for batch in self._journal.close_batches():
            replaced = {"bucket": batch.bucket, "name": batch.name, "id": batch.id}
            if self._call(ledger=self._journal.ledger, reservations=_aged(batch.entries), replaced=replaced):
                self._journal.forget_batch(batch)

    def leave(self) -> None:
        """For a process that serves no more requests. With nothing pending, no rebuild need wait for it."""
        self._stepping.acquire()  # for good: another step would list the process again
        deadline = time.monotonic() + _LEAVE_SECONDS
        with suppress(RedisError, ClusterError):
            while self._journal and time.monotonic() < deadline:
                time.sleep(_STEP_SECONDS / 2)
                self._forget_settled()
            if not self._journal.close():
                self._lease.remove([self._name])

    def _call(self, **arguments: object) -> Any:
        return self._script(args=[msgspec.json.encode({"member": self._name, **arguments})])

    def _forget_settled(self) -> tuple[str | None, bool]:
        """Returns the ID of the server's ledger, if it has one, and whether that waits for this process."""
        checked = self._journal.next_entries(_CHECKED_PER_STEP)
        answer = self._call(ledger=self._journal.ledger, pending=[each.key for each in checked])
        if answer is None:
            return None, False
        found, is_awaited, *settled = answer
        self._journal.forget([checked[position] for position in settled])
        return found, bool(is_awaited)

    def _renew(self, ledger: str) -> bool:
        started = time.monotonic()
        if self._lease.renew(self._name) != ledger:
            return False
        self._renewed_at = started
        return True

    def _reconnect(self) -> None:
        """The server may be a former primary. A new connection leads to the present one."""
        self._redis.connection_pool.disconnect(inuse_connections=False)

    def _join(self, ledger: str) -> None:
        if (state := self._lease.read()) is None or state.ledger != ledger:
            self._reconnect()
            return
        entries = self._journal.close()
        self._announce()
        if self._renew(ledger) and self._hand_back(ledger, entries):
            self._journal.use(ledger, self._renewed_at + DURATION_SECONDS)

    def _hand_back(self, ledger: str, entries: list[Entry]) -> bool:
        for start in range(0, len(entries) or 1, _HANDED_PER_CALL):
            end = start + _HANDED_PER_CALL
            if not self._call(
                ledger=ledger, reservations=_aged(entries[start:end]), is_last=end >= len(entries)
            ):
                return False
        return True
