"""The reservations that one webhook process has made and that are still pending, kept in its memory."""

import threading
import time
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


class Journal:
    """Requests call `usable_ledger` and `record`. One other thread calls the rest."""

    def __init__(self) -> None:
        self.ledger: str | None = None
        """The ledger that has all the entries."""
        self._usable_until = 0.0
        self._entries: dict[str, Entry] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._entries)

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

    def use(self, ledger: str, until: float) -> None:
        self._usable_until, self.ledger = until, ledger

    def close(self) -> list[Entry]:
        """Returns every entry. None is added until the next `use`."""
        with self._lock:
            self.ledger = None
            return list(self._entries.values())

    def next_batch(self, most: int) -> list[Entry]:
        """Successive calls go round all the entries."""
        with self._lock:
            batch = dict(islice(self._entries.items(), most))
            for key in batch:
                self._entries[key] = self._entries.pop(key)
        return list(batch.values())

    def forget(self, entries: list[Entry]) -> None:
        """Keeps any that has been renewed since it was read."""
        with self._lock:
            for entry in entries:
                if self._entries.get(entry.key) is entry:
                    del self._entries[entry.key]
