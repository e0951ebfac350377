from django.db import models
from django.urls import reverse

from tenants.spec.errors import validate
from tenants.spec.scheduling_profile import ProfileSpec


class SchedulingProfile(models.Model):
    """One profile of the second scheduler. Tenants and plans name it in `scheduling.profile`."""

    name = models.CharField(max_length=63, unique=True)
    spec = models.JSONField()
    revision = models.UUIDField()

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("profile", args=[self.name])

    @property
    def parsed(self) -> ProfileSpec:
        return validate(ProfileSpec, self.spec, "spec", stored=True)
