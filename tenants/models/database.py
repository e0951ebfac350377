import uuid

from django.db import models


class KnownDatabase(models.Model):
    """The database's fingerprint when it was last trusted. After a restore, the real one differs from it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    copy = models.TextField(blank=True, help_text="Empty once the database is known to have gone back.")
    run = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.copy} {self.run}"
