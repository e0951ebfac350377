from django.db import models

from tenants.models.user import User


class RefreshToken(models.Model):
    """The OIDC refresh token of a person's last login, used to ask the provider for their groups again."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    encrypted = models.TextField(help_text="With the secret key, which only the web has.")
    due_at = models.DateTimeField(help_text="The first request after this asks the provider.")
    asked_at = models.DateTimeField(null=True, help_text="Set while a request is asking.")

    def __str__(self) -> str:
        return f"refresh token of {self.user}"
