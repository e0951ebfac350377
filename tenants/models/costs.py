"""Prices, what was used, and the bills of closed months. Amounts are integers or text, never floats."""

from collections.abc import Iterable

from django.db import models
from django.db.models import Q

from tenants.models.tenant import Tenant


class PriceList(models.Model):
    """The prices from `start` until the next list starts."""

    start = models.DateTimeField(unique=True)
    currency = models.CharField(max_length=3)
    hourly = models.JSONField(help_text="Decimal text, by quota key.")

    class Meta:
        ordering = ("start",)

    def __str__(self) -> str:
        return f"prices from {self.start:%Y-%m-%d %H:%M:%S} UTC"


class BillingAccount(models.Model):
    """Whom costs belong to. It outlives its tenant, and a new tenant of the same name gets another."""

    tenant = models.OneToOneField(Tenant, models.SET_NULL, null=True, related_name="billing_account")
    name = models.CharField(max_length=63)
    tenant_uid = models.CharField(max_length=64, help_text="Of the Tenant object that it was last seen with.")
    labels = models.JSONField(default=dict, help_text="The tenant's, as last seen.")
    opened_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Observation(models.Model):
    """An unbroken time for which all usage is stored. It is written in the same transaction as that usage."""

    start = models.DateTimeField()
    end = models.DateTimeField(db_index=True)

    class Meta:
        ordering = ("start",)

    def __str__(self) -> str:
        return f"{self.start} to {self.end}"


class Ancestry(models.Model):
    ancestors = models.CharField(
        max_length=100, blank=True, help_text="The accounts above this one at the time, as in /3/17/."
    )

    class Meta:
        abstract = True

    @staticmethod
    def joined(accounts: Iterable[BillingAccount]) -> str:
        path = "/".join(str(each.pk) for each in accounts)
        return f"/{path}/" if path else ""

    @staticmethod
    def split(ancestors: str) -> list[int]:
        return [int(each) for each in ancestors.split("/") if each]

    @staticmethod
    def at_or_below(accounts: set[int]) -> Q:
        return Q(account__in=accounts) | Q(ancestors__regex=f"/({'|'.join(map(str, accounts))})/")


class MeteredUsage(Ancestry):
    """What a tenant used from `start` until the next midnight or change of prices."""

    account = models.ForeignKey(BillingAccount, models.PROTECT, related_name="usage")
    start = models.DateTimeField()
    amounts = models.JSONField(help_text="Millis times milliseconds, by namespace/environment and resource.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=("start", "account", "ancestors"), name="one_usage_per_start")
        ]

    def __str__(self) -> str:
        return f"{self.account} from {self.start}"


class ClosedMonth(models.Model):
    """With its bills, it holds a copy of all that the month shows. Neither is ever updated."""

    month = models.DateField(unique=True)
    currency = models.CharField(max_length=3)
    cluster = models.TextField()
    gaps = models.JSONField(help_text="The spans that were not observed.")

    class Meta:
        ordering = ("month",)

    def __str__(self) -> str:
        return f"{self.month:%Y-%m}"


class Bill(Ancestry):
    month = models.ForeignKey(ClosedMonth, models.PROTECT, related_name="bills")
    account = models.ForeignKey(BillingAccount, models.PROTECT, related_name="bills")
    labels = models.JSONField()
    budget = models.TextField(blank=True)
    charges = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=("month", "account", "ancestors"), name="one_bill_per_month")
        ]

    def __str__(self) -> str:
        return f"{self.account} in {self.month}"
