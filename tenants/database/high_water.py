"""The high-water mark: the newest audit entry, recorded outside the database so that a restore shows.

With PostgreSQL the mark is in Redis. With SQLite all processes share a disk, so it is a file there.
"""

import secrets
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

from redis import RedisError

from tenants.database.fingerprint import sqlite_file
from tenants.models import AuditEntry
from tenants.runtime.connections import queue_redis

_KEPT = timedelta(days=30)


class Mark(NamedTuple):
    entry: int
    at: datetime
    """Distinguishes the entry from one that got the same id after a restore."""

    def __str__(self) -> str:
        return f"{self.entry} {self.at.isoformat()}"

    @classmethod
    def parse(cls, text: str) -> Self:
        entry, at = text.split()
        return cls(int(entry), datetime.fromisoformat(at))

    @classmethod
    def newest(cls) -> Self | None:
        found = AuditEntry.objects.values_list("pk", "at").first()
        return cls(*found) if found else None

    def is_in_database(self) -> bool:
        return AuditEntry.objects.filter(pk=self.entry, at=self.at).exists()


def mark_file() -> Path | None:
    file = sqlite_file()
    return file and file.with_name(f"{file.name}-newest")


def _key() -> str:
    """Includes Redis's run id, because after a restart or a failover its data may be out of date too."""
    return f"allotment:newest-entry:{queue_redis().info('server').get('run_id')}"


def read_mark() -> Mark | None:
    """None if the mark is lost or unreachable."""
    with suppress(RedisError, OSError, IndexError, ValueError):
        file = mark_file()
        return Mark.parse(file.read_text() if file else str(queue_redis().zrange(_key(), -1, -1)[0]))
    return None


def raise_mark() -> None:
    """Marks are compared by time, since a restored database reuses ids."""
    newest, file = Mark.newest(), mark_file()
    if newest is None:
        return
    if file is None:
        with suppress(RedisError):  # the next sweep raises it
            key, steps = _key(), queue_redis().pipeline()
            steps.zadd(key, {str(newest): newest.at.timestamp()})
            steps.zremrangebyrank(key, 0, -2)
            steps.expire(key, _KEPT)
            steps.execute()
    elif (known := read_mark()) is None or known.at < newest.at:
        draft = file.with_name(f"{file.name}-{secrets.token_hex(4)}")
        draft.write_text(str(newest))
        draft.replace(file)
