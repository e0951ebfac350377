"""The base classes of the tasks that use the database."""

from django.db import InterfaceError, OperationalError, close_old_connections

from tenants.database.completeness import require_complete_database
from worker.celery import ReconcileTask
from worker.sync.marker import verify_database


class DatabaseTask(ReconcileTask):
    outages = (*ReconcileTask.outages, OperationalError, InterfaceError)

    def prepare(self) -> None:
        close_old_connections()
        require_complete_database()


class VerifiedDatabaseTask(DatabaseTask):
    """Changes the cluster as the database says, so it first checks that the database was not restored."""

    def prepare(self) -> None:
        super().prepare()
        verify_database()
