"""Identifies a database by properties that a backup does not preserve."""

from pathlib import Path
from typing import NamedTuple

from django.db import connection

# Loading a dump changes the tables' OIDs or the rows' xmin. Restoring files needs a server restart.
_POSTGRESQL = """
    SELECT concat_ws('/', oid, 'tenants_apitoken'::regclass::oid),
           concat_ws('/', extract(epoch FROM pg_postmaster_start_time()),
                     pg_relation_filenode('tenants_apitoken'),
                     (SELECT xmin FROM django_migrations ORDER BY id LIMIT 1))
    FROM pg_database WHERE datname = current_database()
"""


class Fingerprint(NamedTuple):
    copy: str
    """Changes only when the database is replaced by a copy."""
    run: str
    """Changes at every restore, but also at a restart or a failover. Empty for SQLite."""


def sqlite_file() -> Path | None:
    return Path(connection.settings_dict["NAME"]) if connection.vendor == "sqlite" else None


def take_fingerprint() -> Fingerprint:
    if file := sqlite_file():
        return Fingerprint(str(file.stat().st_ino), "")
    with connection.cursor() as cursor:
        cursor.execute(_POSTGRESQL)
        return Fingerprint(*cursor.fetchone())
