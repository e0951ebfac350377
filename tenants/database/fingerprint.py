"""Facts about the database that no backup carries along."""

from pathlib import Path
from typing import NamedTuple

from django.db import connection

# A dump is loaded into new tables, or as new rows. Files are restored only while the server is stopped.
_POSTGRESQL = """
    SELECT concat_ws('/', oid, 'tenants_apitoken'::regclass::oid),
           concat_ws('/', extract(epoch FROM pg_postmaster_start_time()),
                     pg_relation_filenode('tenants_apitoken'),
                     (SELECT xmin FROM django_migrations ORDER BY id LIMIT 1))
    FROM pg_database WHERE datname = current_database()
"""


class Fingerprint(NamedTuple):
    copy: str
    """Only a copy of the database has another."""
    run: str
    """Every restore changes it, but so do a restart and a failover. SQLite has none."""


def sqlite_file() -> Path | None:
    return Path(connection.settings_dict["NAME"]) if connection.vendor == "sqlite" else None


def take_fingerprint() -> Fingerprint:
    if file := sqlite_file():
        return Fingerprint(str(file.stat().st_ino), "")
    with connection.cursor() as cursor:
        cursor.execute(_POSTGRESQL)
        return Fingerprint(*cursor.fetchone())
