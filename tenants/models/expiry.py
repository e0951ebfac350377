from django.db import models

from tenants.models.namespace import Namespace
from tenants.spec.expiry import Stage


class Expiry(models.Model):
    """A namespace's countdown, as `worker.desired.expiry` describes it. Without a row, nothing is deleted."""

    namespace = models.OneToOneField(Namespace, models.CASCADE, primary_key=True, related_name="expiry")
    terms = models.TextField(blank=True, help_text="Empty until the worker has looked at the namespace.")
    end = models.DateTimeField(null=True)
    grace = models.FloatField(default=0, help_text="In seconds.")
    stage = models.CharField(max_length=16, default=Stage.QUIET.value)
    run = models.CharField(max_length=32, blank=True, help_text="The run of uptime that the notice is for.")
    version = models.BigIntegerField(default=0, help_text="The namespace's resourceVersion at the notice.")
    counted_from = models.FloatField(default=0, help_text="The uptime at which the grace began.")
    paused = models.TextField(blank=True, help_text="Why the namespace cannot expire now.")
    problem = models.TextField(blank=True, help_text="Why the cluster refused the last step.")
    check_at = models.DateTimeField(null=True, db_index=True, help_text="When the sweep queues it next.")

    class Meta:
        verbose_name_plural = "expiries"

    def __str__(self) -> str:
        return f"expiry of {self.namespace}"

    @property
    def is_announced(self) -> bool:
        return self.stage != Stage.QUIET

    @property
    def is_undelivered(self) -> bool:
        return self.stage == Stage.SENDING and self.notices.exclude(problem="").exists()
