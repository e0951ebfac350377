"""Keeps tasks and requests from using a database while a dump is still being loaded into it."""

from django.db import OperationalError, connection

_COUNT_KEYS = """
    SELECT count(*) FROM unnest(%s::text[]) AS name
    JOIN pg_constraint ON conrelid = to_regclass(name) AND contype = 'p'
"""


def require_complete_database() -> None:
    """Counts primary keys, which a PostgreSQL dump adds after the rows. A SQLite file is always complete."""
    if connection.vendor != "postgresql":
        return
    tables = sorted(connection.introspection.django_table_names())
    with connection.cursor() as cursor:
        cursor.execute(_COUNT_KEYS, [tables])
        if cursor.fetchone() != (len(tables),):
            raise OperationalError("the database is still being restored, or needs `allotment migrate`")
