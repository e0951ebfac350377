from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from tenants.models.tenant import Tenant
from tenants.models.user import User


class QuotaRequestQuerySet(models.QuerySet["QuotaRequest"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(tenant__in=Tenant.objects.visible_to(user)).select_related("tenant", "requester")

    def search(self, q: str = "", tenant: str = "", state: str = "") -> Self:
        exact = {"tenant__name": tenant, "state": state}
        words = (
            Q(tenant__name__icontains=q) | Q(requester__name_in_cluster__icontains=q) | Q(reason__icontains=q)
        )
        return self.filter(words, **{field: value for field, value in exact.items() if value})

    def in_force(self) -> Self:
        return self.filter(is_in_force=True)

    def expired(self) -> Self:
        return self.in_force().filter(until__lte=timezone.now())

    def open(self) -> Self:
        return self.filter(state=QuotaRequest.State.OPEN)


class QuotaRequest(models.Model):
    """An owner's request for higher limits. Its JSON fields map a quota key or `namespaces` to an amount."""

    class State(models.TextChoices):
        OPEN = "open"
        APPROVED = "approved"
        DECLINED = "declined"
        WITHDRAWN = "withdrawn"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="quota_requests")
    requester = models.ForeignKey(User, models.PROTECT, related_name="+")
    reason = models.TextField()
    before = models.JSONField()
    asked = models.JSONField()
    granted = models.JSONField(default=dict)
    state = models.CharField(max_length=16, choices=State, default=State.OPEN)
    created_at = models.DateTimeField(auto_now_add=True)
    decided_at = models.DateTimeField(null=True)
    decided_by = models.TextField(blank=True)
    is_in_force = models.BooleanField(
        db_default=False, default=False, help_text="What was granted holds the limits up."
    )
    until = models.DateTimeField(null=True, help_text="When the grant ends, or has ended.")
    answer = models.TextField(blank=True)

    objects = QuotaRequestQuerySet.as_manager()

    class Meta:
        ordering = ("-id",)
        constraints = [
            models.UniqueConstraint(fields=("tenant",), condition=Q(state="open"), name="one_open_request")
        ]

    def __str__(self) -> str:
        return f"request {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("request", args=[self.pk])

    @property
    def summary(self) -> str:
        amounts = self.granted or self.asked
        return ", ".join(f"{key} from {self.before[key]} to {amounts[key]}" for key in sorted(amounts))
