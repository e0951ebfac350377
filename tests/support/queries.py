from contextlib import contextmanager

from django.db import connection, transaction


@contextmanager
def captured_and_rolled_back():
    """Yields a list of the SQL statements that the block runs, and rolls its writes back."""
    statements = []

    def note(execute, sql, *rest):
        statements.append(sql)
        return execute(sql, *rest)

    with transaction.atomic():
        with connection.execute_wrapper(note):
            yield statements
        transaction.set_rollback(True)
