from django.db import models
from django.utils import timezone

from tenants.models.expiry import Expiry
from tenants.models.tenant import Tenant


class Notice(models.Model):
    """A message that awaits delivery. It is saved in the same transaction as the change that it reports."""

    class Channel(models.TextChoices):
        EMAIL = "email"
        WEBHOOK = "webhook"

    channel = models.CharField(max_length=16, choices=Channel)
    recipient = models.TextField(blank=True)
    content = models.JSONField()
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
    problem = models.TextField(blank=True, help_text="Why the last attempt failed.")
    expiry = models.ForeignKey(
        Expiry, models.CASCADE, null=True, related_name="notices", help_text="Whose grace waits for it."
    )

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return str(self.content["subject"])


class Reported(models.Model):
    """Something lasting that a tenant's owners have had a notice of, and so get no other of."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    key = models.TextField()
    until = models.DateTimeField(help_text="It is put off for as long as the cause lasts.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=("tenant", "key"), name="reported_once")]

    def __str__(self) -> str:
        return self.key
