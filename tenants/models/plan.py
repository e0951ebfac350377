from django.db import models
from django.urls import reverse

from tenants.declared.variables import filled_in
from tenants.spec.merging import Spec


class Plan(models.Model):
    """Limits and rules that tenants share."""

    name = models.CharField(max_length=63, unique=True)
    description = models.TextField(blank=True)
    spec = models.JSONField()
    ceiling = models.JSONField(default=dict, help_text="Quota requests up to these approve themselves.")
    revision = models.UUIDField()

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("plan", args=[self.name])

    def spec_for(self, tenant: str) -> Spec:
        return filled_in(self.spec, tenant)
