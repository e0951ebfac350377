from django.db import models

from tenants.models.tenant import Tenant


class UsageSample(models.Model):
    """A tenant's peak usage during the `seconds` that begin `at`."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="samples")
    at = models.DateTimeField()
    seconds = models.PositiveIntegerField()
    readings = models.JSONField(help_text="For each limit that was counted, [used, hard] in millis.")

    class Meta:
        ordering = ("at",)
        constraints = [
            models.UniqueConstraint(fields=("tenant", "at", "seconds"), name="one_sample_per_span")
        ]
        indexes = [models.Index(fields=("seconds", "at"), name="samples_by_age")]

    def __str__(self) -> str:
        return f"{self.tenant} at {self.at}"


class Capacity(models.Model):
    """The allocatable resources of all schedulable nodes. There is at most one row."""

    nodes = models.PositiveIntegerField()
    allocatable = models.JSONField(help_text="Millis for each quota counter.")
    at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"{self.nodes} nodes"
