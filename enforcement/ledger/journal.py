"""The reservations that one webhook process has made and that are still pending, kept in its memory."""

import threading
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

# No ledger has this ID, so every one refuses a reservation that carries it.
_NO_LEDGER = "-"


class Entry(NamedTuple):
    bucket: str
    name: str
    id: str
    usage: dict[str, str]
    made_at: float

    @property
    def key(self) -> str:
        """Its name in the ledger's set of pending reservations."""
        return f"{self.bucket}/{self.name}/{self.id}"


@dataclass(eq=False)
class Batch:
    bucket: str
    name: str
    id: str
    size: int
    usable_until: float
    usage: dict[str, str]
    """Of each pod."""
    entries: list[Entry] = field(default_factory=list)
    """The pods that were admitted from it. The ledger has yet to hear of them."""


class Journal:
    """Requests call `usable_ledger`, `record`, `add_batch` and `take`. A `Member` calls the rest."""

    def __init__(self) -> None:
        self.ledger: str | None = None
        """The ledger that has all the entries."""
        self._usable_until = 0.0
        self._entries: dict[str, Entry] = {}
        self._batches: list[Batch] = []
        self._open: dict[Hashable, Batch] = {}
        self._taken: set[tuple[str, str]] = set()
        """The bucket and name of each pod from a batch, while its reservation is pending."""
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._entries) + len(self._batches)

    def usable_ledger(self) -> str:
        ledger = self.ledger
        return ledger if ledger is not None and time.monotonic() < self._usable_until else _NO_LEDGER

    def is_usable(self) -> bool:
        return self.usable_ledger() != _NO_LEDGER

    def record(self, ledger: str, bucket: str, name: str, reservation: str, usage: dict[str, str]) -> bool:
        """False if the process left that ledger while the reply was on its way. The write must then wait."""
        entry = Entry(bucket, name, reservation, usage, time.monotonic())
        key = entry.key
        with self._lock:
            if ledger != self.ledger:
                return False
            if earlier := self._entries.get(key):
                larger = {
                    slot: old for slot, old in earlier.usage.items() if int(old) > int(usage.get(slot, 0))
                }
                entry = entry._replace(usage=usage | larger)
            self._entries[key] = entry
        return True

    def add_batch(self, ledger: str, key: Hashable, batch: Batch) -> None:
        with self._lock:
            self._batches.append(batch)
            if ledger == self.ledger:
                self._open[key] = batch

    def take(self, key: Hashable, name: str, reservation: str) -> bool:
        """Admits a pod from its key's batch, if that has room. A repeated name is left to the ledger."""
        with self._lock:
            batch, now = self._open.get(key), time.monotonic()
            if (
                not batch
                or now >= min(batch.usable_until, self._usable_until)
                or (batch.bucket, name) in self._taken
            ):
                return False
            batch.entries.append(Entry(batch.bucket, name, reservation, batch.usage, now))
            self._taken.add((batch.bucket, name))
            if len(batch.entries) == batch.size:
                del self._open[key]
        return True

    def close_batches(self) -> list[Batch]:
        """Returns every batch. None of them admits another pod."""
        with self._lock:
            self._open.clear()
            return list(self._batches)

    def forget_batch(self, batch: Batch) -> None:
        """For a batch that the ledger has replaced with its entries."""
        with self._lock:
            self._batches.remove(batch)
            self._entries |= {each.key: each for each in batch.entries}

    def use(self, ledger: str, until: float) -> None:
        self._usable_until, self.ledger = until, ledger

    def close(self) -> list[Entry]:
        """Returns every entry. None is added until the next `use`."""
        with self._lock:
            self.ledger = None
            self._open.clear()
            return [*self._entries.values(), *(each for batch in self._batches for each in batch.entries)]

    def next_entries(self, most: int) -> list[Entry]:
        """Successive calls go round all the entries."""
        with self._lock:
            first = dict(islice(self._entries.items(), most))
            for key in first:
                self._entries[key] = self._entries.pop(key)
        return list(first.values())

    def forget(self, entries: list[Entry]) -> None:
        """Keeps any that has been renewed since it was read."""
        with self._lock:
            for entry in entries:
                if self._entries.get(entry.key) is entry:
                    del self._entries[entry.key]
                    self._taken.discard((entry.bucket, entry.name))
