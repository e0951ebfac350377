from django.db import models
from django.urls import reverse

from tenants.models.user import User


class ProviderGroup(models.Model):
    """An identity provider's group that was seen at a login. Some providers name groups by GUID."""

    name = models.TextField(unique=True)
    display_name = models.TextField(blank=True)
    people = models.ManyToManyField(User, related_name="provider_groups")

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.display_name or self.name


class Team(models.Model):
    """A group kept in the portal. The cluster sees its members, one by one."""

    name = models.CharField(max_length=63, unique=True)
    description = models.TextField(blank=True)
    revision = models.UUIDField()
    held = models.BooleanField(default=False, help_text="It came from a backup, and may be out of date.")

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("team", args=[self.name])

    @property
    def member_names(self) -> list[str]:
        return sorted(member.name for member in self.members.all())


class TeamMember(models.Model):
    """Stored by name, since a member may not have logged in yet."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="members")
    name = models.CharField(max_length=253)

    class Meta:
        constraints = [models.UniqueConstraint(fields=("name", "team"), name="once_per_team")]

    def __str__(self) -> str:
        return self.name
