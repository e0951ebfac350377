"""What the worker notes on a namespace that sleeps. It is in the cluster, so it outlives Redis."""

import msgspec

from tenants.labels import ASLEEP, SLEEP_RECORD, Object, annotations_of, labels_of


class SleepRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    since: int = 0
    """When the namespace fell asleep, as a Unix time. Zero once it has woken."""
    settled: bool = False
    """Whether no pod is left to remove."""
    refused: dict[str, str] = {}
    """The workloads that keep running because their new pods would be refused, and why."""
    removed: dict[str, int] = {}
    """How many pods each workload had before they were removed."""
    held: dict[str, dict[str, int]] = {}
    """The usage that the ledger holds until those pods are back: each scope class's amounts."""
    woke: int = 0

    @property
    def text(self) -> str | None:
        """The annotation's value. None when there is nothing to remember."""
        return msgspec.json.encode(self, order="sorted").decode() if self.since or self.removed else None


_NOTHING = SleepRecord()


def record_of(namespace: Object) -> SleepRecord:
    text = annotations_of(namespace).get(SLEEP_RECORD)
    try:
        return msgspec.json.decode(text, type=SleepRecord) if text else _NOTHING
    except msgspec.DecodeError:
        return _NOTHING


def asleep_since(namespace: Object) -> int:
    """Zero for a namespace that is awake."""
    return record_of(namespace).since if ASLEEP in labels_of(namespace) else 0
