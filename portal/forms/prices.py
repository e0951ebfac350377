from typing import Any

from django import forms

from portal.forms.base import RelayingForm, text_field
from portal.forms.fields import MapField
from tenants.actions.base import StaleEditError
from tenants.costs.prices import CPU, EXAMPLES, MEMORY, PriceDraft
from tenants.queries.prices import Prices, present
from tenants.spec.errors import validate


class PriceForm(RelayingForm):
    revision = forms.CharField(widget=forms.HiddenInput, required=False)

    currency = text_field("Currency", "EUR", "An ISO 4217 code.")
    start = text_field(
        "From",
        "Now",
        "A date or a time in UTC, such as 2030-01-31. An earlier day of this month reprices it.",
    )
    hourly = MapField(
        "Resource",
        "Price",
        examples=(CPU, "0.04"),
        noun="price",
        label="Prices for an hour",
        help_text="For one core, GiB or object. A resource without a price is free.",
    )

    def __init__(self, data: Any, prices: Prices) -> None:
        super().__init__(data)
        self.fields["hourly"].widget.suggest("key", EXAMPLES)
        hourly = found.hourly if (found := prices.at(present())) else dict.fromkeys((CPU, MEMORY), "")
        rows = [{"key": key, "value": hourly[key]} for key in sorted(hourly)]
        self.initial = {"revision": prices.revision, "currency": prices.currency, "hourly": rows}

    def field_by_path(self) -> dict[str, str]:
        return super().field_by_path() | {"from": "start"}

    def refuse(self, error: Exception) -> None:
        if isinstance(error, StaleEditError):
            self.resend_with("revision", Prices().revision)
            error = StaleEditError(f"{error}. Preview shows how yours differ from theirs")
        super().refuse(error)

    def clean(self) -> None:
        """Leaves the result in `self.draft`."""
        data = self.cleaned_data
        written = {"currency": data.get("currency", "").upper(), "hourly": data.get("hourly", {})}
        with self.relaying():
            self.draft = validate(PriceDraft, written | {"from": data.get("start") or None})
